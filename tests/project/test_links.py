"""A file with several names builds under each of them, and no write lands on the wrong file."""

from pathlib import Path

import pytest

from support.command import clport

from .samples import HELPER, kernel, results, snapshot, sums, write
from .test_headers import CALLER, port


def link(name, target):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).symlink_to(target)


@pytest.mark.parametrize(
    ("name", "target"), [("out/b.cl", "a.cl"), ("out/b.cl", "../notes.txt"), ("out/deep", ".")]
)
def test_a_link_in_the_mirror_overwrites_nothing(name, target):
    write({"k/a.cl": kernel(), "k/b.cl": kernel(size=4), "k/deep/a.cl": kernel(size=16)})
    write({"out/a.cl": "old", "notes.txt": "kept"})
    link(name, target)
    before = snapshot()
    status, _, stderr = clport("rewrite", "k", "-o", "out")
    assert (status, "delete the link" in stderr, snapshot()) == (2, True, before)


def test_a_mirror_may_have_the_sources_own_link(oclgrind):
    write({"k/a.cl": kernel(), "out/a.cl": kernel()})
    link("k/b.cl", "a.cl")
    link("out/b.cl", "a.cl")
    assert clport("rewrite", "k", "-o", "out").status == 0
    assert results(oclgrind, "out/b.cl") == sums()


def test_a_kernel_with_other_headers_beside_its_link_is_refused():
    write({"one/a.cl": CALLER, "one/h.clh": HELPER, "two/h.clh": HELPER.replace("add", "max")})
    link("two/a.cl", "../one/a.cl")
    assert "is also two/a.cl, where it includes other headers" in port(".", status=1)
    assert Path("one/a.cl").read_text() == CALLER


def test_a_kernel_that_is_linked_from_another_folder_keeps_its_shims(oclgrind):
    write({"one/a.cl": kernel()})
    link("two/deep/a.cl", "../../one/a.cl")
    port(".", "--shim-header", "s.h")
    assert results(oclgrind, "one/a.cl") == results(oclgrind, "two/deep/a.cl") == sums()


def test_an_edit_behind_a_linked_header_is_noticed():
    for folder in ("one", "two"):
        write({f"{folder}/a.cl": CALLER, f"{folder}/own.h": HELPER})
    write({"one/h.clh": '#include "own.h"\n'})
    link("two/h.clh", "../one/h.clh")
    port()
    assert clport("check", ".").status == 0
    write({"two/own.h": Path("two/own.h").read_text() + HELPER.replace("sum", "total")})
    assert clport("check", ".").status == 1
