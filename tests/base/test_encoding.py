import codecs

import pytest

from clport.base import encoding, limits
from syntax.reading import preprocess, spelled

TEXT = "// 注释\r\nint x;"


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk")),
        "// 表示\nint x;".encode("shift-jis"),
        codecs.BOM_UTF8 + b"/* \xe9 */int x;",
        codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"),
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


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_other_texts_need_no_mark(codec, mark):
    assert encoding.text_of((mark + TEXT).encode(codec)) == TEXT


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_a_wrong_byte_is_named_with_its_line(mark):
    with pytest.raises(encoding.UnreadableError, match=r"not valid UTF-8: line 2 has the byte 0xe9"):
        encoding.text_of(mark + b"a\n\xe9 b")


def test_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.cl").open("wb") as stream:
        stream.truncate(limits.FILE_BYTES * 64)
    with pytest.raises(encoding.UnreadableError, match="larger than"):
        encoding.read(tmp_path / "huge.cl")


def test_folder_is_refused(tmp_path):
    with pytest.raises(encoding.UnreadableError):
        encoding.read(tmp_path)
