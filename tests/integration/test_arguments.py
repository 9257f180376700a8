"""Whatever is passed to the documented API, it works or raises `ValueError`."""

import contextlib
import inspect
from pathlib import Path

import numpy as np
import pytest

import clport
from clport.verify import draft_launches, launch_file, verify

SOURCE = "kernel void k(global int* p, int n) { p[0] = sub_group_broadcast(n, 0); }"
NEVER_RIGHT = [object(), b"x", 1j, [None], {1: 1}, {"n": None}, {"n": [1]}, np.zeros((2, 2)), np.array(1.5)]
SOMETIMES_RIGHT = [None, True, -1, 1.5, "", "x", "\0", "\ud800", Path("x"), (), ["x"], {"n": "x"}, {"n": 1.5}]
SOMETIMES_RIGHT += [(1, 1, 1.0), float("nan"), 1 << 70]


@pytest.mark.parametrize("name", inspect.signature(clport.rewrite).parameters)
def test_rewrite(name):
    for value in NEVER_RIGHT:
        with pytest.raises(ValueError, match=name):
            clport.rewrite(**{"source": SOURCE, name: value})
    for value in SOMETIMES_RIGHT:
        with contextlib.suppress(ValueError):
            assert isinstance(clport.rewrite(**{"source": SOURCE, name: value}), clport.Port)


@pytest.mark.parametrize("function", [verify, draft_launches])
def test_verify(function):
    for name in inspect.signature(function).parameters:
        for value in NEVER_RIGHT:
            with pytest.raises(ValueError, match=name):
                function(**{"paths": [], name: value})


def test_a_folder_is_no_list_of_folders():
    with pytest.raises(ValueError, match="`include_dirs` must be a list"):
        clport.rewrite(SOURCE, include_dirs="lib")


def test_numpys_numbers_and_lists_are_taken():
    plain = clport.rewrite(SOURCE, sub_group_size=8, local_size=(8, 1, 1), defines={"N": 1}, strict=True)
    sizes = {"sub_group_size": np.int32(8), "local_size": np.array([8, 1, 1])}
    assert clport.rewrite(SOURCE, **sizes, defines={"N": True}, strict=np.True_) == plain


@pytest.mark.parametrize("value", NEVER_RIGHT, ids=lambda each: type(each).__name__)
def test_launch_files(value, tmp_path):
    with pytest.raises(ValueError, match="path"):
        launch_file.load(value)
    with pytest.raises(ValueError, match="file"):
        launch_file.dump(value, tmp_path / "k.launch.toml")
