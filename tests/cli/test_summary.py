"""What a person sees of a run: progress, the notes that matter, and the summary by cause."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import clport as api
from support.command import clport
from support.terminal import Terminal

SIZED = "__attribute__((intel_reqd_sub_group_size(8))) "
SUM = "kernel void sum(global int *p) { *p = sub_group_reduce_add(1); }\n"
LOCKSTEP = f"""{SIZED}kernel void swap(global int *p, local int *tile) {{
    uint lane = get_sub_group_local_id();
    tile[lane] = 1;
    p[get_global_id(0)] = tile[lane ^ 1];
}}
"""
ON_IMAGE = f"""{SIZED}kernel void k(read_only image2d_t image, global uint *p) {{
    p[get_global_id(0)] = intel_sub_group_block_read(image, (int2)(0, 0));
}}
"""
CHECKS_LAUNCH = f"""{SIZED}kernel void k(global const int *in, global int *out) {{
    int v = in[get_global_id(0)];
    if (get_global_id(0) / 2 % 2) {{
        if (v & 1) v += 7;
        v = intel_sub_group_shuffle_xor(v, 1);
    }}
    out[get_global_id(0)] = v;
}}
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    Path("k").mkdir()


def write(**texts):
    for name, text in texts.items():
        Path("k", f"{name}.cl").write_text(text)


def summary(text):
    return [" ".join(line.split()) for line in text[text.index("By cause") :].splitlines()[1:]]


@pytest.mark.parametrize("arguments", [["k/a.cl"], ["k", "-o", "out"]])
def test_notes_need_verbose(arguments):
    write(a=LOCKSTEP)
    assert "CP303" not in clport("rewrite", *arguments).stderr
    assert "note: lanes may alias" in clport("rewrite", *arguments, "-v").stderr
    assert [each.code for each in api.rewrite(LOCKSTEP).diagnostics] == ["CP303"]


@pytest.mark.parametrize("arguments", [["k/a.cl"], ["k", "-o", "out"]])
@pytest.mark.parametrize(
    ("source", "flags", "expected"),
    [
        (SIZED + SUM, ["--non-uniform"], "the host of `sum` must round the global size up"),
        (SIZED + SUM, ["--target", "khr"], "build with: -cl-std=CL2.0"),
        (ON_IMAGE, [], "needs an image of integer"),
        (CHECKS_LAUNCH, [], "`k` stops at run time unless"),
    ],
    ids=["duty", "build option", "image format", "launch condition"],
)
def test_what_the_host_must_do_needs_no_verbose(arguments, source, flags, expected):
    write(a=source)
    status, _, stderr = clport("rewrite", *arguments, *flags)
    assert (status, expected in stderr) == (0, True)


def test_causes_are_ranked_by_the_files_that_they_stop():
    Path("k/fetch.h").write_text("void fetch(global int *p) { intel_sub_group_block_prefetch(p); }\n")
    includer = '#include "fetch.h"\nkernel void k(global int *p) { fetch(p); }\n'
    twice = '#include "gone.h"\n' + SIZED + SUM
    write(a=twice, b=includer, c=includer, d=SUM, e=SUM, f=SUM, g=LOCKSTEP)
    status, _, stderr = clport("rewrite", "k", "-o", "out", "-j", "1")
    assert status == 1
    lines = summary(stderr)
    assert lines[:3] == [
        "2 files error CP101 A vendor's built-in is not ported",
        "intel_sub_group_block_prefetch",
        "next: replace it, or guard it with `#ifdef` of its extension",
    ]
    assert lines[3] == "1 file error CP003 An include cannot be used"
    assert lines[5:] == [
        "3 files warning CP102 The sub-group size is assumed",
        "next: give the size that its host assumes with --sub-group-size",
        "1 note not shown; -v shows it",
        "4 ported, 0 unchanged, 3 failed; 8 files written",
    ]


def test_check_ends_with_its_causes():
    write(a=SUM, b=SUM.replace("add", "max"), c=SUM.replace("add", "max"))
    assert summary(clport("check", "k", "-j", "1").stderr)[:2] == [
        "3 files error CP107 Unportable code is neither ported nor guarded",
        "sub_group_reduce_max, sub_group_reduce_add",
    ]


def test_verify_ends_with_its_causes():
    blocked = "kernel void k(global int *p) { intel_sub_group_block_prefetch(p); }\n"
    write(a=blocked, b=blocked)
    assert summary(clport("verify", "k").stderr)[0] == "2 files error CP101 A vendor's built-in is not ported"


@pytest.mark.parametrize(
    ("arguments", "title"),
    [(["rewrite", "-o", "out"], "Porting"), (["check"], "Checking"), (["scan", "-o", "out"], "Scanning")],
)
def test_a_terminal_shows_progress_and_keeps_only_the_results(arguments, title):
    write(a=SIZED + SUM, b=SIZED + SUM)
    terminal = Terminal([sys.executable, "-m", "clport", *arguments, "k"])
    terminal.finish()
    assert all(each.encode() in terminal.written for each in (title, "0/2", "1/2", "2/2"))
    assert not any(title in line for line in terminal.lines)
    assert any(re.search("2 (ported|files)", line) for line in terminal.lines[-5:])


def test_without_a_terminal_there_is_no_progress_and_no_rich():
    write(a=SIZED + SUM)
    script = "import sys, clport.cli as c; c.main(['rewrite', 'k', '-o', 'o']); print('rich' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("False\n", "1 ported, 0 unchanged, 0 failed; 1 file written\n")
