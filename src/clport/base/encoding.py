"""Decodes the user's text files, and encodes them again with every unedited byte kept."""

import json
from dataclasses import dataclass
from pathlib import Path

from clport.base import limits


class UnreadableError(Exception):
    """The file cannot be read as text. The message gives the cause."""


@dataclass(frozen=True)
class Encoding:
    """An encoding is the codec and the byte order mark with which a source is written back."""

    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def errors(self) -> str:
        """The handler under which text that is not valid Unicode comes back unchanged."""
        return "surrogateescape" if self.codec == "utf-8" else "surrogatepass"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def text_of(data: bytes, errors: str = "strict") -> str:
    """Returns the text of UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise UnreadableError(
            f"it is not valid {error.encoding.upper()}: line {line} has the byte"
            f" {error.object[error.start]:#04x} ({error.reason}); save it as UTF-8"
        ) from error


def decode(data: bytes) -> tuple[str, Encoding]:
    """Returns a source's text, and the encoding that gives its bytes back.

    Legacy encodings need no guess: a compiler reads bytes, and those outside UTF-8 pass through.
    """
    _check_size(data)
    form = _encoding_of(data)
    if not form.mark and b"\0" in data.rstrip(b"\0"):
        raise UnreadableError("it has NUL bytes: a binary file, or UTF-16 with no byte order mark")
    text = text_of(data, form.errors)
    if "\0" in text.rstrip("\0"):
        raise UnreadableError("it has NUL bytes, as a binary file does")
    return text, form


def read(path: Path) -> tuple[str, Encoding]:
    """Returns a source file's text, and the encoding that gives its bytes back."""
    return decode(bytes_of(path))


def bytes_of(path: Path) -> bytes:
    """Returns the bytes of a file or a pipe, unless there are too many for a text."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
    _check_size(data)
    return data


def _check_size(data: bytes) -> None:
    if len(data) > limits.FILE_BYTES:
        raise UnreadableError(f"it is larger than {limits.FILE_BYTES >> 20} MiB")


def _encoding_of(data: bytes) -> Encoding:
    """Returns the encoding for writing. Python's own marked codecs would use the machine's byte order."""
    codec: str = json.detect_encoding(data)
    mark = data[: len("".encode(codec))]
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if mark[0] == 0xFF else "-be"
    return Encoding(codec.removesuffix("-sig"), mark)
