"""Static single assignment, against a search of every path through the control-flow graph."""

from hypothesis import given
from hypothesis import strategies as st

from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.numbering.ssa import Phi, ssa_of
from compiler.analysis.marked import Marked

LABELS = 6
TARGET = st.integers(0, LABELS - 1)
ENDING = st.one_of(
    st.just(""), st.just("return;"), TARGET.map("goto l{};".format), TARGET.map("if (m) goto l{};".format)
)
STATEMENT = st.builds("{} {}".format, st.sampled_from(["", "n = 1;", "if (m) n = 2;"]), ENDING)


def writes_behind(definition):
    found = [definition]
    for each in found:
        if isinstance(each, Phi):
            assert len(set(each.operands.values()) - {each}) > 1
            found += [operand for operand in dict.fromkeys(each.operands.values()) if operand not in found]
    return {each for each in found if not isinstance(each, Phi)}


def writes_reaching(block, last_writes, flow):
    found, blocks = set(), [block]
    for each in blocks:
        if each is flow.entry:
            found.add(None)
        for source in filter(flow.is_reachable, each.predecessors):
            if source in last_writes:
                found.add(last_writes[source])
            elif source not in blocks:
                blocks.append(source)
    return found


@given(st.lists(STATEMENT, min_size=LABELS, max_size=LABELS))
def test_a_definition_stands_for_the_writes_that_some_path_brings(statements):
    body = Marked("\n".join(f"l{index}: ; {each}" for index, each in enumerate(statements))).body
    flow, variable = flow_of(body), body.symbols.parameters[1]
    last_writes = {flow.block_of(write): write for _, write in variable.writes}
    for block in filter(flow.is_reachable, flow.blocks):
        definition = ssa_of(body).of(variable).at_start(block)
        assert writes_behind(definition) == writes_reaching(block, last_writes, flow)
