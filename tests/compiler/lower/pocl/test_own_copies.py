"""Each work-item must keep its own copy of a variable that only casts reach."""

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
    "a host's length": f"{SWAP} uint a[N] = {{0}}; {FILL} v = a[lane & 1];",
    "two in one declaration": f"{SWAP} uint b = 1, c[2] = {{0}}, a[2] = {{0}}; {FILL} c[v & 1] = b; "
    "v = a[lane & 1] + c[0];",
    "a copied structure": f"{SWAP} Pair z = {{{{0}}}}, s; s = z; s.a[0] = v; s.a[1] = g; "
    f"{SWAP} v += s.a[lane & 1];",
    "a structure that is only read": f"Pair s = {{{{v, g}}}}; {SWAP} v += s.a[lane & 1] + element(s, v);",
    "a cast array": "uint a[4]; ushort *p = (ushort *)a; for (int i = 0; i < 8; ++i) p[i] = v + i; "
    f"{SWAP} v += p[lane & 7];",
    "a cast parameter": "v = bytes(v);",
    "in a loop's head": f"for (uint a[2] = {{0}}, i = 0; i < 2; ++i) {{ {FILL} {SWAP} v += a[lane & 1]; }}",
}
TOP = "// options: -DN=2\n#define SHUFFLE intel_sub_group_shuffle\ntypedef struct { uint a[2]; } Pair;\n"
ELEMENT = "uint element(Pair s, uint i) { return s.a[i & 1]; }\n"
BYTES = f"uint bytes(ulong a) {{ uint v = a; uchar *p = (uchar *)&a; p[v & 3] = 7; {SWAP} return p[v & 7]; }}"


@pytest.mark.parametrize("name", BODIES)
def test_work_items_keep_their_own_arrays(name, pocl, intel):
    source = kernel(BODIES[name], TOP + ELEMENT + BYTES * ("bytes" in BODIES[name]))
    port = must_port(source).text
    assert run_case(pocl, port, ["-Werror"]).tolist() == run_case(intel(), source).tolist()
    assert unport(port).split() == source.split()


@pytest.mark.parametrize(
    "body",
    [
        f"{SWAP} uint a[3] = {{0}}; {FILL} v = a[lane & 1];",
        f"{SWAP} uint a[2] = {{0}}; {FILL} v = a[1];",
        f"{SWAP} uint4 a = v; ((uint *)&a)[lane & 3]++; v = a.x + *(uchar *)&v;",
    ],
)
def test_other_arrays_stay_as_they_are(body):
    assert "CLPORT_OWN_COPY" not in must_port(kernel(body)).text


def test_an_array_of_private_addresses_is_not_shared(pocl, intel):
    source = """// launch: global=3,2,8 local=1,2,8 n=28
    uint reset(uint a, uint b) {
        a = a * 5 + intel_sub_group_shuffle(b, get_global_id(1) % get_sub_group_size());
        {
            uint *p[2] = {&b, b % 3 ? &b : &b};
            *p[get_sub_group_id() % 2] = 0;
        }
        a = a * 5 + sub_group_broadcast(b, b % get_sub_group_size());
        return a * 31 + intel_sub_group_shuffle(b, 6) + b;
    }
    __attribute__((intel_reqd_sub_group_size(16))) __attribute__((reqd_work_group_size(1, 2, 8)))
    kernel void k(global const uint *in, global uint *out, int n) {
        const uint g = get_group_id(0) * 16 + get_local_id(1) + 2 * get_local_id(2);
        out[g] = reset(in[g], in[get_sub_group_id()]);
    }"""
    assert run_case(pocl, must_port(source).text).tolist() == run_case(intel(), source).tolist()
