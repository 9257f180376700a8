"""Gives floating constants single precision on a device without `double`, and refuses code that needs it."""

import re
from collections.abc import Iterable, Iterator

from clport.base.diagnostics import Code
from clport.base.source import SourceError
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.tokens import STRING, Token
from clport.targets import fixes

_HINT = re.compile(r"\d\.\d*(?![\dfFhH])|\.\d+(?![\dfFhH])|\d[eEpP][-+]?\d|M_[A-Z12]|double|DBL_")
_LITERAL = re.compile(
    r"(\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]?\d+|0x[\da-f.]+p[-+]?\d+", re.IGNORECASE | re.ASCII
)
_CONSTANT = re.compile(r"M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)")
_DOUBLE = re.compile(r"(as_|convert_|atomic_)?double(2|3|4|8|16)?(_rt[ezpn])?|DBL_(MAX|MIN|EPSILON)|HUGE_VAL")
_LEAST_FLOAT, _GREATEST_FLOAT = 2.0**-150, 2.0**128 - 2.0**103
"""Beyond these, a constant would round to zero or to infinity."""


def _applies(unit: Unit, options: Options) -> bool:
    needs_double = options.needs(fixes.NO_DOUBLE) and (_unguarded(unit) or _wide_literals(unit))
    return bool(needs_double or _constants(unit))


TRIGGER = Trigger(lambda options: _HINT if options.needs(fixes.LITERALS) else None, _applies)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for token in _refuse(context) if context.options.needs(fixes.NO_DOUBLE) else ():
        edits.marks.append((Mark(token, replacement=edits.use(marks.DOUBLE, token.text)),))
    for token in _constants(context.unit) if context.options.needs(fixes.LITERALS) else ():
        mark = marks.FLOAT_CONSTANT if _CONSTANT.fullmatch(token.text) else marks.FLOAT_LITERAL
        edits.marks.append((Mark(token, replacement=edits.use(mark, token.text)),))
    return edits


def _constants(unit: Unit) -> list[Token]:
    """Those that the source spells, and that no macro pastes to or quotes."""
    found: list[Token] = []
    for item in dict.fromkeys(item for items in unit.items.values() for item in items):
        words = (word for word in item.words if _CONSTANT.fullmatch(word) or _fits_float(word))
        found += (item.tokens[index] for index in item.positions(words))
    derived = set(_derived(unit)) if found else set()
    fixed = {
        token.start
        for token in found
        if token.stem
        or (token.site, token.text) in derived
        or unit.sources.file_at(token.start) is unit.program.command_line
    }
    return [token for token in found if token.start not in fixed]


def _derived(unit: Unit) -> Iterator[tuple[int, str]]:
    """What each macro use pastes to or quotes, in any build."""
    for use in {use for build in unit.configurations for use in build.invocations}:
        for token in use.tokens:
            words = re.findall(r"(?:[eEpP][-+]|[\w.])+", token.text) if token.kind == STRING else [token.stem]
            yield from ((use.start, word) for word in words if word)


def _fits_float(word: str) -> bool | None:
    """None for anything but an unsuffixed floating literal."""
    if not _LITERAL.fullmatch(word):
        return None
    try:
        value = float.fromhex(word) if "x" in word.lower() else float(word)
    except (OverflowError, ValueError):
        return False
    return value == 0 or _LEAST_FLOAT < value < _GREATEST_FLOAT


def _doubles(tokens: list[Token]) -> Iterable[Token]:
    words = {
        word for word in {t.text for t in tokens} if _DOUBLE.fullmatch(word) or _fits_float(word) is False
    }
    return (token for token in tokens if token.text in words) if words else ()


def _unguarded(unit: Unit) -> list[Token]:
    """What needs `double` in the usual build for a device that does not claim it."""
    usual = unit.configurations[0]
    if not usual.outside_names.isdisjoint(fixes.FP64_MACROS):
        try:
            usual = unit.program.preprocess({**usual.assumed, **dict.fromkeys(fixes.FP64_MACROS)})
        except SourceError:
            return []  # the device's compiler will say why
    return list(_doubles(usual.tokens))


def _refuse(context: PassContext) -> list[Token]:
    """Reports each function that needs `double`, and returns the tokens that are to stop the build.

    It is only a warning if a host's macro can leave the code out.
    """
    found, literals = _unguarded(context.unit), _wide_literals(context.unit)
    if not found:
        return literals
    builds = [{token.place for token in _doubles(build.tokens)} for build in context.unit.configurations]
    optional = [each for build in context.unit.configurations for each in build.taken if each.constraints]
    owners = {
        token.place: item for items in context.unit.items.values() for item in items for token in item.tokens
    }
    for token in {owners.get(each.place): each for each in reversed(found)}.values():
        is_optional = any(each.line.start < token.site < each.end for each in optional)
        is_certain = not is_optional and all(token.place in places for places in builds)
        message = f"`{token.text}` needs double precision, which {context.options.target_name} lacks"
        advice = "use `float`, or guard the code with `#ifdef cl_khr_fp64`"
        context.report.add(Code.DOUBLE, "error" if is_certain else "warning", token.shown_at, message, advice)
    return [*found, *literals]


def _wide_literals(unit: Unit) -> list[Token]:
    """Those of any build that `float` cannot hold. A compiler without `double` narrows them with no error."""
    words = {word for word in unit.words if word[0] in ".0123456789" and _fits_float(word) is False}
    return [item.tokens[index] for item in unit.distinct_items for index in item.positions(words)]
