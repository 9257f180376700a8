"""Recognises the header that holds the shims of many ports."""

from pathlib import Path

from clport.base import encoding

TITLE = "// Shims that clport's ports share"


def is_shim_header(text: str) -> bool:
    return text.startswith(TITLE) or f"\n{TITLE} (format" in text


def is_at(path: Path) -> bool:
    """Returns whether the file is there, and is a shim header."""
    try:
        return is_shim_header(encoding.read(path)[0])
    except encoding.UnreadableError:
        return False
