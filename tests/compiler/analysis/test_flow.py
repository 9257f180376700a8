"""The control-flow graph: its edges, loops, dominators and control dependence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clport.compiler.analysis.graph.dominance import DepthFirstTree, DominatorTree
from clport.compiler.analysis.graph.flow import flow_of
from clport.syntax import tree
from compiler.analysis.marked import Marked


@pytest.mark.parametrize(
    ("code", "depth"),
    [
        ("A();", 0),
        ("for (A(); n;) {}", 0),
        ("for (; A();) {}", 1),
        ("for (; n; A()) {}", 1),
        ("do A(); while (0);", 0),
        ("do A(); while (n);", 1),
        ("while (n) { A(); break; }", 0),
        ("while (n) { while (m) A(); }", 2),
        ("again: A(); if (n) goto again;", 1),
        ("goto test; again: A(); test: if (n) goto again;", 1),
        ("goto below; above: A(); goto end; below: goto above; end:;", 0),
        ("if (n) goto inside; while (m) { A(); inside:; }", 1),
        ("switch (n) { case 0: do { A(); case 1:; } while (m); }", 1),
        ("n = ({ while (m) A(); 1; });", 1),
        ("for (;;) A();", 1),
    ],
)
def test_loops_around_a_node(code, depth):
    kernel = Marked(code)
    flow = flow_of(kernel.body)
    assert len(flow.loops_around(kernel["A"])) == depth
    assert flow.repeats(kernel["A"]) == bool(depth)


def test_a_macro_that_runs_once_in_each_build_is_no_loop():
    macros = (
        "#if X\n#define ONCE do { n++; A(); } while (0)\n#else\n#define ONCE do { B(); } while (0)\n#endif"
    )
    assert not flow_of(Marked("ONCE;", macros).body).loops


def test_a_loop_with_two_entries_is_not_natural():
    kernel = Marked("if (n) goto inside; while (m) { A(); inside:; } while (n) B();")
    assert [loop.is_natural for loop in flow_of(kernel.body).loops] == [False, True]


def test_the_loop_of_a_statement():
    kernel = Marked("while (n) do A(); while (0);")
    flow = flow_of(kernel.body)
    assert [flow.loop_of(each) for each in kernel.statements(tree.Loop)] == [*flow.loops, None]


@pytest.mark.parametrize(
    ("code", "reaches", "dominates", "post_dominates"),
    [
        ("A(); B();", True, True, True),
        ("A(), B();", True, True, True),
        ("B(); A();", False, False, False),
        ("while (n) { B(); A(); }", True, False, False),
        ("if (n) A(); else B();", False, False, False),
        ("n ? A() : B();", False, False, False),
        ("A() && B();", True, True, False),
        ("n || A(); B();", True, False, True),
        ("if (n && A()) B();", True, True, False),
        ("if (!(n || A())) B();", True, True, False),
        ("if (n || A()) B();", True, False, False),
        ("A(); if (n) return; B();", True, True, False),
        ("if (n) goto end; A(); end: B();", True, False, True),
        ("switch (n) { case 0: A(); case 1: B(); }", True, False, True),
        ("switch (n) { case 0: A(); break; case 1: B(); }", False, False, False),
        ("switch (n) { default: A(); } B();", True, True, True),
        ("\n#if X\nA();\n#endif\nB();", True, False, True),
        ("n = ({ A(); if (m) return; 1; }); B();", True, True, False),
    ],
)
def test_order_of_two_nodes(code, reaches, dominates, post_dominates):
    kernel = Marked(code)
    flow, a, b = flow_of(kernel.body), kernel["A"], kernel["B"]
    first, second = flow.point_of(a), flow.point_of(b)
    is_one_block = first.block is second.block
    follows = (
        first.step <= second.step if is_one_block else flow.block_post_dominates(second.block, first.block)
    )
    found = flow.reaches(a, b), flow.dominates(a, b), follows
    assert found == (reaches, dominates, post_dominates)


@pytest.mark.parametrize(
    ("code", "conditions"),
    [
        ("if (n) {} A();", ""),
        ("if (n) { if (m) A(); }", "mn"),
        ("if (n) return; A();", "n"),
        ("while (n) { A(); if (m) break; }", "mn"),
        ("while (n) { if (m) continue; } A();", ""),
        ("if (n) goto end; A(); end:;", "n"),
        ("m && A();", "m"),
        ("for (;;) if (m) A();", "m"),
    ],
)
def test_control_dependence(code, conditions):
    kernel = Marked(code)
    flow = flow_of(kernel.body)
    branches = flow.controlling([flow.block_of(kernel["A"])])
    assert sorted(each.condition.first.text for each in branches if each.condition) == list(conditions)


def test_backward_jumps():
    kernel = Marked("above: if (n) goto above; if (m) goto below; while (n) continue; below:;")
    flow = flow_of(kernel.body)
    assert [flow.is_backward(each) for each in kernel.statements(tree.Jump)] == [True, False, False]


def test_a_long_function_needs_no_deep_recursion():
    kernel = Marked("A();" + "if (n) return;" * 2000 + "B();")
    flow = flow_of(kernel.body)
    assert flow.dominates(kernel["A"], kernel["B"]) and not flow.loops
    assert len(flow.controlling([flow.block_of(kernel["B"])])) == 2000


@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_a_dominator_is_a_vertex_whose_removal_cuts_every_path(successors):
    predecessors = [[source for source in range(8) if target in successors[source]] for target in range(8)]
    dominators = DominatorTree(DepthFirstTree(successors, 0), predecessors)
    reached = DepthFirstTree(successors, 0).number
    for upper in range(1, 8):
        left = DepthFirstTree([[each for each in edges if each != upper] for edges in successors], 0).number
        for lower in reached:
            assert dominators.dominates(upper, lower) == (lower not in left)
