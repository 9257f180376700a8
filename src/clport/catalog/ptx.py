"""Lists the PTX instructions that clport ports, each with its meaning in OpenCL C.

A register is an unsigned variable. In a row's C, `$a` is the bits of the operand `a`, and `$A` is the number
that they are in its type. `$T` is the instruction's type, `$U` is that of its bits, and `$N` is its
width. `$carry` is the carry flag, and any other `$name` is the row's own variable.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

from clport.catalog.warps import BALLOT, BARRIER, LANE_ID, SHUFFLE


class Form(NamedTuple):
    """A form is an opcode with its modifiers."""

    name: str
    types: str
    """The types that may follow the name. An instruction that takes two has them as `first.second`."""
    operands: str
    """Each has the first type, unless it gives another after `:`. A second result follows a `|`."""
    results: Mapping[str, str]
    """The value of each destination. Where there are several, they use no operand, as one may be both."""
    steps: tuple[str, ...] = ()
    """The statements that come before."""
    plain: "Form | None" = None
    """The same with no call, for a source that has its own meaning for the function."""


LANE = f"{LANE_ID}()"
SPECIAL_REGISTERS = {
    "%laneid": LANE,
    "%lanemask_eq": f"(1u << {LANE})",
    "%lanemask_lt": f"((1u << {LANE}) - 1)",
    "%lanemask_le": f"((2u << {LANE}) - 1)",
    "%lanemask_ge": f"(~0u << {LANE})",
    "%lanemask_gt": f"(~1u << {LANE})",
    "WARP_SZ": "32u",
}
CONSTRAINTS = {"h": "b16", "r": "b32", "l": "b64", "f": "f32", "d": "f64", "n": "", "i": ""}
"""The register that each letter of an `asm` asks for. A constant has none."""

SPACES = {"global": "global", "shared": "local", "shared::cta": "local", "const": "constant"}
"""With none, an address is generic, which of OpenCL's pointers only a global one is."""
CACHE_HINTS = frozenset(
    """weak ca cs lu nc wb L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate
    L2::evict_normal L2::evict_first L2::evict_last L2::64B L2::128B L2::256B L2::cache_hint""".split()
)
"""The modifiers of `ld` and `st` that change no result."""
RELAXED = frozenset({"relaxed", "cta", "gpu", "sys"})
UNCACHED = frozenset({"volatile", "cg", "cv", "wt", *RELAXED})
"""Those with which programs see what other work-groups store. They make the access `volatile`."""
VECTORS = {"v2": 2, "v4": 4}
ACCESSES = ("ld", "ldu", "st")
ACCESSED_TYPES = "b8 u8 s8 b16 u16 s16 b32 u32 s32 b64 u64 s64 f32 f64"
ATOMICS = {
    "add": ("u32 s32 f32 f64", "atomic_add"),
    "min": ("u32 s32", "atomic_min"),
    "max": ("u32 s32", "atomic_max"),
    "and": ("b32", "atomic_and"),
    "or": ("b32", "atomic_or"),
    "xor": ("b32", "atomic_xor"),
    "exch": ("b32", "atomic_xchg"),
    "cas": ("b32", "atomic_cmpxchg"),
}
"""The operations of `atom` and `red`, each with its types and its function for integers."""

PERMUTE_MODES = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}
"""The selector that each mode of `prmt` stands for, by the two low bits of its operand."""

_BITS, _UNSIGNED, _SIGNED = (" ".join(f"{kind}{width}" for width in (16, 32, 64)) for kind in "bus")
_INTEGERS, _FLOATS, _WORDS = f"{_UNSIGNED} {_SIGNED}", "f32 f64", "u32 s32 u64 s64"
_SCALARS = f"{_BITS} {_INTEGERS} {_FLOATS}"
_PRODUCTS = {"lo": "$a * $b", "hi": "($U)mul_hi($A, $B)"}
_LOGIC = {"and": "&", "or": "|", "xor": "^"}
_ORDERS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_PAIR = "((ulong)$b << 32 | $a)"


def _form(name: str, types: str, operands: str, value: str, *steps: str) -> Form:
    return Form(name, types, operands, {"d": value}, steps)


def _moves() -> Iterator[Form]:
    yield _form("mov", f"pred {_SCALARS}", "d a", "$a")
    yield _form("selp", _SCALARS, "d a b c:pred", "$c ? $a : $b")
    for name in ("cvta.global", "cvta.to.global"):
        yield _form(name, "u64", "d a", "$a")
    integers = f"u8 s8 {_INTEGERS}".split()
    yield _form("cvt", " ".join(map(".".join, product(integers, integers))), "d a:second", "($T)$A")


def _arithmetic() -> Iterator[Form]:
    for name, operator in (("add", "+"), ("sub", "-")):
        yield _form(name, _INTEGERS, "d a b", f"$a {operator} $b")
        for rounding in ("", ".rn"):
            yield _form(name + rounding, _FLOATS, "d a b", f"as_$U($A {operator} $B)")
    yield _form("neg", _SIGNED, "d a", "-$a")
    yield _form("abs", _SIGNED, "d a", "$A < 0 ? -$a : $a")
    yield _form("min", _INTEGERS, "d a b", "$A < $B ? $a : $b")
    yield _form("max", _INTEGERS, "d a b", "$A > $B ? $a : $b")
    for half, value in _PRODUCTS.items():
        yield _form(f"mul.{half}", _WORDS, "d a b", value)
        yield _form(f"mad.{half}", _WORDS, "d a b c", f"{value} + $c")
    for types, wide in (("u16 s16", "uint"), ("u32 s32", "ulong")):
        yield _form("mul.wide", types, "d:wide a b", f"({wide})$A * ({wide})$B")
        yield _form("mad.wide", types, "d:wide a b c:wide", f"({wide})$A * ({wide})$B + $c")


def _carries() -> Iterator[Form]:
    """The GPU subtracts by adding the complement, so after `sub.cc` the flag is set if there is no borrow."""
    sums = [("add", "", "d a b", "$a", "$b"), ("sub", "", "d a b", "$a", "~$b")]
    sums += [("mad", f".{half}", "d a b c", "$c", value) for half, value in _PRODUCTS.items()]
    for opcode, half, operands, first, second in sums:
        yield _form(f"{opcode}c{half}", _WORDS, operands, f"{first} + {second} + $carry")
        steps = f"const $U $part = {first} + {second}, $sum = $part + $carry;"
        carry = f"$carry = ($part < {first}) | ($sum < $part);"
        yield _form(f"{opcode}c{half}.cc", _WORDS, operands, "$sum", steps, carry)
        if opcode == "sub":
            steps, carry = "const $U $sum = $a - $b;", "$carry = $a >= $b;"
        else:
            steps, carry = f"const $U $sum = {first} + {second};", f"$carry = $sum < {first};"
        yield _form(f"{opcode}{half}.cc", _WORDS, operands, "$sum", steps, carry)


def _logic() -> Iterator[Form]:
    for name, operator in _LOGIC.items():
        yield _form(name, f"pred {_BITS}", "d a b", f"$a {operator} $b")
    yield _form("not", "pred", "d a", "!$a")
    yield _form("not", _BITS, "d a", "~$a")
    rows = (
        " & ".join([f"-($e >> {row} & 1)", *("~" * (bit == "0") + f"${x}" for bit, x in zip(bits, "abc"))])  # noqa: B905
        for row, bits in enumerate(product("01", repeat=3))
    )
    yield _form("lop3", "b32", "d a b c e", " | ".join(f"({each})" for each in rows))


def _comparisons() -> Iterator[Form]:
    unordered = "$A != $A || $B != $B"
    tests = [("eq", _SCALARS, "$A == $B"), ("ne", f"{_BITS} {_INTEGERS}", "$a != $b")]
    for (name, operator), unsigned in zip(_ORDERS.items(), ("lo", "ls", "hi", "hs"), strict=True):
        test = f"$A {operator} $B"
        tests += (name, f"{_INTEGERS} {_FLOATS}", test), (unsigned, _UNSIGNED, test)
        tests.append((f"{name}u", _FLOATS, f"{test} || {unordered}"))
    tests += ("ne", _FLOATS, "$A < $B || $A > $B"), ("neu", _FLOATS, "$A != $B")
    tests += ("equ", _FLOATS, f"$A == $B || {unordered}"), ("nan", _FLOATS, unordered)
    for name, types, test in [*tests, ("num", _FLOATS, f"!({unordered})")]:
        step, operands = f"const uint $holds = {test};", "d:pred|q:pred a b"
        yield Form(f"setp.{name}", types, operands, {"d": "$holds", "q": "!$holds"}, (step,))
        for word, operator in _LOGIC.items():
            results = {"d": f"$holds {operator} $other", "q": f"($holds ^ 1) {operator} $other"}
            steps = step, "const uint $other = $c;"
            yield Form(f"setp.{name}.{word}", types, f"{operands} c:pred", results, steps)


def _shifts() -> Iterator[Form]:
    """PTX clamps a count, where OpenCL C takes it modulo the width."""
    yield _form("shl", _BITS, "d a b:u32", "$b < $N ? $a << $b : 0")
    yield _form("shr", f"{_BITS} {_UNSIGNED}", "d a b:u32", "$b < $N ? $a >> $b : 0")
    yield _form("shr", _SIGNED, "d a b:u32", "$A >> ($b < $N ? $b : $N - 1)")
    for mode, count in (("wrap", "($c & 31)"), ("clamp", "($c < 32 ? $c : 32)")):
        yield _form(f"shf.l.{mode}", "b32", "d a b c", f"(uint)({_PAIR} << {count} >> 32)")
        yield _form(f"shf.r.{mode}", "b32", "d a b c", f"(uint)({_PAIR} >> {count})")


def _permutes() -> Iterator[Form]:
    def picked(selector: str) -> str:
        bytes_ = (f"((uint)($pair >> ({selector} >> {4 * at} & 7) * 8) & 255) << {8 * at}" for at in range(4))
        return " | ".join(bytes_)

    pair, signs = (
        f"const ulong $pair = {_PAIR};",
        " | ".join(f"($c & {8 << 4 * at}) << {4 * at}" for at in range(4)),
    )
    steps = pair, f"const uint $bytes = {picked('$c')};", f"const uint $signed = ({signs}) >> 3;"
    yield _form(
        "prmt", "b32", "d a b c", "($bytes & ~($signed * 255)) | ($bytes >> 7 & $signed) * 255", *steps
    )
    for mode, selectors in PERMUTE_MODES.items():
        step = f"const uint $selector = (uint)({selectors:#018x}ul >> ($c & 3) * 16);"
        yield _form(f"prmt.{mode}", "b32", "d a b c", picked("$selector"), pair, step)


def _fields() -> Iterator[Form]:
    ones = "const $U $ones = $length < $N ? (($U)1 << $length) - 1 : ~($U)0;"
    for width, byte in ((32, " & 255"), (64, "")):  # the GPU takes only a byte of the narrow one's bounds
        bounds, operands = f"const uint $start = $c{byte}, $length = $e{byte};", "c:u32 e:u32"
        value = "$start < $N ? $a >> $start & $ones : 0"
        yield _form("bfe", f"u{width}", f"d a {operands}", value, bounds, ones)
        field = "const $U $field = $A >> ($start < $N ? $start : $N - 1);"
        value = "$field & $ones & ~($ones >> 1) ? $field | ~$ones : $field & $ones"
        yield _form("bfe", f"s{width}", f"d a {operands}", value, bounds, ones, field)
        value = "$start < $N ? $b ^ (($b >> $start ^ $a) & $ones) << $start : $b"
        yield _form("bfi", f"b{width}", f"d a b {operands}", value, bounds, ones)


def _counts() -> Iterator[Form]:
    for width in (32, 64):
        # The low half of each run of 2, 4, 8... bits.
        masks = {
            step: f"{(1 << width) // ((1 << step) + 1):#x}u" for step in (1, 2, 4, 8, 16, 32) if step < width
        }
        # Swapped like the others, the single bits would make an intrinsic that Oclgrind lacks.
        first = f"$U $x = $a ^ (($a ^ $a >> 1) & {masks[1]}) * 3;"
        swaps = (f"$x = ($x & {mask}) << {n} | ($x >> {n} & {mask});" for n, mask in masks.items() if n > 1)
        yield _form("brev", f"b{width}", "d a", "$x", first, *swaps)
        sums = (f"$x = ($x & {mask}) + ($x >> {n} & {mask});" for n, mask in masks.items())
        plain = _form("popc", f"b{width}", "d:u32 a", "(uint)$x", "$U $x = $a;", *sums)
        yield plain._replace(results={"d": "(uint)popcount($a)"}, steps=(), plain=plain)
    yield _form("clz", "b32 b64", "d:u32 a", "(uint)clz($a)")
    for types, bits in (("u32 u64", "$a"), ("s32 s64", "$A < 0 ? ~$a : $a")):
        step = f"const $U $x = {bits};"
        yield _form("bfind", types, "d:u32 a", "$N - 1 - (uint)clz($x)", step)
        yield _form("bfind.shiftamt", types, "d:u32 a", "$x ? (uint)clz($x) : ~0u", step)


def _dots() -> Iterator[Form]:
    for first, second in product("us", repeat=2):
        types, (left, right) = f"{first}32.{second}32", ("u" * (each == "u") for each in (first, second))
        bytes_ = [f"({right}char)($b >> {8 * at})" for at in range(4)]
        terms = (f"({left}char)($a >> {8 * at}) * {each}" for at, each in enumerate(bytes_))
        plain = _form("dp4a", types, "d a b c", " + ".join(["$c", *terms]))
        function = f"dot_4x8packed_{first}{second}_{left and right}int"
        yield plain._replace(results={"d": f"$c + {function}($a, $b)"}, plain=plain)
        for half, (low, high) in (("lo", bytes_[:2]), ("hi", bytes_[2:])):
            value = f"$c + ({left}short)$a * {low} + ({left}short)($a >> 16) * {high}"
            yield _form(f"dp2a.{half}", types, "d a b c", value)


SOURCE_LANES = {
    "up": ("$lane - (int)($b & 31)", ">="),
    "down": ("$lane + (int)($b & 31)", "<="),
    "bfly": ("$lane ^ (int)($b & 31)", "<="),
    "idx": ("($lane & $segment) | ((int)($b & 31) & (31 ^ $segment))", "<="),
}
"""The lane that each mode of `shfl` reads, and how it must compare with the bound."""


def _warps() -> Iterator[Form]:
    """`$members` is the member mask, and the analyses look for it under that name."""
    yield _form("activemask", "b32", "d", f"{BALLOT}(1).x")
    members = "const uint $members __attribute__((__unused__)) = $m;"
    barrier = f"{BARRIER}(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
    yield Form("bar.warp.sync", "", "m:b32", {}, (members, barrier))
    for sync, mask, steps in (("", "", ()), (".sync", " m:b32", (members,))):
        for mode, (source, test) in SOURCE_LANES.items():
            lanes = (
                f"const int $lane = {LANE}, $segment = $c >> 8 & 31;",
                "const int $bound = ($lane & $segment) | ((int)($c & 31) & (31 ^ $segment));",
                f"const int $from = {source}, $is_in_range = $from {test} $bound;",
                f"const uint $theirs = {SHUFFLE}($a, $is_in_range ? $from : $lane);",
            )
            results = {"d": "$theirs", "p": "$is_in_range"}
            yield Form(f"shfl{sync}.{mode}", "b32", f"d|p:pred a b c{mask}", results, (*steps, *lanes))
        yes, no = (f"{BALLOT}({vote}).x{' & $members' * bool(sync)}" for vote in ("$a", "!$a"))
        yield _form(f"vote{sync}.ballot", "b32", f"d a:pred{mask}", yes, *steps)
        yield _form(f"vote{sync}.any", "pred", f"d a{mask}", f"({yes}) != 0", *steps)
        yield _form(f"vote{sync}.all", "pred", f"d a{mask}", f"({no}) == 0", *steps)
        both = f"const uint $yes = {yes};", f"const uint $no = {no};"
        yield _form(f"vote{sync}.uni", "pred", f"d a{mask}", "($yes == 0) | ($no == 0)", *steps, *both)


_TABLES = (
    _moves,
    _arithmetic,
    _carries,
    _logic,
    _comparisons,
    _shifts,
    _permutes,
    _fields,
    _counts,
    _dots,
    _warps,
)
FORMS = tuple(form for rows in _TABLES for form in rows())


def find(opcode: str, modifiers: tuple[str, ...], types: tuple[str, ...]) -> Form | None:
    """Returns the form of an instruction, whose modifiers may stand in any order."""
    forms = _by_name().get((opcode, *sorted(modifiers)), ())
    return next((each for each in forms if ".".join(types) in each.types.split(" ")), None)


@cache
def _by_name() -> dict[tuple[str, ...], list[Form]]:
    found: dict[tuple[str, ...], list[Form]] = {}
    for form in FORMS:
        opcode, *modifiers = form.name.split(".")
        found.setdefault((opcode, *sorted(modifiers)), []).append(form)
    return found
