"""Every case of the corpus, ported and run, gives what the original gives on Intel's runtime."""

import pytest

from support.cases import all_cases, defines_of, digest, run_case
from support.porting import must_port

pytestmark = pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)


def ported_digest(case, target, worker, *, with_defines=True):
    defines = defines_of(case.source) if with_defines else None
    port = must_port(case.source, filename=case.path.name, target=target, defines=defines)
    return digest(run_case(worker, port.text, port.build_options))


def test_original_on_intel(case, intel):
    assert digest(run_case(intel(), case.source)) == case.expected


def test_local_on_pocl(case, pocl):
    assert ported_digest(case, "local", pocl) == case.expected


def test_local_in_oclgrind(case, oclgrind):
    assert ported_digest(case, "local", oclgrind) == case.expected


def test_local_without_defines_on_pocl(case, pocl):
    assert ported_digest(case, "local", pocl, with_defines=False) == case.expected


@pytest.mark.parametrize("width", [4, 8, 16, 32])
def test_khr_on_intel(case, intel, width):
    assert ported_digest(case, "khr", intel(width)) == case.expected


def test_auto_on_pocl(case, pocl):
    assert ported_digest(case, "auto", pocl) == case.expected


def test_auto_on_intel(case, intel):
    assert ported_digest(case, "auto", intel()) == case.expected
