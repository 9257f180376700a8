"""clport says when it does not do what was asked, and is silent when nothing was."""

from pathlib import Path

import pytest

import clport as api
from support.command import clport

from .samples import kernel, snapshot, write
from .test_links import link


@pytest.mark.parametrize("target", ["local", "khr", "nvidia", "mali-g610"])
def test_an_intact_port_passes_in_silence_unless_another_target_is_named(target):
    text = api.rewrite(kernel(), target=target).text
    write({"k/a.cl": text})
    assert (api.rewrite(text).text, api.rewrite(text).diagnostics) == (text, ())
    for arguments in (
        ["k/a.cl"],
        ["k/a.cl", "--check"],
        ["-", "--check"],
        ["k", "--in-place"],
        ["k", "-o", "o"],
    ):
        status, _, stderr = clport("rewrite", *arguments, stdin=text.encode())
        assert (status, "CP106" in stderr) == (0, False)
        assert "CP106" in clport("rewrite", *arguments, "--target", "auto", stdin=text.encode()).stderr
    assert [each.code for each in api.rewrite(text, target="auto").diagnostics] == ["CP106"]
    write({"clport.toml": 'target = "auto"\n'})
    assert "CP106" in clport("rewrite", "k", "--check").stderr


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        (f'R"(\n{kernel()})"\n', [], "raw string"),
        (kernel(), ["--non-uniform"], "it is padded"),
        ("#ifdef cl_khr_fp16\n#define H 1\n#endif\n" + kernel(), [], "`cl_khr_fp16`"),
        ("#ifndef arm_dot\n#define H 1\n#endif\n" + kernel(), [], "`arm_dot`"),
        (kernel(), ["-Dsub_group_any(x)=x"], "the host defines `sub_group_any`"),
        (kernel(), ["--from", "arm"], "its source is for arm"),
        (kernel(), ["--from", "qcom"], "when `auto` builds"),
    ],
)
def test_a_port_that_keeps_its_shims_says_why(text, flags, reason):
    write({"k/a.cl": text})
    status, _, stderr = clport("rewrite", "k", "-o", "out", "--shim-header", "s.h", *flags)
    (line,) = (each for each in stderr.splitlines() if "[CP123]" in each)
    assert (status, line.startswith("k/a.cl: warning"), set(snapshot("out"))) == (0, True, {"a.cl"})
    assert reason in line
    assert "CP123" not in clport("rewrite", "k", "-o", "other", "-v", *flags).stderr


def test_each_such_port_is_named_and_no_other():
    write({"k/linked.cl": kernel(), "k/shared.cl": kernel(), "k/plain.cl": "int x;\n"})
    write({"k/done.cl": api.rewrite(kernel()).text})
    link("other/linked.cl", "../k/linked.cl")
    stderr = clport("rewrite", ".", "--in-place", "--shim-header", "s.h", "-v").stderr
    found = dict(each.split(": ", 1) for each in stderr.splitlines() if "[CP123]" in each)
    assert found.keys() == {"k/linked.cl", "k/done.cl"}
    assert "it is also other/linked.cl" in found["k/linked.cl"]
    assert "already a port" in found["k/done.cl"]
    assert "s.h" in Path("k/shared.cl").read_text()


def test_a_shim_header_from_the_settings_is_reported_once():
    write({"a.cl": f'R"(\n{kernel()})"\n', "clport.toml": 'shim-header = "s.h"\n'})
    assert "CP123" in clport("rewrite", ".", "--in-place").stderr
    assert "CP123" not in clport("rewrite", ".", "--in-place", "-v").stderr
