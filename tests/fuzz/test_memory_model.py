import pytest

from fuzz import memory_tree as m
from fuzz import model
from fuzz import tree as t
from fuzz.errors import Undefined
from fuzz.expressions import LANE, binary
from fuzz.statements import block_of, declare

from .samples import ACC, kernel_of, set_acc, when

ME = t.Query("me")
TILE = m.Start("local")
ODD = binary("&", LANE, 1)
NEIGHBOUR = binary("^", ME, 1)
IN_OTHER_SUB_GROUP = binary("^", ME, 4)
FIRST = binary("-", ME, LANE)
BARRIER = t.Barrier(whole_group=True)
HELD = m.Held("local")


def store(index, value=ME):
    return m.Write(TILE, index, "", value)


def load(index):
    return set_acc(m.Read(TILE, index))


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([load(NEIGHBOUR)], [1, 0, 3, 2, 5, 4, 7, 6]),
        ([store(ME, m.Read(TILE, NEIGHBOUR)), load(ME)], [1, 0, 3, 2, 5, 4, 7, 6]),
        ([when(ODD, store(NEIGHBOUR)), load(ME)], [1, 1, 3, 3, 5, 5, 7, 7]),
        ([BARRIER, load(IN_OTHER_SUB_GROUP)], [4, 5, 6, 7, 0, 1, 2, 3]),
        ([m.Update(TILE, FIRST, "add", LANE), load(FIRST)], [6] * 4 + [10] * 4),
        (
            [when(t.Not(LANE), m.Repoint(HELD, m.Offset(TILE, NEIGHBOUR))), set_acc(m.Read(HELD))],
            [1] * 4 + [5] * 4,
        ),
        (
            [when(ODD, t.Return()), t.Barrier(True, after_exit=True), load(binary("^", ME, 5))],
            [5, model.UNWRITTEN, 7, model.UNWRITTEN, 1, model.UNWRITTEN, 3, model.UNWRITTEN],
        ),
        (
            [
                declare("v", ACC),
                m.Write(m.Either(ODD, m.AddressOf(ACC), m.AddressOf(t.Var("v"))), None, "+", t.Const(10)),
            ],
            [0, 11, 2, 13] * 2,
        ),
    ],
)
def test_lanes_run_in_lockstep(statements, expected):
    assert model.run(kernel_of(store(ME), *statements)).out[:8].tolist() == expected


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ([load(IN_OTHER_SUB_GROUP)], "a race"),
        ([BARRIER, load(IN_OTHER_SUB_GROUP), store(ME)], "a race"),
        ([t.If(ODD, block_of(store(ME)), block_of(load(NEIGHBOUR)))], "a race"),
        ([when(ODD, store(ME), t.Return()), load(NEIGHBOUR)], "a race"),
        ([store(FIRST)], "one address"),
        ([load(binary("+", ME, 8))], "not set"),
        ([set_acc(m.Read(HELD))], "not set"),
        ([store(binary("+", ME, m.LOCAL_WORDS))], "outside the tile"),
        ([set_acc(m.Read(m.AddressOf(ACC), LANE))], "outside its object"),
    ],
)
def test_rejects_what_lockstep_leaves_open(statements, reason):
    with pytest.raises(Undefined, match=reason):
        model.run(kernel_of(store(ME), *statements))
