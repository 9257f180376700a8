import pytest

from fuzz import model
from fuzz import tree as t
from fuzz.errors import Undefined
from fuzz.expressions import FAR, LANE, binary
from fuzz.statements import BREAK, block_of, declare

from .samples import ACC, SUB_GROUP, exchange, kernel_of, set_acc, when

FIRST_TWO = binary("<", LANE, 2)
SKIP = t.Jump("goto", "skip")
FALLS_THROUGH = t.Switch(
    LANE,
    (
        t.Case(1, block_of(set_acc(t.Const(10), "+"))),
        t.Case(None, block_of(set_acc(t.Const(100), "+"), BREAK)),
        t.Case(3, block_of(set_acc(t.Const(7)))),
    ),
)
LEAVES_AN_EXPRESSION = t.StatementExpression(block_of(when(FIRST_TWO, BREAK), t.Yield(t.Const(7))))
COUNTS_TO_THREE = (t.Label("again"), when(binary("<", t.Increment("acc", True), 3), t.Jump("goto", "again")))


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([when(SUB_GROUP, exchange("reduce_add"))], [0, 1, 2, 3, 6, 6, 6, 6]),
        ([exchange("scan_exclusive_min")], [0xFFFFFFFF, 0, 0, 0] * 2),
        ([when(FIRST_TWO, exchange("shuffle_xor", t.Const(1)))], [1, 0, 2, 3] * 2),
        ([when(SUB_GROUP, t.Return())], [0, 1, 2, 3] + [model.UNWRITTEN] * 4),
        ([FALLS_THROUGH], [100, 111, 102, 7] * 2),
        ([*COUNTS_TO_THREE, exchange("reduce_add")], [13] * 8),
        (
            [when(FIRST_TWO, SKIP), when(SUB_GROUP, t.Label("skip"), set_acc(t.Const(9)))],
            [9, 9, 2, 3] + [9] * 4,
        ),
        (
            [declare("char_0", binary("+", LANE, 126)), set_acc(t.Var("char_0"))],
            [126, 127, 2**32 - 128, 2**32 - 127] * 2,
        ),
        ([declare("bool_0", LANE), set_acc(t.Increment("bool_0", prefix=False))], [0, 1, 1, 1] * 2),
        ([set_acc(t.Mixed("<", ("char", "uchar"), t.Const(255), LANE))], [1] * 8),
        ([set_acc(t.Mixed("<", ("char", "uint"), t.Const(255), LANE))], [0] * 8),
        ([set_acc(t.Exchange("reduce_add", "extended uchar", (t.Const(200),)))], [32] * 8),
        (
            [set_acc(t.Exchange("reduce_add", "promoted uchar", (t.Const(200),), whole_group=True))],
            [1600] * 8,
        ),
        ([when(LANE, set_acc(t.IdleShuffle(ACC, t.Const(0))))], [0] * 8),
        ([t.Loop("do", t.Const(0), block_of(set_acc(LEAVES_AN_EXPRESSION)))], [0, 1, 7, 7] * 2),
    ],
)
def test_computes_what_c_would(statements, expected):
    assert model.run(kernel_of(*statements)).out[:8].tolist() == expected


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ([when(FIRST_TWO, exchange("reduce_add"))], "not all work-items"),
        ([when(SUB_GROUP, t.Return()), t.Barrier(whole_group=True)], "not all work-items"),
        ([when(FIRST_TWO, exchange("shuffle", t.Const(2)))], "inactive lane"),
        ([exchange("shuffle", t.Const(4))], "out of range"),
        ([exchange("broadcast", LANE)], "differs by lane"),
        ([set_acc(t.BlockRead("uint", LANE))], "differs by lane"),
        ([set_acc(binary("/", ACC, LANE))], "division by zero"),
        ([set_acc(t.Load(t.Const(FAR)))], "outside the buffer"),
        ([SKIP, declare("v", ACC), t.Label("skip"), set_acc(t.Var("v"))], "passed a declaration"),
        ([t.Loop("while", t.Const(1), t.Block())], "too long"),
    ],
)
def test_rejects_what_is_undefined(statements, reason):
    with pytest.raises(Undefined, match=reason):
        model.run(kernel_of(*statements))
