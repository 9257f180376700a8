import codecs

import pytest

from clport.syntax import encoding, limits
from syntax.reading import preprocess, spelled

TEXT = "// 注释\r\nint x;"


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk")),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        "/* \ud800 */int x;".encode("utf-16", "surrogatepass"),
        "/* é\x85 */int x;\0".encode("latin-1"),
    ],
)
def test_bytes_survive(data):
    text, found = encoding.decode(data)
    assert spelled(preprocess(text)) == "int x ;"
    assert found.encode(text) == data


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"\x7fELF\0\1", "binary"), (TEXT.encode("utf-16-le"), "byte order"), (b"\xff\xfea", "not valid")],
)
def test_what_is_not_text_is_refused(data, message):
    with pytest.raises(encoding.UnreadableError, match=message):
        encoding.decode(data)


def test_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.cl").open("wb") as stream:
        stream.truncate(limits.FILE_BYTES * 64)
    with pytest.raises(encoding.UnreadableError, match="larger than"):
        encoding.read(tmp_path / "huge.cl")


def test_folder_is_refused(tmp_path):
    with pytest.raises(encoding.UnreadableError):
        encoding.read(tmp_path)
