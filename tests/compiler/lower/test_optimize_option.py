"""`--no-optimize` and the `optimize` setting."""

import pytest

from clport.portfile import stamp
from compiler.lower.programs import Piece
from compiler.lower.staging.samples import UNROLLED
from support.command import clport


@pytest.mark.parametrize(
    ("flags", "settings", "is_plain"),
    [
        ([], "", False),
        ([], "optimize = true", False),
        (["--no-optimize"], "", True),
        ([], "optimize = false", True),
        (["--no-optimize"], "optimize = true", True),
    ],
)
def test_the_flag_and_the_setting(flags, settings, is_plain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cl").write_text(Piece(UNROLLED).source())
    (tmp_path / "clport.toml").write_text(settings)
    done = clport("rewrite", "k.cl", "--target", "nvidia", *flags)
    assert done.status == 0, done.stderr
    kernel = done.stdout.decode().rpartition("__kernel")[2]
    assert ("plain" in stamp.find(done.stdout.decode()).facts) == is_plain
    assert ("CLPORT_PUBLISHES" not in kernel) == ("CLPORT_IN_STEP" not in kernel) == is_plain
