"""Turns a port back into its original, with whatever was edited since."""

import re

from clport.base.source import SourceError
from clport.portfile import duties, stamp
from clport.portfile.raw_strings import unwrap
from clport.portfile.sides import MID_LINE, Resolved, ending_like, resolve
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
_BROKEN_ABOVE = rf"{_NEWLINE}#if CLPORT_NATIVE{MID_LINE}"
_BROKEN_BELOW = rf"#endif{MID_LINE}{_NEWLINE}"
_STOP = r'\s*#error "clport:[^\r\n]*\s*'
_JOIN, _JOINED = "\ue002", "\ue003"
"""Stand before and after a line end that clport added."""
_BREAK = f"{_JOIN}{_NEWLINE}|{_NEWLINE}{_JOINED}"
_DIRECTIVE = re.compile(r"[ \t]*#")
_CONDITION = r"(!?)(?:defined\()?CLPORT_(NATIVE|PORTED|VERSION_|HEADER_|IN_)"
_MARK = rf"{_OPAQUE}|\b(?P<name>(?:CLPORT|clport)_\w+)|(?P<parenthesis>[()])"

_SYNCS = ("SYNC", "GLOBAL_SYNC", "MEET")
_FORMS = ("", "_ARRAY", "_MATRIX", "_GATHER")
_PREFIXES = ("STATIC", "KERNEL", "PARAM", "ARG", "ALIGNED", "JOIN", "JOIN_THEN")
_WORDS = {**dict.fromkeys((*_PREFIXES, "NEW_PARAM", "SOLE_ARG", "SOLE_TRUE_SIZE", *_SYNCS), "")}
_WORDS |= dict.fromkeys(("SOLE_PARAM", "TRUE_SIZE_FOR_VOID"), "void")
_WORDS |= {f"S{letter.upper()}": f"s{letter}" for letter in "ghijklmnopqrstuv"}
_SUFFIXES: tuple[str, ...] = ("IN_STEP", "IN_TURNS", "JOINED")
_SUFFIXES += ("INLINED", "IMAGE_VIEW", "MAY_NARROW", "TRUE_SIZE", "IDLE_PADDING", "SKIP_PADDING")
_SYNC_WRAPPERS = ("SYNCED", "SYNC_THEN", "GLOBAL_SYNCED", "GLOBAL_SYNC_THEN")
_WRAPPERS: tuple[str, ...] = (
    "F",
    "TOGETHER",
    "M",
    "MOVED",
    "INNER",
    "FIRST_LANE",
    "FIRST_LIVE_LANE",
    "SCOPED",
    "XY",
    "XYZ",
    *_SYNC_WRAPPERS,
)
_WRAPPERS += ("GIVEN", "WAS", "VIEW", "ON_BUFFER", "TO_EDGE", "WITH_BORDER", "WHOLE")
_WRAPPERS += ("READ", "ON_BOARD", *(f"PUBLISHED{form}" for form in _FORMS))
_STORES: tuple[str, ...] = tuple(f"PUBLISH{form}" for form in _FORMS)
_STORES += ("GATHERS",)
_CALLS = (
    "SUB_GROUPS",
    "EXCHANGES",
    "GROUP_EXCHANGES",
    "RAGGED",
    "WITHIN_WARP",
    "LOCAL_SIZE",
    "BUFFER",
    "SPECIALIZED",
    "APART",
    "PUBLISHES",
    "UNLESS_KHR",
    "PLACE",
    "GATHER",
    *_STORES,
)
_SPACE_AFTER = {**dict.fromkeys(_PREFIXES, " ?"), **dict.fromkeys(_SYNCS, rf"(?:{_NEWLINE}[ \t]*| )?")}
_SPACE_AFTER["KERNEL"] = rf"(?:{_NEWLINE}| )?"


class OneWayError(Exception):
    """The original cannot be had from this port."""


def unport(text: str) -> str:
    """The original of a port, with its user's edits. Text that is no port comes back as it is."""
    found = stamp.find(text)
    if not found:
        return text
    if found.format != stamp.FORMAT:
        raise OneWayError(f"it has format {found.format}, which this clport does not know")
    if stamp.ONE_WAY in found.facts:
        raise OneWayError(f"the port for `{found.target}` rewrote its control flow or expanded its macros")
    return original_of(ending_like(text, without_shims(text)))


def restored(file: str) -> str:
    """The same for a whole file, which may keep its source in C++ raw strings."""
    code, wrapper = unwrap(file)
    return wrapper.around(unport(code)) if stamp.find(code) else file


def original_of(body: str) -> str:
    """The original of a port that has neither stamp nor shims."""
    bare = re.sub(_LINE_NUMBER, "", body)
    for pattern in _LINES:
        bare = re.sub(_START + pattern, "", bare)
    bare = ending_like(body, bare)
    bare = re.sub(_BROKEN_HEAD, rf"\g<0>{_JOIN}", bare) if "CLPORT_NATIVE" in bare else bare
    bare = re.sub(_BROKEN_ABOVE, rf"{_JOIN}\g<0>", re.sub(_BROKEN_BELOW, rf"\g<0>{_JOINED}", bare))
    return _without_marks(re.sub(_BREAK, _joined, _original_sides(bare).text))


def _joined(found: re.Match[str]) -> str:
    """Nothing for a line end that clport added, unless an edit put a comment or directive beside it."""
    text, start = found.string, found.start()
    above = text[max(text.rfind(each, 0, start) for each in "\r\n") + 1 : start]
    is_needed = "//" in above or above.lstrip().startswith("#") or _DIRECTIVE.match(text, found.end())
    return found[0].strip(_JOIN + _JOINED) if is_needed else ""


def without_shims(text: str) -> str:
    """Without the stamp's line, and the shims if they follow it."""
    while found := stamp.find(text):
        start = max(text.rfind(each, 0, found.offset) for each in "\r\n") + 1
        end = found.offset
        if stamp.HEADER not in found.facts and "#include" not in text[start:end]:
            start, end = end, text.find(stamp.END.strip(), end)
            if end < 0:
                raise OneWayError("the comment that ends its shims is gone")
        rest = re.compile(rf"[^\r\n]*{_END}").match(text, end)
        assert rest
        text = text[:start] + text[rest.end() :]
    return text


def copies(text: str) -> str:
    """A digest of the second copies of code, which `unport` drops. Empty if there are none."""
    dropped = _original_sides(without_shims(text)).dropped
    code = "".join(
        side for opener, side in dropped if "CLPORT_IN_" not in opener.text and not re.fullmatch(_STOP, side)
    )
    return stamp.digest(code) if code.strip() else ""


def holds(body: str, original: str) -> bool:
    """Whether `original` comes back byte for byte from a port that has neither stamp nor shims."""
    try:
        return original_of(body) == original
    except OneWayError:
        return False


def has_edited_shims(text: str) -> bool:
    """Whether someone edited the shims that a port holds, which `unport` drops."""
    found = stamp.find(text)
    if not found or found.is_intact or stamp.TOP not in found.facts:
        return False
    top = re.compile(rf"[^\r\n]*(.*?){re.escape(stamp.END.strip())}", re.DOTALL).match(text, found.offset)
    return top is not None and stamp.digest(top[1]) != found.facts[stamp.TOP]


def loses_edits(old: str, new: str) -> bool:
    """Whether someone edited a copy in `old`, and `new` does not have the edit."""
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
    cuts: list[tuple[int, int, str]] = []
    opened: list[tuple[str, int]] = []
    """For each open parenthesis, the mark that it belongs to and where that starts."""
    pending = ("", 0)
    for found in re.finditer(_MARK, text):
        start, end = found.span()
        if found["name"]:
            name = found["name"].removeprefix("CLPORT_")
            name = re.sub(r"(?<=^INNER)\d+", "", name)
            if name in _WORDS:
                space = re.compile(_SPACE_AFTER.get(name, "")).match(text, end)
                cuts.append((start, space.end() if space else end, _WORDS[name]))
            elif name in _SUFFIXES:
                cuts.append((start - (text[start - 1 : start] == " "), end, ""))
            elif name in (*_WRAPPERS, *_CALLS) and text.startswith("(", end):
                pending = (name, start)
            else:
                raise OneWayError(f"`{found['name']}` stands where clport cannot remove it")
        elif found["parenthesis"] == "(":
            opened.append(pending)
            pending = ("", 0)
        elif found["parenthesis"] and opened:
            name, first = opened.pop()
            if name in _WRAPPERS:
                cuts += (first, text.index("(", first) + 1, ""), (start, end, "")
            elif name == "UNLESS_KHR":
                continue  # it goes with the mark that holds it
            elif name in _STORES:
                cuts.append((first, end + (text[end : end + 1] == " "), ""))
            elif name:
                cuts.append((_space_before(text, first, end), end, ""))
    if unclosed := next((name for name, _ in opened if name), ""):
        raise OneWayError(f"`CLPORT_{unclosed}(` is never closed")
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(cuts):
        pieces += text[done:start], replacement
        done = end
    return "".join(pieces) + text[done:]


def _space_before(text: str, start: int, end: int) -> int:
    """Where the white space starts that came with a mark: a line of its own, or one blank."""
    margin = re.compile(rf"{_NEWLINE}[ \t]*\Z").search(text, max(start - 200, 0), start)
    if margin and re.compile(rf" CLPORT_(IN_STEP|IN_TURNS|PLACE|WITHIN_WARP|\w+_PADDING)|{_END}").match(
        text, end
    ):
        return margin.start()
    return start - (text[start - 1 : start] == " ")
