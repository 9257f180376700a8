"""Nothing is loaded from the cache that is damaged, or that another user could have put there."""

import grp
import os
import pwd
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from clport.base import resources

LOAD = """if True:
    from clport.compiler.emit import shims
    from clport.syntax import tables
    print(len(tables.load().rules), shims._environment().get_template("prelude.cl.j2").name)"""
STRANGER = 54321
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("CLPORT_CACHE_DIR", str(tmp_path / "parent/cache"))
    return tmp_path / "parent/cache"


def load():
    return subprocess.run([sys.executable, "-c", LOAD], capture_output=True, check=True, umask=0).stdout


def modes(folder):
    return {(each.is_dir(), stat.S_IMODE(each.stat().st_mode)) for each in (folder, *folder.rglob("*"))}


def test_it_is_private_under_any_umask_and_damage_is_mended(root):
    expected = load()
    assert modes(root.parent) == {(True, 0o700), (False, 0o600)}
    files = [*root.glob("*/*")]
    assert {each.parent.name for each in files} == {"grammar", "shims"}
    for each in files:
        each.write_bytes(each.read_bytes()[:30])
    assert load() == expected
    assert all(each.stat().st_size > 30 for each in files)


def test_bytecode_that_others_could_have_written_is_not_run(root, tmp_path):
    plant = """if True:
        from clport.compiler.emit import shims
        environment = shims._environment()
        source, path, _ = environment.loader.get_source(environment, "prelude.cl.j2")
        bucket = environment.bytecode_cache.get_bucket(environment, "prelude.cl.j2", path, source)
        bucket.code = compile("raise SystemExit(42)", "planted", "exec")
        environment.bytecode_cache.set_bucket(bucket)"""
    subprocess.run([sys.executable, "-c", plant], check=True)
    assert subprocess.run([sys.executable, "-c", LOAD]).returncode == 42
    (root / "shims").chmod(0o777)
    assert load().endswith(b"prelude.cl.j2\n")
    (root / "shims").chmod(0o700)
    for each in (root / "shims").iterdir():
        each.chmod(0o666)
    assert load().endswith(b"prelude.cl.j2\n")


@pytest.mark.parametrize(
    ("place", "mode"), [("shims", 0o770), ("shims", 0o707), ("shims", 0o1777), (".", 0o777), ("..", 0o777)]
)
def test_a_folder_that_others_can_write_or_swap_is_not_used(root, place, mode):
    assert resources.cache_folder("shims")
    (root / place).chmod(mode)
    assert resources.cache_folder("shims") is None


@as_root
@pytest.mark.parametrize("place", ["shims", ".", ".."])
def test_another_users_folder_is_not_used(root, place):
    assert resources.cache_folder("shims")
    os.chown(root / place, STRANGER, -1)
    assert resources.cache_folder("shims") is None


@as_root
def test_another_users_file_is_not_read(tmp_path):
    resources.write_cached(path := tmp_path / "file", b"code")
    assert resources.read_cached(path) == b"code"
    os.chown(path, STRANGER, -1)
    assert resources.read_cached(path) is None


def test_a_sticky_parent_will_do(root):
    root.parent.mkdir()
    root.parent.chmod(0o1777)
    assert resources.cache_folder("shims") == root / "shims"


@pytest.mark.parametrize(("members", "is_used"), [([], True), (["ann"], True), (["bob"], False)])
def test_a_parent_that_the_group_can_write_needs_a_private_group(root, monkeypatch, members, is_used):
    root.parent.mkdir()
    root.parent.chmod(0o775)
    monkeypatch.setattr(pwd, "getpwuid", lambda uid: pwd.struct_passwd(("ann", "", uid, 1000, "", "", "")))
    monkeypatch.setattr(grp, "getgrgid", lambda _: grp.struct_group(("ann", "", 1000, members)))
    assert bool(resources.cache_folder("shims")) == is_used


@pytest.mark.parametrize("opened", ["parent", "between", "elsewhere"])
def test_each_symlink_on_the_way_counts(root, tmp_path, opened):
    for name in ("parent", "between", "elsewhere", "elsewhere/cache"):
        (tmp_path / name).mkdir(mode=0o700)
    root.symlink_to("../between/link")
    Path(tmp_path, "between/link").symlink_to(tmp_path / "elsewhere/cache")
    assert resources.cache_folder("shims") == tmp_path / "elsewhere/cache/shims"
    (tmp_path / opened).chmod(0o777)
    assert resources.cache_folder("shims") is None
