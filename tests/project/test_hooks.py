"""`clport check`, and both hooks under the real pre-commit."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import clport
from support.environment import ROOT

from .samples import HELPER, PRAGMA, SUM, edit, kernel, results, snapshot, write

SHUFFLE = "p[g] = intel_sub_group_shuffle(p[g], 0);"
GENERIC = "void *q = p;"
ATOMIC = "atomic_fetch_add((__global atomic_int *)p, 1);"


def under(test, line):
    return kernel(f"\n#if {test}\n{line}\n#else\np[g] = 0;\n#endif", size=None)


@pytest.mark.parametrize(
    ("source", "codes"),
    [
        (kernel("p[g] = 1;", size=None), []),
        (under("defined(cl_intel_subgroups)", SHUFFLE), []),
        (under("defined(cl_khr_subgroups)", SUM), []),
        (f"#ifdef cl_intel_subgroups\n{PRAGMA}{kernel(SHUFFLE)}#endif\n", []),
        ("#ifndef cl_intel_subgroups\n#error needs Intel\n#endif\n" + kernel(SHUFFLE), []),
        ("#ifdef cl_intel_subgroups\n#define INTEL\n#endif\n" + under("defined(INTEL)", SHUFFLE), []),
        (kernel(SHUFFLE + " // clport: ignore[CP107]", size=None), []),
        (kernel(SHUFFLE + SHUFFLE, size=None), ["CP107"]),
        (kernel(SUM, size=None), ["CP107"]),
        (kernel("p[g] = 1;"), ["CP107"]),
        (under("defined(cl_khr_subgroups)", SHUFFLE), ["CP107"]),
        (under("!defined(cl_intel_subgroups)", SHUFFLE), ["CP107"]),
        (under("USE_SHUFFLE", SHUFFLE), ["CP107"]),
        (kernel("p[g] = arm_get_core_id();", size=None), ["CP101"]),
        (kernel("p[g] = amd_bfe(1, 2, 3);", size=None), ["CP107"]),
        (kernel("p[g] = dot((char4)1, (char4)2);", size=None), ["CP107"]),
        (under("defined(cl_amd_media_ops2)", "p[g] = amd_bfe(1, 2, 3);"), []),
        (under("USE_GENERIC", GENERIC), ["CP107"]),
        (under("__OPENCL_C_VERSION__ >= 200", GENERIC), []),
        (under("defined(__opencl_c_generic_address_space)", GENERIC), []),
        (under("defined(cl_intel_subgroups)", GENERIC), []),
        (under("USE_ATOMICS", ATOMIC + ATOMIC), ["CP107"]),
        (under("__OPENCL_C_VERSION__ >= 200", ATOMIC), []),
        (kernel(f"\n#ifdef __opencl_c_atomic_order_seq_cst\n{ATOMIC}\n#endif", size=None), []),
    ],
    ids=lambda value: "+".join(value) or "passes" if isinstance(value, list) else "",
)
def test_guards(source, codes):
    write({"k.cl": source})
    status, _, stderr = clport("check", "k.cl")
    found = [line[-6:-1] for line in stderr.splitlines() if ": error: " in line]
    assert (status, found, snapshot()) == (int(bool(codes)), codes, {"k.cl": source.encode()})


@pytest.mark.parametrize("case", sorted((ROOT / "corpus").rglob("language/*.cl")), ids=lambda path: path.stem)
def test_the_language_fails_until_it_is_ported(case):
    write({"k.cl": case.read_text()})
    status, _, stderr = clport("check", "k.cl")
    is_refused = case.stem != "misaligned_load"
    assert (status, "[CP107]" in stderr) == (int(is_refused), is_refused)
    clport("rewrite", "k.cl", "--in-place")
    assert clport("check", "k.cl") == (0, b"", "")


def test_a_port_passes_until_an_edit_needs_porting():
    write({"h.clh": HELPER, "k.cl": kernel("p[g] = sum(p[g]) + 1;", include="h.clh")})
    assert clport("check", ".").status == 1
    clport("rewrite", ".", "--in-place")
    assert clport("check", ".") == clport("check", "h.clh") == (0, b"", "")
    edit("k.cl", "sum(CLPORT_ARG p[g]) + 1", "sum(CLPORT_ARG p[g]) + 2")
    assert clport("check", "k.cl").status == 0
    edit("k.cl", "p[g]) + 2", "p[g]) + sum(2)")
    assert clport("check", "k.cl").status == 1


@pytest.mark.slow
def test_pre_commit_blocks_a_commit_and_then_fixes_it(tmp_path_factory, oclgrind):
    """It installs what is committed, not the working tree."""
    people = {
        f"GIT_{who}_{what}": "a@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    environment = {**os.environ, **people, "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit"))}

    def call(*command, status=0):
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def commit(status):
        call("git", "add", ".")
        return call("git", "commit", "-m", "Change a kernel", status=status)

    revision = call("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    hooks = "[{id: clport-check}, {id: clport-rewrite}]"
    write({".pre-commit-config.yaml": f"repos: [{{repo: '{ROOT}', rev: '{revision}', hooks: {hooks}}}]"})
    write({"clport.toml": 'shim-header = "shims.h"\nexclude = ["old/"]', "old/k.cl": kernel()})
    write({"h.clh": HELPER, "k.cl": kernel("p[g] = sum(p[g]);", include="h.clh")})
    call("git", "init")
    call(sys.executable, "-m", "pre_commit", "install", "--install-hooks")
    assert "[CP107]" in commit(status=1)
    commit(status=0)
    edit("h.clh", "reduce_add", "reduce_min")
    assert "files were modified by this hook" in commit(status=1)
    commit(status=0)
    assert results(oclgrind, "k.cl") == [each for each in (1, 9, 17, 25) for _ in range(8)]
    assert Path("old/k.cl").read_text() == kernel()
