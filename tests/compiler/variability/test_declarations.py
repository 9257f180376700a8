"""A template's variable may be an array in one build, and a pointer or shared in another."""

import pytest

import clport
from compiler.lower.sketches import kernel
from compiler.lower.test_templates import assert_same

STORES = """a[0] = sub_group_reduce_add(v);
    a[1] = sub_group_reduce_add(v + 1);
    v = sub_group_reduce_add(a[0] + a[1]);"""
POINTING = "#ifndef OTHER\n    a = out + 64 + 2 * g;\n#endif"


def either(first, second):
    return f"#ifdef OTHER\n{first}\n#else\n{second}\n#endif"


def both_ways(make, first, second):
    """The analyses start from the declaration that comes first."""
    return [make(either(first, second)), make(either(second, first).replace("#ifdef", "#ifndef"))]


TEMPLATES = {
    "variable": both_ways(
        lambda text: kernel(f"if (sg) {{\n{text}\n{POINTING}\n{STORES} }}"), "uint a[2];", "__global uint* a;"
    ),
    "typedef": both_ways(
        lambda text: kernel(f"if (sg) {{ Row a;\n{POINTING}\n{STORES} }}", text),
        "typedef uint Row[2];",
        "typedef __global uint* Row;",
    ),
    "space": both_ways(
        lambda text: kernel(
            "volatile SPACE uint c;\nif (FIRST) c = sg;\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
            "if (c) v = sub_group_reduce_add(v);",
            text,
        ),
        "#define SPACE __local\n#define FIRST lid == 16",
        "#define SPACE\n#define FIRST 1",
    ),
    "parameter": both_ways(
        lambda text: kernel(
            "v = f(GIVEN, v, sg);",
            f"{text}\nuint f(TAKEN, uint v, uint sg) {{ if (sg) v = sub_group_reduce_add(a[0]); return v; }}",
        ),
        "#define TAKEN uint2 a\n#define GIVEN (uint2)(v)",
        "#define TAKEN __global const uint* a\n#define GIVEN sg ? in + g : 0",
    ),
    "vector": both_ways(
        lambda text: kernel(f"{text}\na[1] = sg;\nif (a[1]) v = sub_group_reduce_add(v);"),
        "uint2 a = 0;",
        "__global uint* a = out + 64 + 2 * g;",
    ),
    "lockstep": both_ways(
        lambda text: kernel(f"__local uint shared[32];\n{text}\nt[lid] = v;\n/*sync*/\nv += t[lid ^ 1];"),
        "uint t[32] = {0};",
        "__local uint* t = shared;",
    ),
}


@pytest.mark.parametrize("options", ["-DOTHER", "-DUSUAL"])
@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("name", TEMPLATES)
def test_each_build_gives_the_originals_results(name, order, options, intel, oclgrind):
    assert_same(TEMPLATES[name][order], options, intel, oclgrind)


def test_builds_that_differ_only_in_a_number_type_are_ported_together():
    template = kernel(f"if (sg) {{ T a[2];\n{STORES} }}", either("typedef int T;", "typedef uint T;"))
    assert "CLPORT_VERSION_" not in clport.rewrite(template, target="local").text


def test_a_value_that_is_only_read_passes_for_the_pointer_of_other_builds():
    assert "CLPORT_VERSION_" not in clport.rewrite(TEMPLATES["parameter"][0], target="local").text


def test_the_scratch_leaves_room_for_the_largest_declaration(pocl):
    arrays = either("__local uint t[1000];", "__local uint t[32];")
    uses = "t[lid] = v; barrier(CLK_LOCAL_MEM_FENCE); v = sub_group_reduce_add(t[v & 31]);"
    for text in (arrays, arrays.replace("#ifdef", "#ifndef")):
        port = clport.rewrite(kernel(f"{text}\n{uses}"), target="local", local_memory=4096)
        for options in ("-DOTHER", ""):
            assert pocl.build(port.text, options).kernels["k"].local_memory <= 4096
