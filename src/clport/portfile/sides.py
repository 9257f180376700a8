"""Resolves the `#if` groups that clport wrote to one branch, and leaves all other text as it is."""

from collections.abc import Callable
from typing import NamedTuple

from clport.base.source import NEWLINE, File
from clport.syntax.lines import OPENERS, Line, split_lines

MID_LINE = " // mid-line"
"""The comment after a directive of clport's that breaks a line, so that the line can be joined again."""
PARTING = "/*clport*/"
"""What parts a mark from a word that would touch it. A blank could be the source's own."""


class Resolved(NamedTuple):
    text: str
    dropped: list[tuple[Line, str]]
    """Each branch that was not taken, with its group's first line."""
    cuts: list[tuple[int, int]]
    """The ranges that were taken out."""


def resolve(text: str, holds: Callable[[Line], bool | None]) -> Resolved:
    """Returns the text with each `#if` group replaced by the branch that `holds` chooses.

    `holds` is given each `#if` and `#elif`. If it returns None for an `#if`, the whole group stays.
    """
    lines = split_lines(File("", text, 0))
    cuts: list[tuple[int, int]] = []
    dropped: list[tuple[Line, str]] = []
    dead: set[int] = set()
    for index, opener in enumerate(lines):
        if opener.name not in OPENERS or index in dead or holds(opener) is None:
            continue
        is_taken = False
        while (line := lines[index]).name != "endif":
            following = lines[line.next_branch]
            if not is_taken and (line.name == "else" or holds(line)):
                is_taken = True
                cuts.append((line.start, _past(text, line)))
            else:
                cuts.append((line.start, following.start))
                dropped.append((opener, text[line.end : following.start]))
                dead.update(range(index, line.next_branch))
            index = line.next_branch
        cuts.append((line.start, _past(text, line)))
    kept, done = [], 0
    for start, end in sorted(cuts):
        kept.append(text[done:start])
        done = end
    return Resolved(ending_like(text, "".join(kept) + text[done:]), dropped, cuts)


def ending_like(model: str, text: str) -> str:
    """Returns `text`, less its last line end if `model` has none."""
    return text if model.endswith(("\n", "\r")) else text.removesuffix("\n").removesuffix("\r")


def _past(text: str, line: Line) -> int:
    newline = NEWLINE.match(text, line.end)
    return newline.end() if newline else line.end
