"""Staging through helpers, structures, pointers and copies gives what an exchange for each shuffle gives."""

import re

import pytest

from clport.portfile.unport import unport
from compiler.lower.programs import Piece, launch, outputs
from support.porting import must_port

PAIR = "uint t[2] = {x, x * g};"
RECORD = "typedef struct { uint n; uint a[2]; uint2 w; } @_R;\n"
FILLED = "@_R r = {g, {x, x * g}, (uint2)(x + 1, g)};"
BY_VALUE = "uint @_f(uint y, int j) { return SH(y, j); }\n"
BY_POINTER = "uint @_p(const uint* p, int j) { return SH(p[0], j) * 3 + SH(p[1], j); }\n"
BUMP = "void @_b(uint* p) { *p += 7; }\n"


def loop(value, then=""):
    return f"for (int i = 0; i < 4; ++i) {{ v = v * 3 + {value}; {then} }}"


STAGED = {
    "by_value": Piece(PAIR + loop("@_f(t[i % 2], i)"), BY_VALUE),
    "two_variables": Piece(PAIR + loop("@_f(t[i % 2], i) * @_f(x, i)"), BY_VALUE),
    "prototype": Piece(loop("@_f(x, i)"), "uint @_f(\nuint, int);\n" + BY_VALUE),
    "two_calls_deep": Piece(
        PAIR + loop("@_h(t + 1, i)"), BY_VALUE + "uint @_h(uint* p, int j) { return @_f(*(p - j % 2), j); }"
    ),
    "written_by_helper": Piece(
        PAIR + loop("@_p(t, i)") + "@_b(t + 1);" + loop("@_p(t, i)"), BY_POINTER + BUMP
    ),
    "written_each_turn": Piece(PAIR + loop("@_p(t, i)", "@_b(&t[lane % 2]);"), BY_POINTER + BUMP),
    "member": Piece(FILLED + loop("SH(r.a[i % 2], i)", "r.n += v;") + "v += r.n;", RECORD),
    "member_written_whole": Piece(
        FILLED + loop("SH(r.w.y, i)") + "r = (@_R){v, {v, v}, v};" + loop("SH(r.w, i).x"), RECORD
    ),
    "member_written_past": Piece(
        FILLED + loop("SH(r.a[0], i)") + "(&r.n)[1] += 3;" + loop("SH(r.a[0], i)"), RECORD
    ),
    "read_past": Piece(FILLED + "const uint* p = &r.n;" + loop("SH(p[i % 3], i)"), RECORD),
    "records": Piece(
        "struct { uint a; ushort b; } s[2] = {{x, g}, {g, x}};" + loop("SH(s[i % 2].a, i) * SH(s[1].b, i)")
    ),
    "record_by_value": Piece(
        FILLED + loop("@_r(r, i)"), RECORD + "uint @_r(@_R s, int j) { return SH(s.a[1], j) + SH(s.w.x, j); }"
    ),
    "filled_in_helper": Piece(
        FILLED + "if (sg) v += @_s(&r, &r.a[1]); v += @_s(&r, r.a);",
        RECORD + "uint @_s(@_R* s, uint* p) { uint v = 0; s->a[0]++;"
        f"{loop('SH(s->a[i % 2], i)')} *p += 5; {loop('SH(s->a[i % 2], i)')} return v; }}",
    ),
    "copy_outlives_a_write": Piece("uint c = x; x += g;" + loop("SH(c, i)") + "v += x;"),
    "copy_of_bits": Piece(PAIR + loop("0", "float c = as_float(t[i % 2]); v += as_uint(SH(c, i));")),
    "subscript_changes": Piece(PAIR + "int k = 0; const uint* p = t + k; k++;" + loop("SH(*p, i)")),
    "helper_changes_its_copy": Piece(
        "v += @_c(x);", f"uint @_c(uint y) {{ uint v = 0; y *= 3; {loop('SH(y, i)')} return v; }}"
    ),
    "some_sub_groups": Piece(PAIR + f"if (sg) {{ {loop('@_p(t, i)')} }}", BY_POINTER),
    "helper_stores": Piece(
        PAIR + "if (sg) @_o(t, &v);", "void @_o(uint* p, uint* v) { *v += SH(p[0], 1) * SH(p[1], 2); }"
    ),
    "past_a_label": Piece(PAIR + f"if (sg) goto end; {loop('@_p(t, i)')} end: v++;", BY_POINTER),
    "hosts_number": Piece(PAIR + loop("@_p(t, i) + in[g + WIDTH / 64]"), BY_POINTER),
    "uneven_loop": Piece(PAIR + "int i = 0; while (i <= sg) { v += @_p(t, i); i++; }", BY_POINTER),
    "beside_a_reduction": Piece(
        PAIR + f"if (sg) {{ {loop('@_p(t, i)')} v = sub_group_reduce_add(v); }}", BY_POINTER
    ),
    "around_a_reduction": Piece(
        PAIR + f"if (sg) {loop('@_p(t, i)', 'v = sub_group_reduce_add(v);')}", BY_POINTER
    ),
    "typed_result": Piece(
        PAIR + loop("@_e(t, i)"),
        "#define @_I static\ntypedef uint @_U; @_I @_U @_e(uint* p, int j) "
        "{ if (get_sub_group_id()) return 1; return SH(p[0], j) + SH(p[1], j); }",
    ),
}
LEFT_ALONE = {
    "one_caller_computes": Piece(loop("@_f(x, i)") + "v += @_f(x + g, 1);", BY_VALUE),
    "own_element": Piece(PAIR + loop("@_f(t[lane % 2], i)"), BY_VALUE),
    "pointer_moves": Piece(PAIR + "const uint* p = t;" + loop("SH(*p, i)", "p += i == 1;")),
    "pointer_in_memory": Piece(PAIR + "uint* p[1] = {t};" + loop("SH(t[0], i)", "*p[0] += 1;")),
    "pointer_returned": Piece(
        PAIR + "uint* p = @_i(t);" + loop("SH(t[0], i)", "*p += 1;"), "uint* @_i(uint* p) { return p; }"
    ),
    "helper_writes_it": Piece(
        PAIR + loop("@_w(t, i)"), "uint @_w(uint* p, int j) { ++*p; return SH(*p, j); }"
    ),
    "union": Piece("union { uint a; uchar b; } u = {x};" + loop("SH(u.a, i)", "u.b++;")),
    "name_is_hidden": Piece(PAIR + f"const uint* p = t; {{ uint t = g; {loop('SH(p[1], i)')} v += t; }}"),
    "inactive_source": Piece(FILLED + f"if (lane < 3) {loop('SH(r.a[1], 7 - i)')}", RECORD),
}
HALVES = "typedef struct { uint a[2], b[2]; } __attribute__((aligned(16))) @_Q;\n"
PAST_AN_ARRAY = {
    "as_the_structure": "((@_Q*)q.a)->b[0] += 5;",
    "as_bytes": "uchar* p = (uchar*)q.a; p[8] += 5;",
    "as_a_wider_vector": "*(uint4*)q.a = g;",
    "by_vstore": "vstore4((uint4)g, 0, q.a);",
}
SECOND_HALF = loop("SH(q.b[i % 2], i)")
QUAD = "@_Q q = {{x, g}, {x * g, x + 1}};"
STAGED |= {
    f"written_{name}": Piece(QUAD + SECOND_HALF + write + SECOND_HALF, HALVES)
    for name, write in PAST_AN_ARRAY.items()
}
STAGED |= {
    "read_as_the_structure": Piece(QUAD + loop("SH(((@_Q*)q.a)->b[i % 2], i)"), HALVES),
    "enumerator_hides_it": Piece("const uint* p = &x; { x++; enum { x = 3 };" + loop("SH(*p, i)") + "}"),
    "macro_hides_it": Piece(f"const uint* p = &x; x++;\n#define x g\n{loop('SH(*p, i)')}\n#undef x\n"),
}
LEFT_ALONE |= {
    "helper_reads_bytes": Piece(
        QUAD + loop("@_y(q.a, i)"),
        HALVES + "uint @_y(uint* p, int j) { return SH((uint)((uchar*)p)[j * 4], j); }",
    ),
    "macro_hides_a_member": Piece(
        f"@_S s = {{x, g}};\n#define second first\n{loop('@_m(&s, i)')}\n#undef second\n",
        "typedef struct { uint first, second; } @_S; uint @_m(@_S* s, int j) { return SH(s->second, j); }",
    ),
    "subscript_is_hidden": Piece(
        PAIR + "typedef uchar K; { const uint *p = t + sizeof(K) / 4, K = 1;" + loop("SH(p[0], i)") + "}"
    ),
    "pointer_past_the_end": Piece(
        PAIR + "for (int k = 0; k < 3; k++) v += @_a(t + k, k < 2 ? 4 : 0);",
        "uint @_a(uint* p, int m) { uint v = 0; if (m) ++*p;"
        "for (int i = 0; i < m; i++) v += SH(*p, i); return v; }",
    ),
}
PIECES = STAGED | LEFT_ALONE
SHAPE = r"__attribute__\(\(reqd_work_group_size.*"
FORMS = {
    "stated": lambda source: source,
    "hosts": lambda source: re.sub(SHAPE, "__attribute__((reqd_work_group_size(WIDTH, 1, 1)))", source),
    "unstated": lambda source: re.sub(SHAPE, "", source),
}


def port(name, form="stated", **settings):
    return must_port(FORMS[form](PIECES[name].source(f"k_{name}")), **{"target": "local", **settings}).text


def results(worker, names, width, options=(), **settings):
    launches = [launch(f"k_{name}", (width, 1, 1), (width, 1, 1)) for name in names]
    text = "".join(port(name, **settings) for name in names)
    return outputs(worker, text, launches, [f"-DWIDTH={width}", *options])


@pytest.fixture(scope="module")
def expected(oclgrind):
    """What a work-item writes depends only on its own sub-group, so a wide launch serves for a narrow one."""
    return results(oclgrind, PIECES, 32, ["-cl-opt-disable"], form="unstated", optimize=False)


def first(found, count):
    return {name: words[:count] for name, words in found.items()}


@pytest.mark.parametrize("name", PIECES)
def test_what_is_staged(name):
    assert ("CLPORT_PUBLISHES" in port(name).rpartition("__kernel")[2]) == (name in STAGED)


@pytest.mark.parametrize("form", FORMS)
def test_numbers_are_those_of_plain_shuffles(oclgrind, expected, form):
    found = results(oclgrind, PIECES, 16, ["-cl-opt-disable"], form=form)
    assert first(found, 16) == first(expected, 16)


@pytest.mark.parametrize("form", ["hosts", "unstated"])
def test_a_work_group_that_leaves_no_room_is_right(oclgrind, expected, form):
    names = ["two_calls_deep", "filled_in_helper", "uneven_loop", "beside_a_reduction"]
    found = results(oclgrind, names, 32, ["-cl-opt-disable"], form=form, local_memory=400)
    assert found == {name: expected[name] for name in found}


def test_a_variable_that_starts_as_itself_is_no_copy():
    source = Piece("{ uint x = x;" + loop("SH(x, i)") + "}").source()
    assert "CLPORT_ORIGIN(x" not in must_port(source, target="local").text


@pytest.mark.parametrize(
    ("old", "new"), [("uint* out", "uint* restrict out"), ("int n", "Count Count")], ids=["restrict", "type"]
)
def test_the_parameters_of_a_kernel_with_no_work_group(oclgrind, expected, old, new):
    source = "typedef int Count;" + FORMS["unstated"](PIECES["by_value"].source("k_by_value"))
    text = must_port(source.replace(old, new), target="local").text
    found = outputs(oclgrind, text, [launch("k_by_value", (32, 1, 1), (32, 1, 1))], ["-cl-opt-disable"])
    assert found["k_by_value"] == expected["k_by_value"]


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("runtime", ["pocl", "intel"])
def test_on_processors(request, runtime, expected, form):
    worker = request.getfixturevalue(runtime)
    found = results(worker() if runtime == "intel" else worker, PIECES, 16, form=form)
    assert first(found, 16) == first(expected, 16)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["prototype", "records", "copy_of_bits"])
def test_the_original_comes_back(name, newline):
    source = FORMS["unstated"](PIECES[name].source()).replace("\n", newline)
    text = must_port(source, target="local").text
    assert "CLPORT_VERSIONS" in text.rpartition("__kernel")[2]
    assert unport(text) == source
