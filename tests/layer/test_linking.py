"""Programs that are compiled in parts."""

from unittest import mock

import pytest

from clport.layer import joining, linking, wire
from clport.layer.compile_server import CompileServer
from clport.layer.units import Unit, recipe_of
from layer.running import kernel, numbers
from support.compiler import complaints, preprocessed

TOTAL = "uint total(uint x) { return sub_group_reduce_add(x); }\n"
CALLER = kernel("total(1)", "uint total(uint x);")


def unit(source, options="", **headers):
    given = {f"{name}.h".encode(): text.encode() for name, text in headers.items()}
    return Unit(source.encode(), options.encode(), given, {})


def link(session, *units, options=b""):
    return CompileServer(session).answer([b"link", b"/", options, *(recipe_of([each]) for each in units)])


def test_a_library_an_object_from_a_binary_and_a_non_uniform_ndrange(host):
    assert "CP108" not in host("library").stderr


def test_an_object_without_source_is_linked_only_to_what_needs_no_port(host, tmp_path):
    host("save_object", "object")  # without the layer, the embedded PoCL builds nothing on a new processor
    *_, code = wire.decode((tmp_path / "object").read_bytes().removeprefix(b"clport binary 1\n"))
    (tmp_path / "object").write_bytes(code)
    done = host("foreign_object", "object")
    assert numbers(done, "words")[0][0] == 5
    assert done.stdout.count("[CP120]") == done.stderr.count("[CP120]") == 1


def test_only_what_refers_to_a_port_is_joined_and_only_once(session):
    units = [unit(TOTAL), unit("kernel void apart() {}"), unit(CALLER)]
    verdict, *_, options, replaced, _ = reply = link(session, *units, options=b"-DA -cl-nv-verbose -unknown")
    assert (verdict, options, replaced) == (b"ported", b"-unknown", b"+-+")
    with mock.patch.object(linking, "link", side_effect=AssertionError):
        assert link(session, *units, options=b"-DA -cl-nv-verbose -unknown") == reply


def test_parts_that_do_not_meet_keep_their_objects_and_their_facts(session):
    other = kernel("get_sub_group_id()").replace("k(", "other(").replace("(8)", "(32)")
    verdict, _, _, _, kernels, *_ = link(session, unit(kernel("get_sub_group_id()")), unit(other))
    table = wire.decode(kernels)
    assert verdict == b"untouched"
    assert [(name, facts.split()[0]) for name, facts in zip(table[::3], table[1::3], strict=True)] == [
        (b"k", b"8"),
        (b"other", b"32"),
        (b"", b"32"),
    ]


def test_what_parts_share_is_kept_once_and_the_rest_apart(session, clang):
    shared = """
        #ifndef SHARED
        #define SHARED
        #define ONE 1
        typedef struct Pair { int first, second; } Pair;
        enum { LOW, HIGH = 4 };
        #ifdef cl_khr_fp64
        typedef double real;
        #else
        typedef float real;
        #endif
        static constant int steps[] = {ONE, HIGH};
        inline int step(Pair p) {
            #pragma unroll
            for (int i = 0; i < 2; ++i) p.first += steps[i];
            return p.first;
        }
        static int base() { return BASE; }
        static int above() { return base() + ONE; }
        int f(Pair p);
        #endif
    """
    head = '#include "shared.h"\n#include "shared.h"\n'
    first = (
        head + "typedef int T; static int g() { return 7; } int f(Pair p) { return step(p) + above() + g(); }"
    )
    second = head + "typedef char T; int g(); kernel void k(global T* p) { *p = f((Pair){above(), g()}); }"
    units = [
        unit(first, "-DBASE=1 -cl-mad-enable -w", shared=shared),
        unit(second, "-DBASE=2 -g -w", shared=shared),
    ]
    joined = joining.whole(units, session)
    assert joined.options == b"-w -g"
    assert "error" not in complaints(clang, joined.source.decode())
    text = " ".join(preprocessed(clang, joined.source.decode()))
    assert [text.count(each) for each in ("struct Pair", "inline int step", "typedef float real")] == [
        1,
        1,
        1,
    ]
    for expected in (
        "int base ( ) { return 1 ; }",
        "int base_of_part_2 ( ) { return 2 ; }",
        "return base_of_part_2 ( ) + 1",
        "+ above ( ) + g_of_part_1 ( )",
        "global T_of_part_2 * p",
        "{ above_of_part_2 ( ) , g ( ) }",
    ):
        assert expected in text


def test_the_first_header_of_a_name_counts(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = kernel("sub_group_reduce_add(VALUE)", '#include "a.h"').encode()
    headers = [b"a.h", b"#define VALUE 111", b"a.h", b"#define VALUE 222"]
    assert (
        b"VALUE 111" in CompileServer(session).answer([b"compile", bytes(tmp_path), b"", source, *headers])[2]
    )


def test_equal_variables_stay_apart(session, clang):
    counter = "static global int count; static int next() { return ++count; }\n"
    joined = joining.whole([unit(counter + TOTAL), unit(counter + CALLER)], session)
    assert "return ++ count_of_part_2" in " ".join(preprocessed(clang, joined.source.decode()))


OVERLOAD = "static __attribute__((overloadable)) int mix(int x) { return N; }\n"


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (unit(TOTAL), unit(CALLER + "constant int line = __LINE__;"), "`line` would not mean"),
        (unit(TOTAL, "-cl-single-precision-constant"), unit(CALLER), "only some parts"),
        (
            unit(TOTAL, "-cl-std=CL2.0"),
            unit(f"#if __OPENCL_C_VERSION__ < 200\n{CALLER}#endif"),
            "-cl-std=CL2.0",
        ),
        (unit(OVERLOAD + TOTAL, "-DN=1"), unit(OVERLOAD + CALLER, "-DN=2"), "overloaded `mix`"),
        (unit(CALLER, "-Dsub_group_reduce_add=abs"), unit(TOTAL), "redefines `sub_group_reduce_add`"),
    ],
)
def test_a_join_that_could_change_a_meaning_is_refused(session, first, second, reason):
    verdict, log, *_ = link(session, first, second)
    assert verdict == b"refused"
    assert reason in log.decode()
    assert "[CP120]" in log.decode()


@pytest.mark.parametrize(
    ("declaration", "has_state"),
    [
        ("global int count;", True),
        ("const global int* global last;", True),
        ("int next() { static global int count = 0; return ++count; }", True),
        ("constant int table[] = {1, 2}; typedef struct { int a; } S; const sampler_t s = 0;", False),
        ("enum { A = 1 }; struct S; static int f(int* p) { static constant int c = 1; return c; }", False),
    ],
)
def test_a_second_build_would_not_share_variables(session, declaration, has_state):
    verdict = linking.variant([unit(declaration + "kernel void k() {}", "-cl-std=CL2.0")], "padded", session)
    assert (b"[CP121]" in verdict.notices, not verdict.text) == (has_state, has_state)
