"""Breaks the lines that are too long, where a person would."""

import re
import textwrap
from functools import lru_cache

WIDTH = 120
_STEP = "    "
_SPLICE = " \\"
_PIECE = re.compile(r'"(?:\\.|[^"\\])*"|\'.\'|/\*.*?\*/|//.*|[()\[\]{}]| ')
_OPERATORS = ("?", ":", "||", "&&")
"""A line is broken before these, and the first ones by preference."""
_BODY = re.compile(r"(?P<head>[^{]*\)) \{ (?P<body>.*) \}")


def wrapped(text: str) -> str:
    lines: list[str] = []
    for line in text.splitlines():
        is_directive = line.startswith("#") or bool(lines and lines[-1].endswith("\\"))
        lines += _fitted(line, is_directive) if len(line) > WIDTH else (line,)
    return "".join(f"{line}\n" for line in lines)


@lru_cache(maxsize=4096)
def _fitted(line: str, is_directive: bool) -> tuple[str, ...]:
    margin = line[: len(line) - len(line.lstrip())]
    comment = next((each for each in _PIECE.finditer(line) if each[0].startswith("//")), None)
    if comment and not (margin and is_directive):
        start = f"{margin}// "
        above = textwrap.wrap(comment[0][3:], WIDTH, initial_indent=start, subsequent_indent=start)
        code = line[: comment.start()].rstrip()
        return (*above, *(_fitted(code, is_directive) if code else ()))
    if len(line) <= WIDTH:
        return (line,)
    code, width = line.removesuffix(_SPLICE), WIDTH - len(_SPLICE) * is_directive
    pieces = [code]
    if function := _BODY.fullmatch(code):
        pieces = [f"{function['head']} {{", f"{margin}{_STEP}{function['body']}", f"{margin}}}"]
    *first, last = (each for piece in pieces for each in _broken(piece, width))
    return (*(each + _SPLICE * is_directive for each in first), last + line[len(code) :])


def _broken(line: str, width: int) -> list[str]:
    lines, margin = [], line[: len(line) - len(line.lstrip())] + _STEP
    while len(line) > width and (at := _best_break(line, len(margin), width)):
        lines.append(line[:at])
        line = margin + line[at + 1 :]
    return [*lines, line]


def _best_break(line: str, start: int, width: int) -> int:
    """Returns the blank to break at: the least nested one that leaves a rest which fits, if there is one."""
    choices, depth = [], 0
    for piece in _PIECE.finditer(line):
        depth += (piece[0] in "([") - (piece[0] in ")]")
        at = piece.start()
        if piece[0] == " " and max(start, len("#define ")) < at <= width:
            is_early = at < width // 2 and len(line) - at + start > width
            is_natural = line[at - 1] in ";,{=)" or line.startswith(_OPERATORS, at + 1)
            choices.append((is_early, not is_natural, depth, line[at - 1] != ";", -at))
    return -min(choices)[-1] if choices else 0
