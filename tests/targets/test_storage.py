from dataclasses import fields, replace

import pytest

from clport.base.errors import OptionError
from clport.target_lookup import find_profile
from clport.targets import choice, lookup, storage
from clport.targets.profile import Profile

from .pastes import WREN

HEAD = 'version = 1\nname = "x"\n'


def test_every_fact_survives():
    full = replace(WREN, missing=frozenset("a"), wrong=frozenset("b"), faults=frozenset("c"))
    full = replace(full, compute_capability=(6, 0))
    assert all(getattr(full, each.name) != getattr(Profile(""), each.name) for each in fields(Profile))
    assert storage.loads(storage.dumps(full)) == full


def test_unknown_is_left_out_and_differs_from_none_listed():
    assert storage.dumps(Profile("x")) == HEAD
    assert storage.loads(storage.dumps(Profile("x", extensions=frozenset()))).has("cl_khr_fp16") is False


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('version = 2\nname = "x"\nnew = 1', "version 1, not 2"),
        ('name = "x"', "`version` is missing; it must be 1"),
        ("version = 1", "`name`"),
        (HEAD + "colour = 1", "unknown key `colour`"),
        (HEAD + "[images]\ndepth = 1", r"\[images\]: unknown key `depth`"),
        (HEAD + "language = 2.0", "`language` must be"),
        (HEAD + "sub-group-widths = [0]", "`sub-group-widths` must be"),
        (HEAD + "= 1", "not TOML"),
    ],
)
def test_a_wrong_profile_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "board.toml").write_text(text)
    with pytest.raises(OptionError, match=f"board.toml: .*{cause}"):
        find_profile(str(path))


def test_the_built_in_profiles():
    found = {name: find_profile(name) for name in lookup.built_in_names()}
    assert all(choice.label(profile) == name for name, profile in found.items())
    assert {name: choice.lowering(profile) for name, profile in found.items()} == {
        **dict.fromkeys(["mali-g52", "mali-g610", "adreno-650", "amd-gcn"], "khr"),
        **dict.fromkeys(["mali-t860", "apple", "powervr-ge8320", "pocl"], "local"),
    }
    assert find_profile("khr") is None
