"""Templates that are large in one way give the right numbers, and are analysed no more than they must be."""

import numpy as np
import pytest

from clport.compiler.versions import Analyses
from clport.device import Launch
from support.porting import must_port

LANES = 8
HEAD = "__attribute__((intel_reqd_sub_group_size(8))) __kernel void k(__global int *p)"
VALUES = np.arange(2 * LANES, dtype=np.int32) ** 2


def run(worker, port, *options):
    launch = Launch("k", VALUES.shape, VALUES.shape, [VALUES])
    result = worker.run(port.text, [*port.build_options, *options], [launch])
    assert not result.findings, result.findings[0]
    return result.buffers[0][0].tolist()


def from_lane(lane):
    return np.repeat(VALUES[lane::LANES], LANES)


@pytest.mark.parametrize(("condition", "option"), [("MODE == {}", "-DMODE={}"), ("defined M{}", "-DM{}")])
def test_every_branch_of_a_long_chain_is_ported(oclgrind, condition, option):
    divergent = "if (get_sub_group_id() == 1) x = intel_sub_group_shuffle(x, {}) + {};"
    arms = (f"{condition.format(n)}\n{divergent.format(n % LANES, n)}\n" for n in range(100))
    body = f"int x = p[get_global_id(0)];\n#if {'#elif '.join(arms)}#endif\np[get_global_id(0)] = x;"
    port = must_port(f"{HEAD} {{\n{body}\n}}\n", target="local")
    assert not [each for each in port.diagnostics if each.severity == "warning"]
    for n in (0, 17, 70, 99):
        expected = [*VALUES[:LANES], *(from_lane(n % LANES) + n)[LANES:]]
        assert run(oclgrind, port, option.format(n)) == expected


def test_a_large_kernel_with_two_definitions_is_divided_before_it_is_analysed(oclgrind, monkeypatch):
    def definition(lane):
        body = "int x = p[get_global_id(0)];" + " x += 1 - 1;" * 1000
        return (
            f"#define KERNEL {HEAD} {{ {body} p[get_global_id(0)] = intel_sub_group_shuffle(x, {lane}); }}\n"
        )

    analysed, analysis = [], Analyses.analysis
    monkeypatch.setattr(Analyses, "analysis", lambda *given: analysed.append(given[1]) or analysis(*given))
    port = must_port(f"#ifdef A\n{definition(1)}#else\n{definition(2)}#endif\nKERNEL\n", target="local")
    assert [len(unit.configurations) for unit in analysed] == [1, 1]
    assert run(oclgrind, port, "-DA") == from_lane(1).tolist()
    assert run(oclgrind, port) == from_lane(2).tolist()
