"""A quick test of a source's text, for a pointer with no address space or a variable that has to move."""

import re
from functools import lru_cache

from clport.syntax.language import PRIMITIVES, TYPE_NAMES
from clport.syntax.tokens import BLOCK_COMMENT, OPEN_STRING

_OPAQUE = re.compile(rf'{BLOCK_COMMENT}|//[^\r\n]*|{OPEN_STRING}"|\\\r?\n')
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:define[ \t]+\w+(?:\([^()]*\))?(.*)|.*)", re.MULTILINE)
_TELLING = re.compile(r"generic\b|to_(?:global|local|private)\b|get_fence\b")
_SPACE = re.compile(r"\b(?:__)?(?:global|local|constant|private)\b")
_BRACE = re.compile(r"[{}]")
_STAR = re.compile(r"\*[\s*]*(?:(?P<cast>[),]|$)|(?:\w+\s+)*\w+\s*(?:[;,()[]|=(?!=)|$))")
_BACKWARDS = re.compile(r"(?P<inner>[\s(]*)(?:\)[^()]*\(\s*)?(?P<words>[\w\s]*)(?P<start>.?)")
"""What stands before a `*`, in the reversed text."""
_COMMA_STAR = re.compile(r",\s*\*")
_LATER_DECLARATOR = re.compile(r"(?:^|[;{}(])\s*((?:\w+[\s*]+)+)\w+(?:[^;(){}]|\([^;()]*\))*,\s*\*")
_ARRAY_PARAMETER = re.compile(r"[(,]\s*((?:\w+\s+)+)\w*\s*\[")
_STATIC = re.compile(r"static(?<!\wstatic)\b[\w\s*]*[=;,[]")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
_NO_VARIABLE = re.compile(
    r"\btypedef\b[^[]*$|\bsampler_t\b|^[^*=]*\b(?:__)?constant\b[^*=]*(?:=|$)|^[\w\s]*\{\}\s*$"
)
_FUNCTION = re.compile(r"(?<![^;=}])[^;=]*?\)\s*\{\}")
_PROTOTYPE = re.compile(r"\s*\w+[\s*]+[\w\s*]*\w\s*\([^=]*\)\s*$")
_TYPES = PRIMITIVES | TYPE_NAMES


class _Hint:
    def search(self, text: str, /) -> bool:
        return _may_need_spaces(text)


HINT = _Hint()


@lru_cache(maxsize=32)
def _may_need_spaces(text: str) -> bool:
    """The sources of a tree share their headers, so the answers are kept."""
    code = _OPAQUE.sub(" ", text)
    if _TELLING.search(code):
        return True
    macros = list(filter(None, _DIRECTIVE.findall(code)))
    code = _DIRECTIVE.sub("", code)
    top = _top_level(code)
    if top is None or _has_variable(top) or len(_STATIC.findall(code)) > len(_STATIC.findall(top)):
        return True
    if any(_STATIC.search(each) or each.strip() == "static" for each in macros):
        return True
    heads = [top, *(each for each in macros if re.search(r"\)\s*\{", each) or "(" not in each)]
    if any(not _SPACE.search(words) for each in heads for words in _ARRAY_PARAMETER.findall(each)):
        return True
    bodies = ";".join([code, *macros])
    later = (
        _LATER_DECLARATOR.findall(each)
        for each in bodies.split(";")
        if "*" in each and _COMMA_STAR.search(each)
    )
    if any(_is_type(words) and not _SPACE.search(words) for each in later for words in each):
        return True
    return _has_open_star(bodies, is_head=False) or _has_open_star(";".join(heads), is_head=True)


def _top_level(code: str) -> str | None:
    """Returns the code with nothing in its braces, or None if `#if` has left them unbalanced."""
    depth, done, kept = 0, 0, []
    for brace in _BRACE.finditer(code):
        if brace[0] == "{" and not depth:
            kept.append(code[done : brace.end()])
        depth, done = depth + (1 if brace[0] == "{" else -1), brace.start()
        if depth < 0:
            return None
    return None if depth else "".join(kept) + code[done:]


def _has_variable(top: str) -> bool:
    """A typedef of an array counts too, as a parameter of its type is a pointer."""
    statements = _FUNCTION.sub("", _ATTRIBUTE.sub(" ", top)).split(";")
    return any(e.strip() and not _NO_VARIABLE.search(e) and not _PROTOTYPE.match(e) for e in statements)


def _has_open_star(code: str, *, is_head: bool) -> bool:
    for star in _STAR.finditer(code):
        found = _BACKWARDS.match(code[max(star.start() - 120, 0) : star.start()][::-1])
        assert found
        words = found["words"][::-1]
        if (_SPACE.search(words) and star[0].count("*") == 1) or not words.strip():
            continue
        if _is_type(words) or ("(" not in found["inner"] and (is_head or star["cast"])):
            return True
        if "(" not in found["inner"] and found["start"] in ";{}" and "return" not in words:
            return True
    return False


def _is_type(words: str) -> bool:
    names = words.replace("*", " ").split()
    return not _TYPES.isdisjoint(names) or "const" in names or "struct" in names or "typeof" in words
