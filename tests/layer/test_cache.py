"""Ports on the disk."""

import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from clport.layer import porting
from clport.layer.cache import Cache
from clport.layer.compile_server import CompileServer
from layer.running import kernel, numbers, succeed

SOURCE = kernel("sub_group_reduce_add(VALUE)", "#include <value.h>").encode()


@pytest.fixture
def build(session, tmp_path, monkeypatch):
    """Returns a function that gives a port's text, and whether it had to be made."""
    monkeypatch.chdir(tmp_path)
    for folder in ("first", "second", "elsewhere/second"):
        Path(folder).mkdir(parents=True)
    Path("second/value.h").write_text("#define VALUE 111")

    def build(options=b"", folder=tmp_path, session=session):
        with mock.patch.object(porting, "port", wraps=porting.port) as port:
            request = [b"build", bytes(folder), b"-I first -I second " + options, SOURCE]
            return CompileServer(session).answer(request)[2].decode(), port.called

    return build


def test_whatever_changes_a_port_misses(build, session, tmp_path):
    text, _ = build()
    assert "VALUE 111" in text
    assert build() == (text, False)
    assert build(b"-DOTHER")[1]
    assert build(session=session._replace(fingerprint="other"))[1]
    (tmp_path / "elsewhere/second/value.h").write_text("#define VALUE 222")
    assert "VALUE 222" in build(folder=tmp_path / "elsewhere")[0]
    assert "VALUE 111" in build()[0]
    (tmp_path / "first/value.h").write_text("#define VALUE 333")
    assert "VALUE 333" in build()[0]


def test_a_hit_does_not_load_the_transpiler(build, session, tmp_path):
    build()
    code = f"""if True:
        import sys
        from clport.layer.compile_server import CompileServer, Session
        request = [b"build", {bytes(tmp_path)!r}, b"-I first -I second ", {SOURCE!r}]
        print(CompileServer({session!r}).answer(request)[0].decode())
        print(*sys.modules)"""
    verdict, *modules = succeed([sys.executable, "-c", code], None).stdout.split()
    assert verdict == "ported"
    assert not {"clport.compiler.pipeline", "clport.options", "jinja2", "numpy"} & set(modules)


def test_a_damaged_entry_is_made_again(build, session):
    text, _ = build()
    (entry,) = Path(session.cache).iterdir()
    whole = entry.read_bytes()
    for damaged in b"", whole[:-1], whole.replace(b"111", b"112"), bytes(len(whole)):
        entry.write_bytes(damaged)
        assert build() == (text, True)
    assert build() == (text, False)


@pytest.mark.parametrize("folder", [None, "missing"])
def test_no_cache_is_needed(build, session, folder):
    assert "VALUE 111" in build(session=session._replace(cache=folder))[0]


def test_the_least_recently_used_and_abandoned_drafts_go(tmp_path):
    cache = Cache(str(tmp_path), limit=2500)
    for key in ("used", "unused"):
        cache.put(key, [bytes(1000)])
    (tmp_path / "killed.draft").write_bytes(b"half")
    for age, name in enumerate(["used", "unused", "killed.draft"]):
        os.utime(tmp_path / name, (age, age))
    (tmp_path / "busy.draft").write_bytes(bytes(5000))
    assert cache.get("used")
    cache.put("new", [bytes(1000)])
    assert sorted(os.listdir(tmp_path)) == ["busy.draft", "new", "used"]


def test_readers_see_whole_entries_among_writers(tmp_path):
    def churn(number):
        cache = Cache(str(tmp_path))
        for _ in range(30):
            cache.put("key", [bytes([number]) * 50_000])
            (found,) = cache.get("key")
            assert found == found[:1] * 50_000

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, range(4)))
    assert os.listdir(tmp_path) == ["key"]


def test_runs_at_the_same_time_share_it_and_it_is_private(host, inside, tmp_path):
    (tmp_path / "a.cl").write_text(kernel("sub_group_reduce_add(11)"))
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(host, "build", "a.cl", "") for _ in range(2)]
    assert [numbers(each.result(), "words") for each in runs] == [[[88] * 16]] * 2
    root = Path(inside["CLPORT_CACHE_DIR"])
    assert {stat.S_IMODE((root / name).stat().st_mode) for name in ("ports", "layer")} == {0o700}
    assert {stat.S_IMODE(each.stat().st_mode) for each in (root / "ports").iterdir()} == {0o600}


def test_an_entry_that_others_can_write_is_made_again(build, session):
    text, _ = build()
    (entry,) = Path(session.cache).iterdir()
    entry.chmod(0o666)
    assert build() == (text, True)
    assert build() == (text, False)
