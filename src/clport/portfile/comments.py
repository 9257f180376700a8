"""Wraps the comments that clport writes in a port."""

from collections.abc import Iterable

WIDTH = 120
"""The most columns in a line that clport adds."""
BREAK = r"(?:\r\n|\r|\n)[ \t]*//"
GAP = rf"(?:[ \t]*{BREAK}[ \t]*| )"
"""What parts two words of a comment that may be wrapped."""


def wrapped(words: Iterable[str]) -> str:
    """Returns a `//` comment in as few lines as fit. The first of the words opens it."""
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1]) + len(word) < WIDTH:
            lines[-1] += " " + word
        else:
            lines.append("// " * bool(lines) + word)
    return "\n".join(lines)
