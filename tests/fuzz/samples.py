"""Small kernels written out as trees, for the tests of the model and the shrinker."""

from fuzz import tree as t
from fuzz.expressions import LANE
from fuzz.statements import declare

ACC = t.Var("acc")
SUB_GROUP = t.Query("get_sub_group_id()")
LAUNCH = t.Launch(
    4, (8, 1, 1), (1, 1, 1), n=3, mode=0, step=1, size_is_option=False, size_known_from="nowhere"
)


def kernel_of(*statements: t.Statement) -> t.Kernel:
    """Two sub-groups of four. `acc` starts as the lane's number, and is stored at the end."""
    return t.Kernel(LAUNCH, (), t.Block((declare("acc", LANE), *statements, t.Store(0, "", ACC))))


def set_acc(value: t.Expression, op: str = "") -> t.Evaluate:
    return t.Evaluate(t.Assign("acc", op, value))


def exchange(kind: str, index: t.Expression | None = None) -> t.Evaluate:
    return set_acc(t.Exchange(kind, "uint", (ACC,), index))


def when(condition: t.Expression, *statements: t.Statement) -> t.If:
    return t.If(condition, t.Block(statements))
