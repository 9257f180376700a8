"""Unwraps and rewraps sources that are kept as C++ raw strings, `R"( ... )"`, for a host to `#include`.

The C++ around and between the strings is disguised as comments, so every line keeps its number.
"""

import re
from typing import NamedTuple

from clport.syntax.tokens import BLOCK_COMMENT, OPEN_STRING

_COMMENT = rf"{BLOCK_COMMENT}|//[^\r\n]*"
_OPENER = re.compile(
    rf"""{_COMMENT}|\b(?:u8)?R"(?P<tag>[^\s()\\"]{{0,16}})\(|{OPEN_STRING}"|(?P<kernel>kernel\s+void\b)"""
)
_BETWEEN = re.compile(rf"(?:{BLOCK_COMMENT}|//[^\r\n]*(?![^\r\n])|[\s,])*")
_MARK, _STAR = "\ue000", "\ue001"
JOINT = f"/*{_MARK}"
"""What starts each line of the C++ between two strings, once it is disguised."""
_DISGUISED = re.compile(rf"/\*{_MARK}([^*]*)\*/")


class Wrapper(NamedTuple):
    before: str = ""
    after: str = ""
    tags: tuple[str, ...] = ()
    fault: str = ""
    """Why the strings are not one source."""

    @property
    def padding(self) -> str:
        return "".join(f"//{newline}" for newline in re.findall(r"\r\n|\r|\n", self.before))

    def around(self, code: str) -> str:
        if not self.tags:
            return code
        pieces = _DISGUISED.split(code.removeprefix(self.padding))
        for tag in self.tags[:1]:  # new text must not close the string
            pieces[0] = pieces[0].replace(f'){tag}"', f')){tag}" R"{tag}("')
        pieces[1::2] = (each.replace(_STAR, "*") for each in pieces[1::2])
        return self.before + "".join(pieces) + self.after


def unwrap(text: str) -> tuple[str, Wrapper]:
    """Returns the OpenCL C in `text`, and the wrapper that puts it back."""
    opener = _next_opener(text, 0) if 'R"' in text else None
    if not opener:
        return text, Wrapper()
    before, pieces, tags, fault = text[: opener.end()], [], [], ""
    while True:
        tags.append(opener["tag"])
        closer = f'){opener["tag"]}"'
        end = text.find(closer, opener.end())
        if end < 0:
            end, fault = len(text), "a raw string is never closed"
        pieces.append(text[opener.end() : end])
        if not (opener := _next_opener(text, end + len(closer))):
            break
        if not _BETWEEN.fullmatch(text, end + len(closer), opener.start()):
            fault = "there is C++ between the raw strings, so they may be several programs"
        pieces.append(re.sub(r"[^\r\n]+", _disguised, text[end : opener.end()]))
    wrapper = Wrapper(before, text[end:], tuple(tags), fault)
    return wrapper.padding + "".join(pieces), wrapper


def _next_opener(text: str, start: int) -> re.Match[str] | None:
    """Returns the next raw string's opening, or None if a kernel comes first and the file is OpenCL C."""
    found = next((each for each in _OPENER.finditer(text, start) if each.lastgroup), None)
    return found if found and found.lastgroup == "tag" else None


def _disguised(line: re.Match[str]) -> str:
    return f"{JOINT}{line[0].replace('*', _STAR)}*/"
