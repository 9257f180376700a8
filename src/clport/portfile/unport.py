"""Turns a port back into its original, and keeps the edits that were made to the port."""

import re
from collections.abc import Iterator

from clport.base.source import SourceError
from clport.catalog import marks, space_marks
from clport.catalog.marks import PortMark, Spacing
from clport.portfile import duties, line_directives, stamp
from clport.portfile.raw_strings import unwrap
from clport.portfile.sides import MID_LINE, PARTING, Resolved, ending_like, resolve
from clport.syntax.lines import Line
from clport.syntax.tokens import BLOCK_COMMENT, OPEN_CHARACTER, OPEN_STRING

_START = r"(?<![^\r\n])[ \t]*"
_NEWLINE = r"(?:\r\n|\r|\n)"
_END = rf"[ \t]*(?:{_NEWLINE}|\Z)"
_OPAQUE = rf"""{BLOCK_COMMENT}|//[^\r\n]*|{OPEN_STRING}"|{OPEN_CHARACTER}'"""

_LINES = (
    rf"{duties.LINE}{_END}",
    rf"#else{_END}#if !CLPORT_NATIVE{_END}#error \"clport:[^\r\n]*{_END}#endif{_END}(?=[ \t]*#[ \t]*endif)",
    rf"#(?:define|undef) CLPORT_(?:IN|HEADER|WITH)_\w+{_END}",
    rf"#ifdef (\w+){_END}CLPORT_CONSTANT\(\1\){_END}#endif{_END}",
    rf"(?:CLPORT_CONSTANT\(\w+\) ?)+{_END}",
)
_LINE_NUMBER = rf"{_NEWLINE}#line \d+ // clport{_NEWLINE}"
_BROKEN_HEAD = rf"(?<![^\r\n])[^\r\n#/]*\)(?: CLPORT_INLINED)? (?={_NEWLINE}#if CLPORT_NATIVE{_NEWLINE}\{{)"
"""A function's head whose brace went below an `#if`, in a stored port that does not mark the break."""
_BROKEN_ABOVE = rf"({_NEWLINE})#if CLPORT_NATIVE{MID_LINE}"
_BROKEN_BELOW = rf"#endif{MID_LINE}({_NEWLINE})"
_STOP = r'\s*#error "clport:[^\r\n]*\s*'
_JOIN, _JOINED = "\ue002", "\ue003"
"""The placeholders that stand before and after a line end that clport added."""
_BREAK = f"{_JOIN}{_NEWLINE}|{_NEWLINE}{_JOINED}"
_DIRECTIVE = re.compile(r"[ \t]*#")
_ENDS_IN_MARK = re.compile(rf"\bCLPORT_\w+{_JOINED}?\Z")
_CONDITION = r"(!?)(?:defined\()?CLPORT_(NATIVE|PORTED|VERSION_|HEADER_|IN_)"
_MARK = rf"{_OPAQUE}|\b(?P<name>(?:CLPORT|clport)_\w+)|(?P<parenthesis>[()])"

_SPACE_AFTER = {
    Spacing.BLANK_AFTER: re.compile(" ?"),
    Spacing.LINE_AFTER: re.compile(rf"(?:{_NEWLINE}| )?"),
    Spacing.INDENTED_LINE_AFTER: re.compile(rf"(?:{_NEWLINE}[ \t]*| )?"),
}
_MARGIN = re.compile(rf"{_NEWLINE}[ \t]*\Z")
_TRAILING = (
    each.macro for each in marks.MARKS.values() if each.spacing in (Spacing.BLANK_BEFORE, Spacing.LINE_BEFORE)
)
_REST_OF_MARKS = re.compile(rf" ({'|'.join(_TRAILING)})\b|{_END}")
"""What follows the mark that starts a kernel's first line."""


class OneWayError(Exception):
    """The original cannot be restored from this port."""


def unport(text: str) -> str:
    """Returns the original of a port, with its user's edits. Text that is no port comes back as it is."""
    found = stamp.find(text)
    if not found:
        return text
    if found.format not in stamp.FORMATS:
        raise OneWayError(f"it has format {found.format}, which this clport does not know")
    if stamp.ONE_WAY in found.facts:
        raise OneWayError(f"the port for `{found.target}` rewrote its control flow or expanded its macros")
    return original_of(ending_like(text, without_shims(text)))


def restored(file: str) -> str:
    """Returns the original of a whole file, which may keep its source in C++ raw strings."""
    code, wrapper = unwrap(file)
    return wrapper.around(unport(code)) if stamp.find(code) else file


def original_of(body: str) -> str:
    """Returns the original of a port that has neither stamp nor shims."""
    bare = re.sub(_LINE_NUMBER, "", body)
    for pattern in _LINES:
        bare = re.sub(_START + pattern, "", bare)
    bare = ending_like(body, bare)
    bare = re.sub(_BROKEN_HEAD, rf"\g<0>{_JOIN}", bare) if "CLPORT_NATIVE" in bare else bare
    bare = re.sub(_BROKEN_ABOVE, _marked_above, re.sub(_BROKEN_BELOW, _marked_below, bare))
    return _without_marks(re.sub(_BREAK, _joined, _original_sides(bare).text))


def _marked_above(found: re.Match[str]) -> str:
    """A fork may start with another. No placeholder can stand in its directive, so both get a line."""
    text, start = found.string, found.start()
    is_nested = _DIRECTIVE.match(text, max(text.rfind(each, 0, start) for each in "\r\n") + 1)
    return f"{found[1]}{_JOINED}" * bool(is_nested) + _JOIN + found[0]


def _marked_below(found: re.Match[str]) -> str:
    """A fork may also end with another."""
    is_nested = _DIRECTIVE.match(found.string, found.end())
    return found[0] + _JOINED + f"{_JOIN}{found[1]}" * bool(is_nested)


def _joined(found: re.Match[str]) -> str:
    """Returns nothing for a line end that clport added, unless a comment or directive now needs it."""
    text, start = found.string, found.start()
    above = text[max(text.rfind(each, 0, start) for each in "\r\n") + 1 : start]
    is_needed = "//" in above or above.lstrip().startswith("#") or _DIRECTIVE.match(text, found.end())
    if is_needed:
        return found[0].strip(_JOIN + _JOINED)
    return PARTING if _ENDS_IN_MARK.search(above) else ""


def without_shims(text: str) -> str:
    """Returns the text without its stamp, the shims that follow that, and the `#line`s that name files."""
    text = line_directives.removed(text)
    while found := stamp.find(text):
        start = max(text.rfind(each, 0, found.offset) for each in "\r\n") + 1
        end = found.end
        if stamp.HEADER not in found.facts and "#include" not in text[start : found.offset]:
            start, end = found.offset, text.find(stamp.END.strip(), end)
            if end < 0:
                raise OneWayError("the comment that ends its shims is gone")
        rest = re.compile(rf"[^\r\n]*{_END}").match(text, end)
        assert rest
        text = text[:start] + text[rest.end() :]
    return text


def copies(text: str) -> str:
    """Returns a digest of the second copies of code, which `unport` drops, or an empty string for none."""
    dropped = _original_sides(without_shims(text)).dropped
    code = "".join(
        side for opener, side in dropped if "CLPORT_IN_" not in opener.text and not re.fullmatch(_STOP, side)
    )
    return stamp.digest(code) if code.strip() else ""


def holds(body: str, original: str) -> bool:
    """Returns whether `original` comes back byte for byte from a port that has neither stamp nor shims."""
    try:
        return original_of(body) == original
    except OneWayError:
        return False


def has_edited_shims(text: str) -> bool:
    """Returns whether someone edited the shims that a port holds, which `unport` drops."""
    found = stamp.find(text)
    if not found or found.is_intact or stamp.TOP not in found.facts:
        return False
    return stamp.END.strip() in text and stamp.digest(shims_of(text)) != found.facts[stamp.TOP]


def shims_of(text: str) -> str:
    """Returns the shims that a port holds below its stamp, or an empty string."""
    found = stamp.find(text)
    pattern = re.compile(rf"(.*?){re.escape(stamp.END.strip())}", re.DOTALL)
    shims = found and pattern.match(text, found.end)
    return shims[1] if shims else ""


def loses_edits(old: str, new: str) -> bool:
    """Returns whether someone edited a branch of clport's in `old`, and `new` does not have the edit."""
    found = stamp.find(old)
    if not found or found.is_intact:
        return False
    if stamp.COPIES not in found.facts:
        return bool(copies(old)) and not copies(new)  # clport writes no such branch here, so the user did
    return copies(old) not in ("", found.facts[stamp.COPIES], copies(new))


def _original_sides(text: str) -> Resolved:
    try:
        return resolve(text, _holds_for_the_original)
    except SourceError as error:
        raise OneWayError(error.message) from error


def _holds_for_the_original(line: Line) -> bool | None:
    found = re.match(_CONDITION, line.text.strip())
    if not found:
        return None
    return (found[2] == "NATIVE") ^ bool(found[1]) ^ (line.name == "ifndef")


def _without_marks(text: str) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(_cuts(text)):
        if end > done:  # otherwise it goes with the mark that holds it
            pieces += text[done:start], replacement
            done = end
    return "".join(pieces) + text[done:]


def _cuts(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields each range that clport wrote, with what stood there."""
    opened: list[tuple[PortMark | None, int]] = []
    """For each open parenthesis, the mark that it belongs to and where that starts."""
    pending: tuple[PortMark | None, int] = (None, 0)
    for found in re.finditer(_MARK, text):
        start, end = found.span()
        if found["name"]:
            mark = marks.find(found["name"]) or space_marks.find(found["name"])
            if not mark or (mark.parameters is not None and not text.startswith("(", end)):
                raise OneWayError(f"`{found['name']}` stands where clport cannot remove it")
            if mark.parameters is None:
                yield *_with_spacing(text, start, end, mark.spacing), mark.original
            else:
                pending = (mark, start)
        elif found["parenthesis"] == "(":
            opened.append(pending)
            pending = (None, 0)
        elif found["parenthesis"] and opened:
            mark, first = opened.pop()
            if mark and mark.is_wrapper:
                head = _with_spacing(text, first, text.index("(", first) + 1, mark.spacing)
                yield from ((*head, ""), (start, end, ""))
            elif mark:
                yield *_with_spacing(text, first, end, mark.spacing), ""
    if unclosed := next((mark for mark, _ in opened if mark), None):
        raise OneWayError(f"`{unclosed.macro}(` is never closed")


def _with_spacing(text: str, start: int, end: int, spacing: Spacing) -> tuple[int, int]:
    """Returns a mark's range with the white space that was written with it."""
    end += len(PARTING) * text.startswith(PARTING, end)
    if spacing is Spacing.LINE_BEFORE:
        margin = _MARGIN.search(text, max(start - 200, 0), start)
        if margin and _REST_OF_MARKS.match(text, end):
            return margin.start(), end
    if spacing in (Spacing.BLANK_BEFORE, Spacing.LINE_BEFORE):
        return start - (text[start - 1 : start] == " "), end
    following = _SPACE_AFTER[spacing].match(text, end) if spacing in _SPACE_AFTER else None
    return start, following.end() if following else end
