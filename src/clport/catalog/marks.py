"""Lists the marks: the `CLPORT_*` macros that a port puts into the source's own lines.

A row says what its mark means on the vendor's compiler, which is also how `restore` takes it out, and
which shim defines it for other devices. Predication's macros are not here: they stand only in a second
copy of the code, which `restore` drops whole.
"""

from enum import Enum, auto
from typing import NamedTuple


class Spacing(Enum):
    """Says which white space is written with a mark, and removed with it."""

    NONE = auto()
    BLANK_BEFORE = auto()
    BLANK_AFTER = auto()
    LINE_BEFORE = auto()
    """A blank before it, or the line that it starts."""
    LINE_AFTER = auto()
    """A blank after it, or the end of its line."""
    INDENTED_LINE_AFTER = auto()
    """The same, with the next line's indentation."""


class Native(Enum):
    """Says where a mark's definition for the vendor's compiler is written."""

    ALWAYS = auto()
    WITH_PART = auto()
    BY_SHIM = auto()
    """The mark's own shim has it, or no port for the vendor's compiler has the mark."""


class PortMark(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    """None for an object-like macro."""
    original: str
    """What it stands for: nothing, a word, or all of its parameters."""
    spacing: Spacing
    native: Native
    part: str
    """The template in `shims/common` that defines it."""
    polyfill: str
    """Or the one in `shims/polyfills`."""

    @property
    def macro(self) -> str:
        return f"CLPORT_{self.name}"

    @property
    def is_wrapper(self) -> bool:
        """Whether its arguments are the source's own code."""
        return bool(self.parameters and self.original)

    def of_type(self, name: str) -> "PortMark":
        """Returns the form for one type of a mark whose name and whose shim's argument end in that."""
        return self._replace(name=self.name + name, polyfill=self.polyfill + name)

    def spelled(self, *arguments: object) -> str:
        """Returns a use of the mark, or with no arguments its name."""
        return f"{self.macro}({', '.join(map(str, arguments))})" if arguments else self.macro


MARKS: dict[str, PortMark] = {}
"""By the macro's name, in the order that their native definitions are written."""


def _row(
    head: str,
    original: str = "",
    spacing: Spacing = Spacing.NONE,
    *,
    part: str = "",
    polyfill: str = "",
    native: Native | None = None,
) -> PortMark:
    name, parenthesis, rest = head.removesuffix(")").partition("(")
    parameters = tuple(filter(None, rest.split(", "))) if parenthesis else None
    native = native or (Native.WITH_PART if part else Native.BY_SHIM)
    row = MARKS[f"CLPORT_{name}"] = PortMark(name, parameters, original, spacing, native, part, polyfill)
    return row


_BEFORE, _AFTER = Spacing.BLANK_BEFORE, Spacing.BLANK_AFTER
_LINE, _STATEMENT = Spacing.LINE_BEFORE, Spacing.INDENTED_LINE_AFTER
_ALWAYS, _BY_SHIM = Native.ALWAYS, Native.BY_SHIM

# Every port defines these, since a host may join it with others that rely on the first one's.
SUB_GROUPS = _row("SUB_GROUPS(size)", "", _LINE, part="context", native=_ALWAYS)
EXCHANGES = _row("EXCHANGES(size, bytes, items)", "", _LINE, part="exchange", native=_ALWAYS)
LOCAL_SIZE = _row("LOCAL_SIZE(x, y, z)", "", _LINE, native=_ALWAYS)
CONSTANT = _row("CONSTANT(name)", "", _LINE, native=_ALWAYS)
PARAM = _row("PARAM", "", _AFTER, part="context", native=_ALWAYS)
SOLE_PARAM = _row("SOLE_PARAM", "void", part="context", native=_ALWAYS)
NEW_PARAM = _row("NEW_PARAM", part="context", native=_ALWAYS)
ARG = _row("ARG", "", _AFTER, part="context", native=_ALWAYS)
SOLE_ARG = _row("SOLE_ARG", part="context", native=_ALWAYS)
FIRST_LANE = _row("FIRST_LANE(pointer)", "pointer", part="first_lane", native=_ALWAYS)
SYNCED = _row("SYNCED(value)", "value", part="sync", native=_ALWAYS)
SYNC_THEN = _row("SYNC_THEN(value)", "value", part="sync", native=_ALWAYS)
SYNC = _row("SYNC", "", _STATEMENT, part="sync", native=_ALWAYS)

# A kernel's first line.
BY_ROW = _row("BY_ROW(least, layout)", "", _LINE, part="rows")
"""It stands before the mark that has the size, which is then the widest that the launch can choose."""
SHOWN_SIZE = _row("SHOWN_SIZE(size)", "", _LINE, part="shown_size")
"""It stands there too, and checks a host's macro that the kernel's code shows to be its size."""
GROUP_EXCHANGES = _row("GROUP_EXCHANGES(size, bytes, items)", "", _LINE, part="group")
LOCKSTEP = _row("LOCKSTEP(bytes, items)", "", _LINE, polyfill="lockstep")
RAGGED = _row("RAGGED(size)", "", _LINE, part="exchange", native=_BY_SHIM)
WITHIN_WARP = _row("WITHIN_WARP(size)", "", _LINE, part="exchange", native=_BY_SHIM)
IN_TURNS = _row("IN_TURNS", "", _BEFORE, part="turns")
IN_STEP = _row("IN_STEP", "", _BEFORE, part="in_step")
NEEDS_LAUNCH = _row("NEEDS_LAUNCH(alignment, axes)", "", _BEFORE, polyfill="launch_check")
IN_PACK = _row("IN_PACK(x, y, z)", "", _LINE, part="pack", native=_BY_SHIM)

# A function with macros of the host's.
SEALED = _row("SEALED", "", _LINE, polyfill="sealed")
LOCAL_OPERAND = _row("LOCAL_OPERAND(place)", "place", polyfill="operands")
GLOBAL_OPERAND = _row("GLOBAL_OPERAND(place)", "place", polyfill="operands")
FITS = _row("FITS(own, scratch, limit)", "", _BEFORE, part="fits")
BY_VALUE = _row("BY_VALUE(value)", "value", polyfill="operands")
FACTOR = _row("FACTOR(value)", "value", polyfill="binding")
CONJUNCT = _row("CONJUNCT(value)", "value", polyfill="binding")

# Barriers and exchanges that the source leaves implicit.
FIRST_LIVE_LANE = _row("FIRST_LIVE_LANE(pointer)", "pointer", part="first_live_lane", native=_BY_SHIM)
WITH_NEIGHBORS = _row("WITH_NEIGHBORS(value)", "value", part="neighbors")
GLOBAL_SYNCED = _row("GLOBAL_SYNCED(value)", "value", part="global_sync")
GLOBAL_SYNC_THEN = _row("GLOBAL_SYNC_THEN(value)", "value", part="global_sync")
GLOBAL_SYNC = _row("GLOBAL_SYNC", "", _STATEMENT, part="global_sync")

# A store that only the first sub-group has room for.
WITHIN = _row("WITHIN(array)", "", _AFTER, part="within")

# Staging. `PUBLISH` and `PUBLISHED` have a form for each rank of a variable.
PUBLISHES = _row("PUBLISHES(size, bytes, items, each, most, beside)", "", _LINE, part="board")
UNLESS_KHR = _row("UNLESS_KHR(bytes)", part="board", native=_BY_SHIM)
PLACE = _row("PLACE(name, start, bytes)", "", _LINE, part="board")
MEET = _row("MEET", "", _STATEMENT, part="board")
ON_BOARD = _row("ON_BOARD(Pointer)", "Pointer", part="board")
READ = _row("READ(shuffle)", "shuffle", part="board")
TRY_READ = _row("TRY_READ(shuffle)", "shuffle", part="board")
"""In a function that learns only from its context whether the kernel stages."""
LIVE_READ = _row("LIVE_READ(shuffle)", "shuffle", part="board")
"""The same, where inactive work-items come too."""
MAY_STAGE = _row("MAY_STAGE", "", _LINE, part="board")
"""It opens such a function."""
SPARE_REGISTERS = _row("SPARE_REGISTERS", "", _BEFORE, part="board")
OVERLAID = _row("OVERLAID(each)", "", _BEFORE, part="board")
VERSIONS = _row(
    "VERSIONS(size, bytes, each, beside, items, rows, name, names, declared)", "", _LINE, part="board"
)
"""The first line of a kernel that stages only in launches that have room."""
PUBLISH_PART = tuple(
    _row(f"PUBLISH_PART{form}(name, offset, bytes, part)", "", _AFTER, part="board")
    for form in ("", "_ARRAY", "_MATRIX")
)
FROM = _row("FROM(name, offset)", "", _AFTER, part="board")
PUBLISHED_PART = _row("PUBLISHED_PART(place)", "place", part="board")
"""It follows `FROM`, which says where the place lies in a staged value or in what a handle stands for."""
ORIGIN = _row("ORIGIN(handle, name, offset)", "", _BEFORE, part="board")
ORIGIN_PARAM = _row("ORIGIN_PARAM(handle)", "", _AFTER, part="board")
ORIGIN_ARG = _row("ORIGIN_ARG(name, offset)", "", _AFTER, part="board")
STAGED_BY_RANK = tuple(
    (
        _row(f"PUBLISH{form}(name)", "", _AFTER, part="board"),
        _row(f"PUBLISHED{form}(name)", "name", part="board"),
    )
    for form in ("", "_ARRAY", "_MATRIX")
)
GATHER = _row("GATHER(name)", "", _LINE, part="board")
GATHERS = _row("GATHERS(name, component, element)", "", _AFTER, part="board")
STAGED_GATHER = (
    _row("PUBLISH_GATHER(name, array)", "", _AFTER, part="board"),
    _row("PUBLISHED_GATHER(name)", "name", part="board"),
)

# Matrix products.
IN_PAIRS = _row("IN_PAIRS", "", _BEFORE, part="pairs")
"""It follows the first line of a kernel in which two sub-groups compute a product together."""
FRAGMENTS = _row("FRAGMENTS(conditions, contents)", "", _STATEMENT, part="fragments")
"""It precedes a statement that keeps sums in the tensor cores' layout. Those below fill its arguments."""
ALIKE = _row("ALIKE(number)", part="fragments", native=_BY_SHIM)
SUMS = _row("SUMS(tiles)", part="fragments", native=_BY_SHIM)
LOADS, SHARES, HAS_ROWS, IN_ROWS = (
    _row(each, part="fragments", native=_BY_SHIM) for each in ("LOADS", "SHARES", "HAS_ROWS", "IN_ROWS")
)

# Names that a shim's macro would miss, or would take by mistake.
BARE = _row("BARE(callee)", "callee", polyfill="names")
BUILT_IN = _row("BUILT_IN(name)", "name", polyfill="names")
RENAMED = _row("RENAMED(name)", "name", polyfill="names")
LATER = _row("LATER(name)", "name", polyfill="language/past_macros")
OWN_NAME = _row("OWN_NAME(name)", "name", polyfill="language/own_names")

GROUPED = _row("GROUPED(value)", "value", polyfill="grouped")
"""It keeps the commas of a value such as `(Pair){a, b}` from parting the arguments of a mark around it."""

# Optional arguments of built-ins.
XY = _row("XY(x, y)", "x, y", part="ids")
XYZ = _row("XYZ(x, y, z)", "x, y, z", part="ids")
SCOPED = _row("SCOPED(flags, scope)", "flags, scope", part="scoped")

# Workarounds for drivers' quirks.
ALIGNED = _row("ALIGNED", "", _AFTER, part="aligned")
APART = _row("APART()", "", _LINE, part="apart")
COPIED = _row("COPIED(record)", "record", part="copied")
INLINED = _row("INLINED", "", _BEFORE, part="inlined")
UNLESS_INLINED = _row("UNLESS_INLINED(attribute)", "attribute", part="unless_inlined")
NEGATED = _row("NEGATED(value)", "value", part="negated")
JOIN = _row("JOIN", "", _AFTER, part="join")
JOINED = _row("JOINED", "", _BEFORE, part="join")
JOIN_THEN = _row("JOIN_THEN", "", _AFTER, part="join")
SELECTOR = _row("SELECTOR(value)", "value", part="selector")
OWN_MEMORY = _row("OWN_MEMORY(name)", "", _BEFORE, part="own_memory")
ONE_COPY = _row("ONE_COPY(name)", "", _BEFORE, part="one_copy")
OWN_COPY = _row("OWN_COPY(name, most)", "", _BEFORE, part="own_copy")
OWN_COPY_IN = _row("OWN_COPY_IN(name, most)", "", _AFTER, part="own_copy")
TOGETHER = _row("TOGETHER(test)", "test", part="together")
AS_FLOAT = _row("AS_FLOAT(value)", "value", polyfill="half_conversions")
AS_HALF = _row("AS_HALF(value)", "value", polyfill="half_conversions")
RELAXED = _row("RELAXED(value)", "value", polyfill="half_conversions")
MAY_NARROW = _row("MAY_NARROW", "", _LINE, polyfill="half")

# Launches that need the host's help.
TRUE_SIZE = _row("TRUE_SIZE", "", _BEFORE, part="padding", native=_BY_SHIM)
SOLE_TRUE_SIZE = _row("SOLE_TRUE_SIZE", part="padding", native=_BY_SHIM)
TRUE_SIZE_FOR_VOID = _row("TRUE_SIZE_FOR_VOID", "void", part="padding", native=_BY_SHIM)
IDLE_PADDING = _row("IDLE_PADDING", "", _BEFORE, part="padding", native=_BY_SHIM)
SKIP_PADDING = _row("SKIP_PADDING", "", _BEFORE, part="padding", native=_BY_SHIM)
GIVEN = _row("GIVEN(name)", "name", polyfill="specialization")
SPECIALIZED = _row("SPECIALIZED(type, name, value)", "", _LINE, polyfill="specialization")
WAS = _row("WAS(type)", "type", polyfill="images")
BUFFER = _row("BUFFER(layout)", "", _LINE, polyfill="images")
IMAGE_VIEW = _row("IMAGE_VIEW", "", _BEFORE, polyfill="images")
VIEW = _row("VIEW(image)", "image", polyfill="images")
WHOLE = _row("WHOLE(argument)", "argument", polyfill="images")
ON_BUFFER = _row("ON_BUFFER(function)", "function", polyfill="images")
TO_EDGE = _row("TO_EDGE(function)", "function", polyfill="images")
WITH_BORDER = _row("WITH_BORDER(function)", "function", polyfill="images")

# Accesses that are not proved to be aligned.
LOAD = _row("LOAD(place)", "place", polyfill="unaligned")
STORE = _row("STORE(assignment)", "assignment", polyfill="unaligned")
UPDATE = _row("UPDATE(assignment)", "assignment", polyfill="unaligned")
AT = _row("AT(place)", "place", polyfill="unaligned")
"""It holds the target of the assignment in `STORE` or `UPDATE`."""
UNALIGNED = _row("UNALIGNED(place)", "place", polyfill="unaligned")
UNALIGNED_POINTER = _row("UNALIGNED_POINTER(pointer)", "pointer", polyfill="unaligned")
ALIGNED_TO = _row("ALIGNED_TO(bytes)", "", _AFTER, polyfill="unaligned")

# Code that only lenient compilers accept.
CAST = _row("CAST_(value)", "value", polyfill="casts:")
TEST = _row("TEST_(value)", "value", polyfill="casts:test_")
"""The names of these two end in a type."""
REGISTER_HINT = _row("REGISTER_HINT(statement)", "statement", polyfill="register_hint")
DROPPED = _row("DROPPED(keyword)", "keyword", polyfill="refused")
INLINE = _row("INLINE", "", _AFTER, polyfill="refused")
VOID = _row("VOID", "", _AFTER, polyfill="refused")
UNRESERVED = _row("UNRESERVED(name)", "name", polyfill="refused")
INLINE_FIRST = _row("INLINE_FIRST", "", _AFTER, polyfill="lenient")
LATE = _row("LATE(keyword)", "keyword", polyfill="lenient")
INT = _row("INT", "", _AFTER, polyfill="lenient")
ADDRESS = _row("ADDRESS(pointer)", "pointer", polyfill="lenient")

# Fixes for strict compilers.
STATIC = _row("STATIC", "", _AFTER, polyfill="static")
KERNEL = _row("KERNEL", "", Spacing.LINE_AFTER, polyfill="kernel_first")
MOVED = _row("MOVED(keyword)", "keyword", polyfill="kernel_first")
FLOAT_LITERAL = _row("F(literal)", "literal", polyfill="single")
FLOAT_CONSTANT = _row("M(constant)", "constant", polyfill="single")
DOUBLE = _row("DOUBLE(word)", "word", polyfill="double")
INNER = _row("INNER(name)", "name", polyfill="inner")
"""Its name ends in a number, which tells apart the variables of one name."""
HIGH_COMPONENTS = {
    f"s{letter}": _row(f"AT_{index}(selector)", "selector", _BEFORE, polyfill="wide_vectors")
    for index, letter in enumerate("ghijklmnopqrstuv", 16)
}
RELEASED_COMPONENTS = tuple(_row(name.upper(), name) for name in HIGH_COMPONENTS)
"""Ports that earlier versions made have these, which `restore` still takes out."""


def find(macro: str) -> PortMark | None:
    """Returns the row of a macro that stands in a port."""
    if typed := next((each for each in (CAST, TEST) if macro.startswith(each.macro)), None):
        return typed
    return INNER if macro.rstrip("0123456789") == INNER.macro else MARKS.get(macro)
