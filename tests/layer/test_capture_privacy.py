"""Only the user can read a capture, and a killed one leaves nothing half-written."""

import os
import signal
import stat
from itertools import count

import pytest

from clport.layer.capture import Capture
from clport.layer.compile_server import CompileServer
from clport.verify import launch_file
from layer.running import environment_under, kernel, succeed

SOURCE = kernel("sub_group_reduce_add(VALUE)").encode()
PRIVATE = {(True, 0o700), (False, 0o600)}


def modes(*paths):
    return {(each.is_dir(), stat.S_IMODE(each.stat().st_mode)) for each in paths}


def contents(folder):
    return {each.relative_to(folder): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


@pytest.fixture
def save(session, tmp_path, monkeypatch):
    """Captures a program, a part and a launch, under the loosest umask."""

    def save(folder):
        own = session._replace(capture=str(folder))
        Capture(own).prepare()
        server = CompileServer(own)
        recipe = server.answer([b"build", b"/", b"-DVALUE=1", SOURCE])[5]
        server.answer([b"build", b"/", b"-cmc", b"not OpenCL C"])
        launch = [b"capture", recipe, b"k", b"", b"8", b"8", b"", b"8", b"8", b"buffer 32", bytes(32)]
        assert server.answer(launch) == [b""]

    monkeypatch.chdir(tmp_path)
    before = os.umask(0)
    yield save
    os.umask(before)


def test_a_real_run_is_private_under_any_umask(host_path, outside, tmp_path):
    (tmp_path / "a.cl").write_text(kernel("sub_group_reduce_add(1)"))
    environment = environment_under(["--capture", tmp_path / "new/saved"], outside)
    succeed([host_path, "build", "a.cl", ""], environment, cwd=tmp_path, umask=0)
    assert list(tmp_path.glob("new/saved/data/*.npy"))
    assert modes(tmp_path / "new", *(tmp_path / "new").rglob("*")) == PRIVATE


def test_an_earlier_capture_is_made_private(save, tmp_path):
    save(folder := tmp_path / "saved")
    before = contents(folder)
    for each in (folder, *folder.rglob("*")):
        each.chmod(0o777 if each.is_dir() else 0o666)
    save(folder)
    assert (modes(folder, *folder.rglob("*")), contents(folder)) == (PRIVATE, before)


def test_a_folder_with_other_uses_keeps_its_modes(save, tmp_path):
    (folder := tmp_path / "project").mkdir(mode=0o755)
    (notes := folder / "notes.txt").touch(mode=0o644)
    save(folder)
    assert modes(folder, notes) == {(True, 0o755), (False, 0o644)}
    assert modes(*set(folder.rglob("*")) - {notes}) == PRIVATE


def test_no_symlink_leads_data_out_of_the_folder(save, tmp_path):
    save(folder := tmp_path / "saved")
    (public := tmp_path / "public").touch()
    (options,) = folder.glob("others/*.options")
    options.unlink()
    options.symlink_to(public)
    save(folder)
    assert (public.read_bytes(), options.read_bytes()) == (b"", b"-cmc")
    (folder / "data").rename(tmp_path / "data")
    (folder / "data").symlink_to(tmp_path / "data")
    with pytest.raises(OSError, match="symlink"):
        save(folder)


def test_the_users_own_profile_is_not_overwritten(save, tmp_path):
    (tmp_path / "target.toml").write_text("mine")
    with pytest.raises(OSError, match="of its own"):
        save(tmp_path)
    assert (tmp_path / "target.toml").read_text() == "mine"


def killed_at(step, work):
    """Runs `work` in a child that is killed as it writes file number `step`. Returns whether it was."""
    if not (child := os.fork()):
        steps = count(1)
        os.fsync = lambda _: next(steps) == step and os.kill(os.getpid(), signal.SIGKILL)
        try:
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_capture_that_is_killed_at_any_file(save, tmp_path):
    save(whole := tmp_path / "whole")
    for step in count(1):
        folder = tmp_path / str(step)
        if not killed_at(step, lambda folder=folder: save(folder)):
            break
        assert modes(folder, *folder.rglob("*")) == PRIVATE
        assert all(each.with_suffix(".options").exists() for each in folder.glob("others/*.cl"))
        for program in folder.glob("*.cl"):
            assert program.with_suffix(".options").read_text() == "-DVALUE=1"
            assert (folder / launch_file.load(launch_file.path_for(program)).port).exists()
            assert program.name in (folder / "clport.toml").read_text()
        save(folder)
        assert contents(folder) == contents(whole)
    assert step > len(contents(whole))
