"""PoCL copies the code after a barrier that a uniform branch may skip."""

from compiler.lower.sketches import kernel
from support.cases import INPUT, UNWRITTEN, run_case
from support.porting import must_port


def test_a_uniform_return_before_the_kernels_own_barrier(pocl):
    source = kernel("if (n == 77) { out[g] = v; return; } if (lane) return; barrier(CLK_LOCAL_MEM_FENCE);")
    expected = [UNWRITTEN if g % 16 else INPUT[g] for g in range(64)]
    assert run_case(pocl, must_port(source, target="local").text)[:64].tolist() == expected
