"""The dependence analysis against a simulation of every lane, and its solver against a search."""

from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from clport.compiler.analysis.memory.constraints import System
from compiler.analysis.studies import analysis_of
from compiler.lower.sketches import kernel

SHAPES = [(32, 1), (16, 2), (8, 4), (4, 8), (24, 2)]
SIZE = 16


def _operations(operands):
    """Each is the same in C and in Python, once `/` is `//`."""
    constants = st.sampled_from([1, 2, 3, 4, 6, 8, 15, 16, 17, 32])
    return st.one_of(
        st.builds("({} {} {})".format, operands, st.sampled_from("+++*^|&"), operands),
        st.builds("({} {} {})".format, operands, st.sampled_from("++**/%&^"), constants),
        st.builds("({} {} {})".format, operands, st.sampled_from([">>", "<<"]), st.integers(1, 4)),
        st.builds("(64 - {} % 64)".format, operands),
    )


indices = st.recursive(
    st.sampled_from(["lane", "lane", "x", "y", "sg", "i", "1", "16"]), _operations, max_leaves=4
)
guards = st.just("1") | st.builds(
    "{} {} {}".format, indices, st.sampled_from(["<", "==", ">=", "!="]), indices
)
accesses = st.tuples(guards, st.integers(0, 20), st.booleans(), st.sampled_from([1, 1, 2]))


def _statement(index, guard, shift, is_store, width):
    place = f"t + {index} + {shift}"
    store, load = (
        (f"vstore2(v, 0, {place})", f"v += vload2(0, {place})")
        if width > 1
        else (f"*({place}) = v.x", f"v += *({place})")
    )
    return f"if ({guard}) {store if is_store else load};"


def _findings(shape, rounds, statements):
    source = f"""__attribute__((intel_reqd_sub_group_size({SIZE})))
__attribute__((reqd_work_group_size({shape[0]}, {shape[1]}, 1)))
kernel void k(local int* t) {{
    const int x = get_local_id(0), y = get_local_id(1);
    const int lane = get_sub_group_local_id(), sg = get_sub_group_id();
    int2 v = 1;
    for (int i = 0; i < {rounds}; ++i) {{ {statements} }}
}}"""
    return list(analysis_of(source).hazards.values())


def _touched(shape, i, index, guard, shift, width):
    """Returns the lanes that touch each element, for each sub-group."""
    found = {}
    for item in range(shape[0] * shape[1]):
        names = {"x": item % shape[0], "y": item // shape[0], "lane": item % SIZE, "sg": item // SIZE, "i": i}
        if eval(_in_python(guard), names):
            start = eval(_in_python(index), names) + shift
            for element in range(start, start + width):
                found.setdefault((item // SIZE, element), set()).add(item % SIZE)
    return found


def _in_python(expression):
    return expression.replace("/", "//")


@settings(max_examples=150, deadline=None)
@given(st.sampled_from(SHAPES), st.integers(1, 3), indices, st.none() | indices, accesses, accesses)
def test_lanes_that_alias_are_ordered(shape, rounds, index, other_index, first, second):
    statements = [(index, *first), (other_index or index, *second)]
    made = [
        (is_store, _touched(shape, i, at, guard, shift, width))
        for i in range(rounds)
        for at, guard, shift, is_store, width in statements
    ]
    pairs = ((a, b) for (stores, a), (also_stores, b) in combinations(made, 2) if stores or also_stores)
    if any(len(a[place] | b[place]) > 1 for a, b in pairs for place in a.keys() & b.keys()):
        found = _findings(shape, rounds, " ".join(_statement(*each) for each in statements))
        assert any(each.before for each in found)


@settings(max_examples=100, deadline=None)
@given(st.sampled_from(SHAPES), indices, guards)
def test_lanes_that_update_one_place_load_it_first(shape, index, guard):
    if any(len(lanes) > 1 for lanes in _touched(shape, 0, index, guard, 0, 1).values()):
        assert any(each.updates for each in _findings(shape, 1, f"if ({guard}) t[{index}] += 1;"))


forms = st.dictionaries(st.integers(0, 3), st.integers(-9, 9).filter(bool))


@given(st.lists(forms, max_size=2), st.lists(forms, max_size=5))
def test_an_infeasible_system_has_no_solution(equalities, inequalities):
    system = System()
    for form in equalities:
        system.require_zero(form)
    for form in inequalities:
        system.require_natural(form)
    for point in product([1], *[range(-4, 5)] * 3) if system.is_infeasible() else ():
        zeros, naturals = (
            [sum(c * point[variable] for variable, c in form.items()) for form in each]
            for each in (equalities, inequalities)
        )
        assert any(zeros) or min(naturals, default=0) < 0


columns = st.sampled_from(["0", "i", "i + 1", "2 * i", "S - 1 - i", "S - i", "i + S", "lane", "i % S"])
limits = st.sampled_from(["2", "S", "S + 1", "S - 1", "2 * S", "S / 2"])
walks = st.tuples(st.sampled_from(["lane", "lane + 1", "2 * lane", "i", "1"]), columns, limits)


@settings(max_examples=100, deadline=None)
@given(st.sampled_from([("W", range(1, 6)), ("n", [40])]), walks, walks)
def test_rows_of_a_symbolic_stride_that_alias_are_ordered(stride, store, load):
    """A host's macro may have any value. An argument is only taken to be large."""
    name, values = stride
    loop = "for (int i = 0; i < {2}; ++i) {3}t[({0}) * S + {1}]{4};"
    body = (loop.format(*store, "", " = v") + loop.format(*load, "v += ", "")).replace("S", name)
    for value in values:
        stored, loaded = (_walked(*each, value) for each in (store, load))
        if any(len(stored[place] | loaded[place]) > 1 for place in stored.keys() & loaded.keys()):
            hazards = analysis_of(kernel(f"__local uint t[4096]; {body}")).hazards.values()
            assert any(each.before for each in hazards)
            break


def _walked(row, column, limit, stride):
    """Returns the lanes that touch each element."""
    found, index = {}, compile(f"({row}) * S + {column}", "index", "eval")
    for lane, i in product(range(SIZE), range(eval(_in_python(limit), {"S": stride}))):
        found.setdefault(eval(index, {"lane": lane, "i": i, "S": stride}), set()).add(lane)
    return found
