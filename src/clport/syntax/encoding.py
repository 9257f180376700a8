"""Bytes to text and back, so that every byte that is not edited survives."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from clport.syntax import limits

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class UnreadableError(Exception):
    """The bytes are not source text."""


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def errors(self) -> str:
        """The handler under which text that is not valid Unicode comes back unchanged."""
        return "surrogateescape" if self.codec == "utf-8" else "surrogatepass"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def decode(data: bytes) -> tuple[str, Encoding]:
    """Legacy encodings need no guess: a compiler reads bytes, and those outside UTF-8 pass through."""
    if len(data) > limits.FILE_BYTES:
        raise UnreadableError(f"it is larger than {limits.FILE_BYTES >> 20} MiB")
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = Encoding(_MARKS.get(mark, "utf-8"), mark)
    try:
        text = data[len(mark) :].decode(encoding.codec, encoding.errors)
    except UnicodeDecodeError as error:
        raise UnreadableError(f"it is not valid {encoding.codec}: {error.reason}") from error
    if "\0" in text.rstrip("\0"):
        raise UnreadableError("it has NUL bytes: a binary file, or UTF-16 with no byte order mark")
    return text, encoding


def read(path: Path) -> tuple[str, Encoding]:
    try:
        with path.open("rb") as stream:
            return decode(stream.read(limits.FILE_BYTES + 1))
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
