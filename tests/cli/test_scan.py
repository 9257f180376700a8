import json
import os
import subprocess
import sys
from html.parser import HTMLParser
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

import jsonschema
import pytest

from support.command import clport

SCHEMA = json.loads(files("clport.scan.formats").joinpath("manifest.schema.json").read_text())
FORMATS = ["text", "json", "github", "sarif", "html"]
PLAIN = "kernel void plain(global int *p) { *p = 1; }\n"
SUM = "kernel void sum(global int *p) { *p = sub_group_reduce_add(1); }\n"
VOTE = "kernel void vote(global int *p) { *p = intel_sub_group_block_prefetch(p); }\n"
ODD_NAME = b"a, b::c %0A\n::error::<img src=x>\x1b[2J\xff.cl"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.cl").write_text(PLAIN)
    (tmp_path / "sum.cl").write_text(SUM)
    return tmp_path


@pytest.fixture
def odd(folder):
    line = VOTE.strip().encode() + b" // </script></pre><script>alert(1)</script> \x1b[31m \xfe\n"
    (folder / os.fsdecode(ODD_NAME)).write_bytes(line + b"#error 100% {0} [a](1) <b> \x07\xfd\n")
    (folder / "host.c").write_text('cl_int e; char *o = "-cl-nv-verbose"; // <i>\n')


def report(name, *arguments):
    return clport("scan", ".", "--format", name, *arguments).stdout.decode()


def manifest(*arguments):
    found = json.loads(report("json", *arguments))
    jsonschema.validate(found, SCHEMA)
    return found


def test_the_status_is_1_only_when_something_is_blocked(folder):
    (folder / "host.c").write_text('cl_int e; char *o = "-cl-nv-verbose";')
    assert clport("scan", ".").status == 0
    (folder / "vote.cl").write_text(VOTE + SUM)
    status, stdout, stderr = clport("scan", ".", "--target", "local")
    assert (status, stderr) == (1, "")
    assert b"vote.cl:1:40: error: `intel_sub_group_block_prefetch`" in stdout
    assert b"2 barriers (static), 1024 bytes of local memory; but its file is blocked elsewhere" in stdout


def test_bad_files_do_not_stop_the_others(folder):
    (folder / "binary.cl").write_bytes(b"\0\1\2")
    status, stdout, _ = clport("scan", ".", "gone.cl", "--format", "json")
    found = {each["path"]: each["verdicts"]["local"] for each in json.loads(stdout)["files"]}
    assert status == 2
    assert found["sum.cl"]["status"] == "portable"
    assert [found[name]["reasons"][0]["code"] for name in ("binary.cl", "gone.cl")] == ["CP001", "CP001"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--target", "vax"],
        ["--sub-group-size", "3"],
        ["--format", "xml"],
        ["-o", "no/such"],
        ["-o", "sum.cl"],
    ],
)
def test_wrong_usage(folder, arguments):
    status, stdout, stderr = clport("scan", ".", *arguments)
    assert (status, stdout) == (2, b"")
    assert "error" in stderr
    assert (folder / "sum.cl").read_text() == SUM


@pytest.mark.parametrize("name", FORMATS)
def test_it_writes_only_the_report(folder, name):
    before, expected = {each: each.read_bytes() for each in folder.iterdir()}, report(name).encode()
    assert clport("scan", ".", "--format", name, "-o", "out") == (0, b"", "")
    assert {each: each.read_bytes() for each in folder.iterdir()} == {**before, folder / "out": expected}


def test_settings_apply_and_flags_win(folder):
    (folder / "clport.toml").write_text('target = "khr"\nsub-group-size = 8\nexclude = ["plain.cl"]\n')
    for flags, target, size in ([], "khr", 8), (["--target", "local", "--sub-group-size", "32"], "local", 32):
        found = manifest(*flags)
        (source,) = found["files"]
        assert found["targets"] == [target]
        assert source["kernels"][0]["sub_group_sizes"] == [{"source": "given", "value": size}]


@pytest.mark.parametrize(
    ("device", "expected"), [(set(), ["plain"]), ({"cl_intel_subgroups"}, ["plain", "sum"])]
)
def test_a_host_can_choose_kernels_by_extensions(device, expected):
    usable = [each for each in manifest()["files"] if all(device & set(one) for one in each["requires"])]
    assert [kernel["name"] for each in usable for kernel in each["kernels"]] == expected


def test_the_text_ends_with_the_causes_that_block_most_kernels(folder):
    (folder / "a.cl").write_text('#include "gone.h"\n' + SUM)
    (folder / "b.cl").write_text('#include "gone.h"\n' + SUM)
    (folder / "vote.cl").write_text(VOTE + SUM + PLAIN)
    lines = [" ".join(each.split()) for each in report("text", "--target", "local").splitlines()]
    causes = [
        each for each in lines[lines.index("By cause (`clport explain CODE` says more):") :] if " CP" in each
    ]
    assert causes[:2] == [
        "3 kernels in 1 file error CP101 A vendor's built-in is not ported",
        "2 files error CP003 An include cannot be used",
    ]
    assert lines[-1] == "local: 1 as-is, 1 portable, 2 in blocked files, 1 blocked; 3 files blocked"


@pytest.mark.parametrize("name", FORMATS)
def test_only_formats_for_people_keep_notes_for_verbose(folder, name):
    swap = "local int t[8]; int l = get_sub_group_local_id(); t[l] = *p; p[l] = t[l ^ 1];"
    (folder / "sum.cl").write_text(f"kernel void k(global int *p) {{ {swap} }}\n")
    assert ("CP303" in report(name), "CP303" in report(name, "-v")) == (name not in ("text", "html"), True)
    assert "must round the global size up" in report(name, "--non-uniform")


def test_a_kernel_that_was_not_fully_analysed_is_portable_in_no_format(folder):
    (folder / "plain.cl").unlink()
    (folder / "sum.cl").write_text(SUM.replace("(1)", "(ACTIVATION(1))"))
    (source,) = manifest("--target", "local")["files"]
    verdict = source["kernels"][0]["verdicts"]["local"]
    assert (verdict["status"], verdict["unanalysed"]) == ("partial", ["CP204"])
    assert "local: partly analysed (CP204)" in report("text", "--target", "local")
    assert "portable" not in report("text") + report("html").partition('<details class="file')[2]


def test_a_manifest_of_the_release_fits_the_schema():
    jsonschema.validate(json.loads(Path(__file__).with_name("manifest-0.1.json").read_text()), SCHEMA)


@pytest.mark.usefixtures("odd")
class TestUsersText:
    @pytest.mark.parametrize("name", FORMATS)
    def test_no_format_has_a_control_character(self, name):
        text = report(name)
        assert "CP101" in text
        assert text.replace("\n", "").isprintable()

    def test_json(self):
        found = manifest()
        assert found["files"][0]["path"] == ODD_NAME.decode(errors="backslashreplace")
        assert [each["code"] for each in found["host_findings"]] == ["CP503"]

    def test_github(self):
        lines = report("github").splitlines()
        assert [line.split()[0] for line in lines] == ["::error", "::error", "::warning", "::warning"]
        _, properties, message = lines[1].split("::", 2)
        file, *others = properties.removeprefix("error file=").split(",")
        assert unquote(file) == "a, b::c %0A\n::error::<img src=x>\\x1b[2J\\xff.cl"
        assert others == ["line=2", "col=1", "title=clport CP006"]
        assert "100%25 {0}" in message

    def test_sarif(self):
        (run,) = json.loads(report("sarif"))["runs"]
        rules, result = run["tool"]["driver"]["rules"], run["results"][1]
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert all(rules[each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])
        assert unquote_to_bytes(uri) == ODD_NAME
        assert not set(uri) & set(": <")
        assert r"100% {{0}} \[a\](1)" in result["message"]["text"]

    def test_html(self):
        tags, texts, parser = [], [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
        parser.handle_data = texts.append
        parser.feed(report("html"))
        assert {"img", "i", "src", "href"}.isdisjoint(tags)
        assert tags.count("script") == 1
        assert files("clport.scan.formats").joinpath("page.js").read_text() in texts
        assert r"</script></pre><script>alert(1)</script> \x1b[31m \xfe" in "".join(texts)


def test_other_commands_do_not_load_it():
    code = "import sys, clport.cli; print([name for name in sys.modules if name.startswith('clport.scan')])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
