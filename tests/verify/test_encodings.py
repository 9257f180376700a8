"""Launch files as editors save them."""

import pytest

from clport.verify import launch_file
from clport.verify.launches import LaunchError

from .samples import launches

TEXT = launches("k", top="# café")


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-32"])
def test_any_form_of_unicode(tmp_path, codec):
    (tmp_path / "plain.toml").write_bytes(TEXT.encode())
    (tmp_path / "other.toml").write_bytes(TEXT.encode(codec))
    assert launch_file.load(tmp_path / "other.toml") == launch_file.load(tmp_path / "plain.toml")


def test_a_legacy_encoding_names_the_line(tmp_path):
    (tmp_path / "k.toml").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(LaunchError, match=r"k\.toml: it is not valid UTF-8: line 2 has the byte 0xe9"):
        launch_file.load(tmp_path / "k.toml")
