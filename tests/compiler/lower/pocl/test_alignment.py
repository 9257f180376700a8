"""A private array that is read as vectors must be aligned for them."""

from clport.portfile.unport import unport
from compiler.lower.sketches import kernel, reference
from support.cases import run_case
from support.porting import must_port

SOURCE = kernel("""
    uchar pad[3] = {1, 2, 3}, other[5];
    uint first[9], words[16], plain[12] = {0};
    for (int i = 0; i < 2; ++i) ((uint8*)words)[(i + n) & 1] = (uint8)(v + i);
    first[n - 1] = other[n] = pad[n - 1];
    v = sub_group_reduce_add(v);
    v += (*(uint8*)&words[8 * (n & 1)]).s3 + first[n - 1] + other[n] + ((uint*)plain)[n];
""")


def test_only_the_cast_array_is_aligned(pocl, intel):
    port = must_port(SOURCE)
    assert "uint first[9], CLPORT_ALIGNED words[16], plain[12]" in port.text
    assert unport(port.text) == SOURCE
    for device in (pocl, intel()):
        assert run_case(device, port.text, port.build_options).tolist() == reference(intel(), SOURCE)
