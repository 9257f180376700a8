"""A machine with no extras checks against recorded results, and refuses those that are not for its inputs."""

import shutil

import pytest

from clport.device import runtimes
from support.cases import case

from .samples import SHUFFLE, launches, not_installed, verdict, verified, write

SOURCE = '#include "lane.h"\n' + SHUFFLE.replace(", 3)", ", LANE)")
LAUNCH = launches("k", top="defines = { UNUSED = 1 }")
FILES = {"k.cl": SOURCE, "k.launch.toml": LAUNCH, "lane.h": "#define LANE 3\n"}
STALE = {
    "header": {"lane.h": "#define LANE 03\n"},
    "defines": {"k.launch.toml": LAUNCH.replace("UNUSED = 1", "UNUSED = 2")},
    "data": {"k.launch.toml": LAUNCH.replace("{ count = 512 }", "{ count = 512, seed = 7 }")},
    "damaged": {"k.recorded.npz": "not an archive"},
}
FRESH = {"moved": {"k.cl": SOURCE.replace("\n", "\r\n"), "k.launch.toml": "timeout = 99\n" + LAUNCH}}


@pytest.fixture(scope="module")
def replayed(drivers, tmp_path_factory):
    desk, board = write(tmp_path_factory.mktemp("desk"), FILES), tmp_path_factory.mktemp("board")
    verified(desk, reference="record", level=1)
    for name, changes in (STALE | FRESH).items():
        write(shutil.copytree(desk, board / name), changes)
        for path in (board / name).glob("k.*"):
            path.rename(path.with_name(name + path.name[1:]))
    for path in case("straight/gemm_tile").path.parent.glob("gemm_tile.*"):
        shutil.copy(path, board)
    write(board, {"unrecorded.cl": SHUFFLE})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtimes, "intel", not_installed)
        patch.setattr(runtimes, "oclgrind", not_installed)
        return {name.split()[0]: result for name, result in verified(board).items()}


@pytest.mark.parametrize("name", [*FRESH, "gemm_tile"])
def test_recorded_results_give_level_2(replayed, name):
    result = replayed[name]
    assert (verdict(result), result.reference) == (("passed", 2), "recorded on Intel's CPU runtime")
    assert "no Oclgrind" in result.reason


@pytest.mark.parametrize("name", STALE)
def test_stale_results_are_refused(replayed, name):
    assert verdict(replayed[name]) == ("error", 1, "CP410")


def test_with_nothing_to_compare_with_it_stays_at_level_1(replayed):
    assert verdict(replayed["unrecorded"]) == ("passed", 1)
    assert "no reference" in replayed["unrecorded"].reason


def test_nothing_is_recorded_without_a_reference(tmp_path, monkeypatch):
    monkeypatch.setattr(runtimes, "intel", not_installed)
    assert verdict(verified(write(tmp_path, FILES), reference="record")["k"]) == ("error", 0, "CP410")
    assert not list(tmp_path.glob("*.npz"))
