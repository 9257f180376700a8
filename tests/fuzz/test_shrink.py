import pytest

from fuzz import memory_tree as m
from fuzz import model
from fuzz import tree as t
from fuzz.features import EVERY, Feature, features_of
from fuzz.generate import generate
from fuzz.render import render
from fuzz.shrink import is_well_defined, shrink
from fuzz.statements import BREAK, declare
from fuzz.wellformed import is_well_formed
from syntax import reference

from .samples import ACC, kernel_of, set_acc


def has_inactive_sub_groups(kernel):
    return model.run(kernel).inactive_sub_groups > 0


@pytest.fixture(scope="module")
def divergent():
    return [kernel for kernel in map(generate, range(6)) if has_inactive_sub_groups(kernel)]


def test_keeps_the_fault_and_little_else(divergent):
    assert divergent
    for kernel in divergent:
        small = shrink(kernel, has_inactive_sub_groups)
        assert has_inactive_sub_groups(small)
        assert len(render(small).text) < len(render(kernel).text) / 2
        assert sum(isinstance(node, t.Exchange | t.Fetch) for node in small.walk()) == 1


@pytest.mark.parametrize(
    ("feature", "kind"),
    [
        (Feature.LOCKSTEP, m.Update),
        (Feature.POINTERS, m.AddressOf),
        (Feature.JUMPS, t.Yield),
        (Feature.STRUCTS, t.RecordValue),
    ],
)
def test_a_kernel_with_features_shrinks_to_one_that_builds(feature, kind, clang):
    def has_it(kernel):
        return any(isinstance(node, kind) for node in kernel.walk())

    seeds = (seed for seed in range(200) if feature in features_of(seed, EVERY))
    kernel = next(filter(has_it, (generate(seed, EVERY) for seed in seeds)))
    small = shrink(kernel, has_it)
    assert has_it(small)
    case = render(small)
    assert len(case.text) < len(render(kernel).text) / 2
    defines = "".join(f"#define {head} {body}\n" for head, body in case.defines.items())
    assert reference.accepts(clang, defines + case.text, "2.0")


def test_tries_only_well_defined_kernels_and_no_more_than_allowed(divergent):
    tried = []
    assert shrink(divergent[0], tried.append, max_trials=25) == divergent[0]
    assert len(set(tried)) == len(tried) == 25
    assert all(map(is_well_defined, tried))


@pytest.mark.parametrize(
    "statements",
    [
        [set_acc(t.Var("missing"))],
        [t.Block((declare("v", ACC),)), set_acc(t.Var("v"))],
        [declare("acc", t.Const(1))],
        [t.Declare((t.Declarator("v", (ACC,)),), const=True), t.Evaluate(t.Increment("v", True))],
        [BREAK],
        [t.Jump("goto", "nowhere")],
        [t.Return(ACC)],
        [set_acc(m.Read(m.Named("private", "p0")))],
        [set_acc(m.Read(m.AddressOf(t.Const(1))))],
        [set_acc(t.StatementExpression(t.Block()))],
        [set_acc(t.IdleShuffle(t.Load(ACC), ACC))],
    ],
)
def test_an_edit_that_would_not_compile_is_recognised(statements):
    assert is_well_formed(kernel_of())
    assert not is_well_formed(kernel_of(*statements))
