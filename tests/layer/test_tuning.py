"""A host cannot tell that its recurring launches are tuned. PoCL stands in for a device with warps."""

import os
import sys
from pathlib import Path

import pytest

from clport.layer.cache import Cache, digest
from layer.running import environment_under, numbers, succeed

HOST = sys.executable, Path(__file__).with_name("apps") / "recurring.py"


@pytest.fixture
def own_cache(outside, tmp_path):
    (folder := tmp_path / "cache").mkdir()
    for each in Path(outside["CLPORT_CACHE_DIR"]).iterdir():
        if each.name != "ports":
            (folder / each.name).symlink_to(each.resolve())
    return {**outside, "CLPORT_CACHE_DIR": str(folder)}


def proposals(cache, folder):
    """Yields the key and the candidates' fields of each launch that was tuned."""
    for key in os.listdir(folder):
        if (fields := cache.get(key))[:1] == [key.encode()]:
            yield key, fields[1:]


def test_trials_are_right_and_the_stored_choice_is_what_runs(own_cache, warps):
    inside = environment_under(warps, own_cache)
    done = succeed(HOST, inside)
    assert numbers(done, "wrong") == [[0]]
    assert (numbers(done, "properties"), numbers(done, "unprofiled")) == ([[0]], [[7]])

    folder = os.path.join(inside["CLPORT_CACHE_DIR"], "ports")
    cache = Cache(folder)
    found = dict(proposals(cache, folder))
    texts = [text for fields in found.values() for text in fields[2::4]]
    assert b"" in texts, "the copy gets a larger work-group"
    assert any(b"sum__tuned3" in each and b"n = 64;" in each for each in texts)
    assert any(cache.get(digest([b"chosen", key.encode()])) for key in found)

    for key, fields in found.items():
        spoiled = [each.replace(b"+ 77", b"+ 78") for each in fields[:4]]
        cache.put(digest([b"chosen", key.encode()]), [key.encode(), *spoiled])
    assert numbers(succeed(HOST, inside), "wrong")[0][0] > 50


def test_nothing_is_tuned_without_optimisation(own_cache, warps):
    inside = environment_under([*warps, "--no-optimize"], own_cache)
    assert "CLPORT_LAYER_TUNES" not in inside
    assert "CLPORT_LAYER_TUNES" in environment_under(warps, own_cache)
