"""Spells and finds the `#line` directives that send a driver's messages to the original."""

import re

from clport.base.source import NEWLINE
from clport.portfile.comments import WIDTH
from clport.syntax.line_control import Place

DIRECTIVE = re.compile(
    rf'(?<![^\r\n\ufeff])[ \t]*#[ \t]*line +\d+ +("[^\r\n]*")[ \t]*// clport[ \t]*(?:{NEWLINE.pattern})'
)
_ANY_DIRECTIVE = re.compile(r'(?<![^\r\n])[ \t]*#[ \t]*line[ \t]+\w+(?:[ \t]+"[^"\r\n]*")?')
_LONGEST_NAME = WIDTH - len('#line 1234567 "" // clport')
_PLAIN = re.compile(r'[^"\\)?*]')
"""The others could end the literal, a C++ raw string or a comment, or start a trigraph."""


def directive(place: Place) -> str:
    return f"#line {place.line} {place.file} // clport\n"


def literal(name: str) -> str:
    """Returns a file's name as a string literal in ASCII. One that is too long for a line loses its start."""
    pieces = [_escaped(each) for each in name]
    if sum(map(len, pieces)) > _LONGEST_NAME:
        while sum(map(len, pieces)) > _LONGEST_NAME - len("..."):
            del pieces[0]
        pieces.insert(0, "...")
    return f'"{"".join(pieces)}"'


def _escaped(character: str) -> str:
    if " " <= character <= "~" and _PLAIN.match(character):
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))


def names_in(port: str) -> set[str]:
    """Returns the literals by which a port's directives name files."""
    return set(DIRECTIVE.findall(port))


def removed(port: str) -> str:
    return DIRECTIVE.sub("", port) if "// clport" in port else port


def blanked(code: str) -> str:
    """Returns the code with blank lines for every `#line`, so that a driver counts lines as they stand."""
    return _ANY_DIRECTIVE.sub("", code)
