"""Each work-item must keep its own copy of an array that LLVM turns into an integer."""

import pytest

from clport.portfile.unport import unport
from compiler.lower.sketches import kernel
from support.cases import run_case
from support.porting import must_port

SWAP = "v = intel_sub_group_shuffle_xor(v, 1);"
FILL = "a[0] = v; a[1] = g;"
BODIES = {
    "after an exchange": f"{SWAP} uint a[2] = {{0, 0}}; {FILL} v = a[lane & 1];",
    "across one": f"ushort a[2] = {{1, 2}}, b = 3; {FILL} {SWAP} v += a[lane & 1] + b;",
    "shuffled": f"uint a[2] = {{0}}; {FILL} for (int i = 0; i < n; ++i) v += SHUFFLE(a[i & 1], i);",
    "predicated": f"if (sg) {{ uint a[2] = {{0}}; {FILL} {SWAP} v += SHUFFLE(a[v & 1], 2); }}",
}


@pytest.mark.parametrize("name", BODIES)
def test_work_items_keep_their_own_arrays(name, pocl, intel):
    source = kernel(BODIES[name], "#define SHUFFLE intel_sub_group_shuffle")
    port = must_port(source).text
    assert run_case(pocl, port, ["-Werror"]).tolist() == run_case(intel(), source).tolist()
    assert unport(port).split() == source.split()


@pytest.mark.parametrize(
    "body",
    [
        f"{SWAP} uint a[3] = {{0}}; {FILL} v = a[lane & 1];",
        f"{SWAP} uint a[2] = {{0}}; {FILL} v = a[1];",
        f"{SWAP} uint a[2] = {{v, g}}; a[0]++; v = a[lane & 1];",
    ],
)
def test_other_arrays_stay_as_they_are(body):
    assert "CLPORT_VOLATILE" not in must_port(kernel(body)).text
