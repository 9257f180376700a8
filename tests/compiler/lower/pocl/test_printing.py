"""PoCL garbles the structures that a helper which prints takes by value, the port's context among them."""

from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port

PRINTING = kernel(
    "v += outer();",
    """__attribute__((noinline)) uint inner(uint x) { if (x > 99) printf("%u", x); return x; }
    __attribute__((noinline)) uint outer(void) { return inner(get_sub_group_local_id()); }""",
)


def test_a_helper_that_reaches_printf_knows_its_lane(pocl, intel):
    assert run_case(pocl, must_port(PRINTING).text).tolist() == reference(intel(), PRINTING)
