"""The shapes of oneDNN's templates, each in a few lines."""

import numpy as np
import pytest

import clport
from clport.base import limits
from clport.compiler import versions
from clport.device import BuildError, Launch
from clport.portfile.unport import unport
from clport.syntax.conditions import Condition
from clport.syntax.diagrams import NONE, Diagrams, Union
from support.porting import must_port

SIZED = "__attribute__((intel_reqd_sub_group_size(8)))\n"
IDS = np.arange(16, dtype=np.int32)
ROTATED = IDS ^ 1


def run(worker, port, *options, more=(), values=IDS):
    ran = worker.run(port.text, list(options), [Launch("k", (16,), (16,), [values.copy(), *more])])
    assert not ran.findings
    return ran.buffers[0][0]


def test_a_hosts_macro_may_add_parameters(oclgrind):
    source = SIZED + (
        "kernel void k(global int *p MORE) {\n"
        "    p[get_global_id(0)] = intel_sub_group_shuffle_xor((int)get_global_id(0), 1) + BIAS;\n}\n"
    )
    port = must_port(source, target="local")
    assert (run(oclgrind, port, "-DMORE=", "-DBIAS=0") == ROTATED).all()
    assert (run(oclgrind, port, "-DMORE=,int/**/b", "-DBIAS=b", more=[np.int32(5)]) == ROTATED + 5).all()


STEPS = f"""#if WITH_STEPS
#define APPLY(x) {{ STEP_0(x) STEP_1(x); }}
#else
#define APPLY(x)
#endif
{SIZED}kernel void k(global int *p) {{
    int v = get_global_id(0);
    APPLY(v);
    p[get_global_id(0)] = intel_sub_group_shuffle_xor(v, 1);
}}
"""


@pytest.mark.parametrize("is_large", [False, True])
def test_only_the_builds_with_a_hosts_statement_stop(oclgrind, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(limits, "LARGE_CONFIGURATIONS", 1)
        monkeypatch.setattr(limits, "LARGE_TOKENS", 1)
    port = must_port(STEPS)
    assert "CP205" in [each.code for each in port.diagnostics]
    assert unport(port.text) == STEPS
    assert (run(oclgrind, port) == ROTATED).all()
    with pytest.raises(BuildError, match="clport: "):
        run(oclgrind, port, "-DWITH_STEPS=1", "-DSTEP_0(x)=return;", "-DSTEP_1(x)=")


def test_a_template_of_which_no_build_can_be_ported_is_refused():
    source = STEPS.replace("APPLY(v);", "APPLY(v); OTHER(v);")
    assert "CP202" in [each.code for each in clport.rewrite(source).diagnostics if each.severity == "error"]


@pytest.mark.parametrize("options", [(), ("-DWIDE",), ("-DSHORT_LITERAL",), ("-DWIDE", "-DSHORT_LITERAL")])
def test_a_literal_takes_its_neighbours_type_in_each_build(oclgrind, options):
    source = """#ifdef WIDE
#define T double
#else
#define T float
#endif
#ifndef SHORT_LITERAL
#define LITERAL(x) x
#else
#define LITERAL(x) x##f
#endif
kernel void k(global int *p) {
    const T x = p[get_global_id(0)];
    p[get_global_id(0)] = (int)rint(pow(x, LITERAL(2.)));
}
"""
    port = must_port(source)
    assert "CLPORT_VERSION" not in port.text
    assert unport(port.text) == source
    assert (run(oclgrind, port, *options) == IDS**2).all()


def test_a_pasted_macro_that_no_mark_can_reach_is_still_checked(oclgrind):
    source = f"""#define JOIN(a, b) a##b
#define CONCAT(a, b) JOIN(a, b)
#define AT_1(name, x) ((x) % CONCAT(name, _BLOCK))
#define AT_2(name, x) ((x) % CONCAT(name, _BLOCK) + 16 * CONCAT(name, _ROW))
#define AT(name, x) CONCAT(AT_, CONCAT(name, _LEVELS))(name, x)
{SIZED}kernel void k(global int *p) {{
    const int g = get_global_id(0), v = p[AT(SRC, g ^ 1)];
    p[g] = v;
}}
"""
    port = must_port(source, target="local")
    assert "clport_needs_parentheses_in_SRC_BLOCK" in port.text
    assert (run(oclgrind, port, "-DSRC_LEVELS=1", "-DSRC_BLOCK=16") == ROTATED).all()
    with pytest.raises(BuildError, match="clport_needs_parentheses"):
        run(oclgrind, port, "-DSRC_LEVELS=1", "-DSRC_BLOCK=8+8")


@pytest.mark.parametrize("options", [["-DNEGATE"], ["-DTWICE"], ["-DTO_OUT(x)=(x)"]])
def test_a_statement_that_differs_has_one_barrier_for_all_builds(oclgrind, options):
    source = f"""#if NEGATE
#define TO_OUT(x) -(x)
#elif TWICE
#define TO_OUT(x) (2 * (x))
#endif
{SIZED}kernel void k(global int *p) {{
    const int g = get_global_id(0);
    if (g >= 8) return;
    const int v = p[g ^ 1];
    p[g] = TO_OUT(v);
}}
"""
    port = must_port(source, target="local")
    assert "CLPORT_VERSION" not in port.text
    factor = {"-DNEGATE": -1, "-DTWICE": 2}.get(options[0], 1)
    assert (run(oclgrind, port, *options) == np.where(IDS < 8, factor * ROTATED, IDS)).all()


CONVERTED = f"""#if WIDE
#define LOAD(x) (long)(x)
#elif NEGATE
#define LOAD(x) (0 - (x))
#else
#define LOAD(x) HOSTS(x)
#endif
{SIZED}kernel void k(global int *p) {{
    const int g = get_global_id(0), v = LOAD(p[g]);
    p[g] = intel_sub_group_shuffle_xor(v, 1);
}}
"""


@pytest.mark.parametrize(("option", "factor"), [("-DWIDE", 1), ("-DNEGATE", -1), ("-DHOSTS(x)=(3*(x))", 3)])
def test_an_operand_of_a_macro_that_differs_is_protected_as_it_is_written(oclgrind, option, factor):
    port = must_port(CONVERTED)
    assert "CLPORT_BY_VALUE(LOAD(CLPORT_GLOBAL_OPERAND(p[g])))" in port.text
    assert unport(port.text) == CONVERTED
    assert (run(oclgrind, port, option) == factor * ROTATED).all()


@pytest.mark.parametrize("body", ["((x)++)", "((&(x))[1])"])
def test_such_a_macro_may_still_only_read_its_operand(oclgrind, body):
    with pytest.raises(BuildError, match="clport_needs_a_port_with_the_macro"):
        run(oclgrind, must_port(CONVERTED), f"-DHOSTS(x)={body}")


@pytest.mark.parametrize(("options", "limit"), [([], 9), (["-DLONG"], 9), (["-DREAL"], 9.5)])
def test_an_integer_widens_to_the_type_that_each_build_has_beside_it(oclgrind, pocl, options, limit):
    source = """#if LONG
typedef long T;
#define LIMIT 9L
#elif REAL
typedef float T;
#define LIMIT 9.5f
#else
typedef int T;
#define LIMIT 9
#endif
#define AT_MOST(x) min(x, LIMIT)
kernel void k(global int *p) {
    int g = get_global_id(0), n = g;
    p[g] = 2 * AT_MOST(n++) + 100 * (int)fabs(max((T)-3, -n));
}
"""
    port = must_port(source)
    assert "CLPORT_VERSION" not in port.text
    assert unport(port.text) == source
    for worker in (oclgrind, pocl):
        assert (
            run(worker, port, *options) == 2 * np.minimum(IDS, limit) + 100 * np.minimum(IDS + 1, 3)
        ).all()


ON_INTEGERS = """#if WHOLE
typedef int T;
#elif WIDE
typedef double T;
#else
typedef float T;
#endif
kernel void k(global int *p) {
    const T x = p[get_global_id(0)], y = 5;
    p[get_global_id(0)] = fmax(x, y);
}
"""


def test_in_a_large_template_only_the_builds_with_integers_for_reals_stop(oclgrind, monkeypatch):
    assert (run(oclgrind, must_port(ON_INTEGERS), "-DWHOLE") == np.maximum(IDS, 5)).all()
    monkeypatch.setattr(limits, "LARGE_CONFIGURATIONS", 1)
    monkeypatch.setattr(limits, "LARGE_TOKENS", 1)
    port = must_port(ON_INTEGERS)
    assert "CLPORT_VERSION" not in port.text
    assert unport(port.text) == ON_INTEGERS
    for options in ([], ["-DWIDE"]):
        assert (run(oclgrind, port, *options) == np.maximum(IDS, 5)).all()
    with pytest.raises(BuildError, match="clport_needs_a_port_with_the_defines"):
        run(oclgrind, port, "-DWHOLE")


@pytest.mark.parametrize("options", [["-DROOT"], ["-DROOT", "-DWHOLE"], ["-DWHOLE"], []])
def test_a_cast_for_one_definition_of_a_macro_does_not_reach_another(oclgrind, options):
    source = """#if WHOLE
typedef int T;
#else
typedef float T;
#endif
#if ROOT
#define F(x) fabs(x)
#else
#define F(x) max(x, 0.5)
#endif
kernel void k(global int *p) {
    const T x = p[get_global_id(0)];
    p[get_global_id(0)] = 2 * F(x);
}
"""
    least = 0 if "-DROOT" in options else 1
    assert (run(oclgrind, must_port(source), *options) == np.maximum(2 * IDS, least)).all()


@pytest.mark.parametrize("own", [[], ["-DSIZE=1"]])
def test_the_builds_that_state_no_size_need_no_order(oclgrind, own):
    source = """#define JOIN(a, b) a##b
#define CONCAT(a, b) JOIN(a, b)
#define ATTRIBUTE_0
#define ATTRIBUTE_1 __attribute__((intel_reqd_sub_group_size(8)))
CONCAT(ATTRIBUTE_, WITH_SIZE)
#if SIZE > 1
__attribute__((intel_reqd_sub_group_size(SIZE)))
#endif
kernel void k(global int *p) {
    int v = p[AT];
    STEP(v);
    p[AT] = v;
}
"""
    port = must_port(source)
    assert unport(port.text) == source
    options = ["-DAT=get_global_id(0)", "-DSTEP(x)=x*=3"]
    assert (run(oclgrind, port, "-DWITH_SIZE=0", *own, *options) == 3 * IDS).all()
    for sized in (["-DWITH_SIZE=1", *own], ["-DWITH_SIZE=0", "-DSIZE=8"]):
        with pytest.raises(BuildError, match="clport: "):
            run(oclgrind, port, *sized, *options)


@pytest.mark.parametrize(("options", "factor"), [(["-DNEGATE"], -1), ([], 1)])
def test_a_mark_that_ends_with_a_macro_goes_after_its_use(oclgrind, options, factor):
    source = """#if NEGATE
#define TO_OUT(x) (0 - (x))
#else
#define TO_OUT(x) (x)
#endif
kernel void k(global char *p) {
    const int g = get_global_id(0);
    *(global int *)(p + 1 + 4 * g) = TO_OUT(g);
}
"""
    port = must_port(source)
    assert "= TO_OUT(g));" in port.text
    assert unport(port.text) == source
    stored = run(oclgrind, port, *options, values=np.zeros(65, np.int8))[1:]
    assert (np.frombuffer(stored.tobytes(), np.int32) == factor * IDS).all()


@pytest.mark.parametrize("test", ["WIDTH", "IS_WIDE"])
def test_a_macro_that_an_if_expands_gets_no_mark(oclgrind, test):
    source = f"""#define WIDTH (15 % COUNT)
#define IS_WIDE (WIDTH > 1)
{SIZED}kernel void k(global int *p) {{
    const int g = get_global_id(0), v = p[g ^ (WIDTH & 1)];
#if {test}
    p[g] = v;
#endif
}}
"""
    port = must_port(source, target="local")
    assert "CLPORT_FACTOR(COUNT)" in port.text
    assert (run(oclgrind, port, "-DCOUNT=16") == ROTATED).all()


def test_a_template_is_divided_only_as_often_as_its_size_allows(oclgrind, monkeypatch):
    steps = "".join(f"#if {name}\n    {name}_STEP(v);\n#endif\n" for name in ("FIRST", "SECOND"))
    shared = "".join(f"int helper_{index}(int x) {{ return x; }}\n" for index in range(100))
    shared += "#if A\nint a();\n#elif B\nint b();\n#elif C\nint c();\n#endif\n"
    source = shared + STEPS.replace("    APPLY(v);\n", steps)
    assert (run(oclgrind, must_port(source)) == ROTATED).all()
    monkeypatch.setattr(versions, "_WORK", 1)
    assert "CP202" in [each.code for each in clport.rewrite(source).diagnostics if each.severity == "error"]


def test_only_the_builds_whose_helper_has_no_port_stop(oclgrind):
    source = f"""#if WITH_STEP
#define APPLY(x) STEP(x)
#else
#define APPLY(x)
#endif
int swapped(int v) {{
    APPLY(v);
    return intel_sub_group_shuffle_xor(v, 1);
}}
{SIZED}kernel void k(global int *p) {{ p[get_global_id(0)] = swapped(get_global_id(0)); }}
"""
    port = must_port(source)
    assert unport(port.text) == source
    assert (run(oclgrind, port) == ROTATED).all()
    with pytest.raises(BuildError, match="clport: "):
        run(oclgrind, port, "-DWITH_STEP=1", "-DSTEP(x)=return/**/0")


def test_a_union_of_unrelated_sets_stays_small_and_takes_away_only_its_own():
    diagrams = Diagrams()
    first, second = ([diagrams.where(Condition("defined", name=f"{c}{i}")) for i in range(40)] for c in "AB")
    parts = list(map(diagrams.both, first, second))  # whose one diagram would have 2 ** 40 nodes
    union = Union(diagrams, parts)
    assert {union.taken_from(each) for each in parts} == {NONE}
    assert union.taken_from(first[-1]) != NONE
