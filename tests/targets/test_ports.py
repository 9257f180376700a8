import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import clport
from clport.portfile import stamp
from clport.targets import storage
from clport.targets.profile import DIVERGENT_SUB_GROUPS, Profile
from support import cases, command
from support.porting import must_port

from .pastes import AMD, HUMAN, WREN

SUM = "p[0] = sub_group_reduce_add(p[1]);"
INTEL = {"cl_intel_subgroups", "cl_intel_required_subgroup_size", "cl_khr_subgroup_shuffle"}
WIDE = replace(
    WREN, extensions=WREN.extensions | INTEL, has_dedicated_local_memory=True, sub_group_widths=None
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(kernel())


def kernel(body=SUM, group=None, size=8):
    head = f"__attribute__((intel_reqd_sub_group_size({size}))) " * bool(size)
    head += f"__attribute__((reqd_work_group_size({group}))) " * bool(group)
    return f"\n{head}__kernel void k(__global int *p) {{\n    {body}\n}}\n"


def findings(source, **settings):
    return [(each.code, each.severity, each.line) for each in clport.rewrite(source, **settings).diagnostics]


@pytest.mark.parametrize(
    ("profile", "lowering", "switches", "options"),
    [
        (WREN, "khr", "NO_SHUFFLE SLOW_LOCAL WIDEST 8", ("-cl-std=CL3.0",)),
        (
            replace(WREN, language=(2, 0), sub_group_widths=None),
            "khr",
            "NO_SHUFFLE SLOW_LOCAL",
            ("-cl-std=CL2.0",),
        ),
        (replace(WREN, language=None), "local", "", ()),
        (replace(WREN, wrong={"sub_group_broadcast"}), "local", "", ()),
        (replace(WREN, missing={"sub_group_barrier"}), "local", "", ()),
        (WIDE, "auto", "", ()),
        (replace(WIDE, wrong={"intel_sub_group_shuffle"}), "khr", "", ("-cl-std=CL3.0",)),
        (replace(WIDE, wrong={"sub_group_shuffle"}), "khr", "NO_SHUFFLE", ("-cl-std=CL3.0",)),
        (replace(WIDE, missing={"sub_group_scan_inclusive_min"}), "khr", "NO_FOLDS", ("-cl-std=CL3.0",)),
        (replace(WIDE, faults={DIVERGENT_SUB_GROUPS}), "local", "", ()),
        (Profile("card", platform="NVIDIA CUDA"), "nvidia", "", ()),
        (Profile("card", vendor="NVIDIA Corporation", platform="rusticl"), "local", "", ()),
        (Profile("unknown"), "local", "", ()),
    ],
)
def test_a_profile_chooses_the_lowering(profile, lowering, switches, options):
    port = must_port(kernel(), target=profile)
    made = stamp.find(port.text)
    assert (made.target, made.facts.get("with", ""), port.build_options) == (lowering, switches, options)
    for switch in made.features.switches:  # the shims are written for it, and no longer test it
        assert f"CLPORT_{switch.split()[0]}" not in port.text


def test_every_form_of_a_target_gives_the_same_port():
    Path("wren.txt").write_text(HUMAN)
    Path("wren.toml").write_text(storage.dumps(WREN))
    assert len({must_port(kernel(), target=each).text for each in (WREN, "wren.txt", Path("wren.toml"))}) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "mali"}, "mali-g52.*not 'mali'"),
        ({"target": "k.cl"}, "k.cl: it is neither"),
        ({"target": "."}, "directory"),
        ({"device": "mali"}, "the target is auto"),
    ],
)
def test_a_wrong_target(settings, cause):
    with pytest.raises(ValueError, match=cause):
        clport.rewrite(kernel(), **settings)


def test_an_edited_port_is_ported_again_without_its_profile():
    edited = must_port(kernel(), target=WREN).text.replace("p[1]", "p[2]")
    wanted = must_port(kernel().replace("p[1]", "p[2]"), target=WREN)
    again = must_port(edited)
    assert (again.text, again.build_options) == (wanted.text, wanted.build_options)
    assert "CP306" in str(
        findings(edited.replace("__kernel", "__attribute__((reqd_work_group_size(1,1,64))) __kernel"))
    )
    assert (
        must_port(edited, target="local").text
        == must_port(kernel().replace("p[1]", "p[2]"), target="local").text
    )


def test_a_port_for_another_profile_is_reported():
    text = must_port(kernel(), target=WREN).text
    assert findings(text, target=WREN) == []
    for other in ("mali-g52", "khr", replace(WREN, wrong={"sub_group_reduce_add"})):
        (found,) = clport.rewrite(text, target=other).diagnostics
        assert found.code == "CP106" and "`wren-w8`" in found.message


def test_a_stored_port_still_suits_its_profile():
    """The first release's stamp has no checksum of the shims."""
    text = must_port(kernel(), target="mali-g52").text
    old = re.sub(r"top \w+, ", "", re.sub(r"checksum \w+", "checksum --------", text))
    assert findings(stamp.seal(old), target="mali-g52") == []


def test_an_auto_port_is_reported_only_where_the_compiler_misleads_it():
    text = must_port(kernel()).text
    assert findings(text, target=WREN) == []
    assert findings(text, target=replace(WREN, wrong={"sub_group_any"})) == [("CP106", "warning", 1)]


@pytest.mark.parametrize(("body", "size"), [(SUM, 8), ("p[0] = 1;", None)], ids=["ported", "plain"])
def test_limits(body, size):
    assert findings(kernel(body, "24,8,1", size), target=WREN) == []
    for group in ("16,16,1", "1,1,64"):
        assert findings(kernel(body, group, size), target=WREN) == [("CP306", "error", 2)]
    large = kernel(f"__local int tile[4097]; {body}", size=size)
    assert findings(large, target=WREN) == [("CP305", "error", 2)]
    assert findings(large, target=WREN, local_memory=32768) == []
    assert findings(large, target=Profile("unknown")) == []


def test_a_limit_that_only_some_builds_exceed_is_a_warning():
    source = "#ifdef BIG\n#define N 256\n#else\n#define N 64\n#endif" + kernel(group="N,1,1")
    assert findings(source, target=WREN) == [("CP306", "warning", 6)]
    assert findings(source, target=WREN, defines={"BIG": 1}) == [("CP306", "error", 6)]
    assert findings(kernel(), target=WREN, local_size=(256, 1, 1)) == [("CP306", "error", 2)]


def test_a_kernel_that_the_device_would_refuse_to_run_is_not_ported():
    assert findings(kernel(f"CHECK_BOUNDS(p); {SUM}"), target=WREN)[0] == ("CP202", "error", 3)


def test_opencl_c_1_1(pocl):
    case = cases.case("divergent/early_return")
    port = must_port(
        case.source, target=Profile("old", language=(1, 1)), defines=cases.defines_of(case.source)
    )
    assert cases.digest(cases.run_case(pocl, port.text, ["-cl-std=CL1.1"])) == case.expected


@pytest.mark.parametrize("target", ["mali-g52", WREN], ids=["CL2.0", "CL3.0"])
def test_a_port_for_a_profile_runs(intel, target):
    case = cases.case("straight/collectives")
    port = must_port(case.source, target=target)
    assert cases.digest(cases.run_case(intel(8), port.text, port.build_options)) == case.expected


def test_a_device_that_is_present(monkeypatch):
    present = {"wren": SimpleNamespace(profile=WREN)}
    monkeypatch.setattr("clport.device.discovery.choose", present.__getitem__)
    for settings in ({"target": "device:wren"}, {"target": "device", "device": "wren"}):
        assert must_port(kernel(), **settings) == must_port(kernel(), target=WREN)


def test_settings_name_a_file_beside_them_and_flags_win():
    Path("sub").mkdir()
    Path("sub/k.cl").write_text(kernel())
    Path("sub/board.txt").write_text(AMD)
    Path("sub/clport.toml").write_text('target = "board.txt"\ndevice = "swift"\n')
    for flags, name in (((), "gfx0"), (("--device", "1"), "plodder"), (("--target", "apple"), "apple")):
        assert f"device {name},".encode() in command.clport("rewrite", "sub/k.cl", *flags).stdout


def test_a_shim_header_serves_one_set_of_switches():
    def port(name, target):
        return command.clport("rewrite", name, "--in-place", "--target", target, "--shim-header", "shims.h")

    for name in ("a.cl", "b.cl"):
        Path(name).write_text(kernel())
    assert port("k.cl", "mali-g52").status == port("a.cl", "mali-g52").status == 0
    assert "#define CLPORT_WIDEST 8\n" in Path("shims.h").read_text()
    assert command.clport("check", "k.cl", "a.cl").status == 0
    refused = port("b.cl", "amd-gcn")
    assert refused.status == 2 and "WIDEST 8" in refused.stderr


def test_a_profile_is_a_column_of_a_scan():
    Path("large.cl").write_text(kernel("p[0] = 1;", "512,1,1", None))
    Path("wide.cl").write_text(kernel(size=16))
    result = command.clport("scan", ".", "--target", "mali-g52", "--format", "json", "-j", "1")
    report = json.loads(result.stdout)
    fits, large, wide = (each["kernels"][0]["verdicts"]["mali-g52"] for each in report["files"])
    assert (result.status, report["targets"]) == (1, ["mali-g52"])
    assert (fits["port"]["lowerings"], wide["port"]["lowerings"]) == (["khr", "local"], ["local"])
    assert (large["status"], large["reasons"][0]["code"]) == ("blocked", "CP306")


def test_a_plain_port_loads_no_profile():
    script = "import sys, clport.cli; clport.cli.main(['rewrite', 'k.cl', '-o', 'o.cl']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "clport.targets.features" in loaded.split() and "clport.targets.profile" not in loaded.split()
