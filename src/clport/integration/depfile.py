"""Writes a depfile: a rule in the subset of make's syntax that ninja and CMake read too."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from clport.base.errors import OptionError

_UNSPELLABLE = re.compile(r"[\n\r\t;|]|\\\Z")
_SEPARATOR = re.compile(r"(\\*)([ #]|:(?!/))")
"""With the backslashes before it, which must be doubled. A colon before a slash is a drive's."""
_EQUALS = "$(strip =)"
"""No backslash hides `=` from make, but a function call does."""


def render(targets: Sequence[str], prerequisites: Sequence[Path], phonies: Sequence[Path] = ()) -> bytes:
    """Returns the rule. `targets` are written as they are.

    Each of `phonies` gets an empty rule, so that make goes on when one is deleted.
    """
    first, *others = [each.as_posix() for each in prerequisites] or [""]
    # In the first word after the colon, make would take `=` for an assignment.
    words = [_escaped(first).replace("=", _EQUALS), *map(_escaped, others)]
    rules = [f"{' '.join(targets)}: " + " \\\n  ".join(words)]
    rules += (f"{target(each.as_posix())}:" for each in phonies)
    return os.fsencode("\n\n".join(rules) + "\n")


def target(name: str) -> str:
    """Returns a name as the target of a rule, where `%` would make a pattern and `=` an assignment."""
    return _escaped(name).replace("%", r"\%").replace("=", _EQUALS)


def _escaped(name: str) -> str:
    if found := _UNSPELLABLE.search(name):
        raise OptionError(f"a depfile cannot name {name}, since make would misread its {found[0]!r}")
    return _SEPARATOR.sub(r"\1\1\\\2", name).replace("$", "$$")
