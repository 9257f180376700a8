"""Where the paths of a settings file may lead."""

from pathlib import Path

import pytest

from support.command import clport

from .samples import kernel, snapshot, write

PROFILE = 'version = 1\nname = "Wren"\n'


@pytest.fixture(autouse=True)
def _in_a_repository_with_neighbours(_in_an_empty_repository, monkeypatch):
    Path(".git").rmdir()
    write({"repo/.git/HEAD": "", "repo/src/k.cl": kernel(), "other/inc/h.h": "", "other/wren.toml": PROFILE})
    monkeypatch.chdir("repo")
    Path("link").symlink_to("../other")
    Path("deep").symlink_to("src/a/b")
    Path("src/a/b").mkdir(parents=True)
    Path("dangling.h").symlink_to("../escaped.h")


@pytest.mark.parametrize("flags", [[], ["--config", "clport.toml"]])
@pytest.mark.parametrize(
    "name",
    ["../s.h", "{top}/s.h", "link/s.h", "link/../s.h", "deep/../../s.h", "dangling.h", ".git/hooks/s.h"],
)
def test_a_shim_header_stays_in_the_repository(name, flags, tmp_path):
    write({"clport.toml": f'shim-header = "{name.format(top=tmp_path)}"'})
    before = snapshot(tmp_path)
    status, _, stderr = clport("rewrite", "src", "--in-place", *flags)
    assert (status, "`shim-header` leads" in stderr, snapshot(tmp_path)) == (2, True, before)


@pytest.mark.parametrize("is_repository", [True, False])
def test_only_a_repository_reaches_above_the_settings(is_repository):
    if not is_repository:
        Path(".git").rename("git")
    write({"src/clport.toml": 'shim-header = "../s.h"'})
    status = clport("rewrite", "src", "--in-place").status
    assert (status, Path("s.h").exists()) == ((0, True) if is_repository else (2, False))


@pytest.mark.parametrize("head", ["", '[[overrides]]\nfiles = ["*.cl"]\n'])
@pytest.mark.parametrize("folder", ["../other/inc", "link/inc", "{top}/other/inc"])
def test_an_outside_include_folder_needs_the_users_word(folder, head, tmp_path):
    folder = folder.format(top=tmp_path)
    write({"clport.toml": f'{head}include-dirs = ["{folder}"]', "src/k.cl": kernel(include="h.h")})
    for flags in ([], ["-I", "src"]):
        status, stdout, stderr = clport("rewrite", "src/k.cl", *flags)
        assert (status, stdout, stderr.endswith(f"give -I {folder}\n")) == (2, b"", True)
    for flags in (["-I", folder], ["-I", "../other"], ["--config", "clport.toml"]):
        assert clport("rewrite", "src/k.cl", *flags).status == 0


def test_an_outside_target_needs_the_users_word():
    write({"clport.toml": 'target = "../other/wren.toml"'})
    status, _, stderr = clport("rewrite", "src/k.cl")
    assert (status, stderr.endswith("give --target ./../other/wren.toml\n")) == (2, True)
    for flags in (["--target", "../other/wren.toml"], ["--target", "khr"], ["--config", "clport.toml"]):
        assert clport("rewrite", "src/k.cl", *flags).status == 0


@pytest.mark.parametrize("flags", [[], ["--target", "khr"]])
def test_verify_with_a_device_heeds_the_flags(flags):
    write({"clport.toml": 'include-dirs = ["../other"]'})
    assert clport("verify", "src", "--init", "--device", "cpu", "-I", "../other", *flags).status == 0
