"""Every case of the corpus, ported and run, gives what the original gives on Intel's runtime."""

import re

import pytest

import clport
from clport.device import BuildError
from support.cases import defines_of, digest, every_case, run_case

pytestmark = pytest.mark.parametrize("case", every_case(), ids=lambda case: case.name)


def defined_late(port):
    """The embedded PoCL's own header does not build under `-Dlo`, so the text defines the macros."""
    defines = "".join(f"#define {name} {value}\n" for name, value in defines_of(port.text).items())
    options = [each for each in port.build_options if not each.startswith("-D")]
    return defines + port.text.replace("// options:", "//"), options


def check_port(case, target, worker, *, with_defines=True):
    defines = defines_of(case.source) if with_defines else None
    port = clport.rewrite(
        case.source, filename=case.path.name, target=target, defines=defines, **case.settings
    )
    if not port.ok:
        assert case.may_be_refused, "\n".join(map(str, port.diagnostics))
        return
    try:
        output = run_case(
            worker, *defined_late(port) if "-Dlo" in case.source else (port.text, port.build_options)
        )
    except BuildError as error:
        if not (case.may_be_refused and re.search(r"error: .*(clport:|clport_needs_)", error.result.log)):
            raise
    else:
        assert digest(output) == case.expected


def test_original_on_intel(case, intel):
    options = ["-cl-std=CL2.0"] if re.search(r"\bwork_group_(reduce|scan)", case.reference) else []
    if case.standard == "none":
        with pytest.raises(BuildError):
            run_case(intel(), case.reference)
        return
    options = [f"-cl-std={case.standard}"] if case.standard else options
    assert digest(run_case(intel(case.width), case.reference, options)) == case.expected


def test_local_on_pocl(case, pocl):
    check_port(case, "local", pocl)


def test_local_in_oclgrind(case, oclgrind):
    if "cl_khr_fp16" in case.source:
        pytest.skip("Oclgrind cannot compute with half")
    check_port(case, "local", oclgrind)


def test_local_without_defines_on_pocl(case, pocl):
    check_port(case, "local", pocl, with_defines=False)


@pytest.mark.parametrize("width", [8, 32, *(pytest.param(each, marks=pytest.mark.slow) for each in (4, 16))])
def test_khr_on_intel(case, intel, width):
    check_port(case, "khr", intel(width))


def test_auto_on_pocl(case, pocl):
    check_port(case, "auto", pocl)


def test_auto_on_intel(case, intel):
    check_port(case, "auto", intel(case.width))
