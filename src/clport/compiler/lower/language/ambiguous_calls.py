"""Casts the arguments of the calls that a strict compiler finds ambiguous, such as `max(x, 0.5)`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clport.base.diagnostics import Code
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edit, Edits, Mark, Tier, before, wrapping
from clport.compiler.lower.language.hints import code_of, words_of
from clport.compiler.lower.language.plain_calls import PlainCalls
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.ambiguity import OVERLOADED, Resolution, StandardCall
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.host_types import HostTypes
from clport.compiler.sema.names import Symbols
from clport.compiler.sema.unit import Function, Unit, call_openings
from clport.compiler.variability.readings import Reading, Readings
from clport.options import Options
from clport.syntax import tree
from clport.syntax.conditions import Condition
from clport.syntax.configurations import is_large
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError
from clport.syntax.tokens import STRING, Token
from clport.syntax.tree import unwrapped

_NAMES = set(OVERLOADED)
_REALS = "reals"
_HANDED = re.compile(r"(?:^|[(,]|define\s+\w+(?:\([^()]*\))?)\s*\Z")
_DOUBLE = re.compile(
    r"^((as_|convert_)?double\d*(_\w+)?|DBL_(MAX|MIN|EPSILON)|HUGE_VAL|[\d.]+[eE][-+]?0*(3[89]|[4-9]\d|\d{3}))$",
    re.MULTILINE,
)
"""A token that shows `double` to be meant: its name, or a constant that `float` may not hold."""


class _Hint:
    def search(self, text: str, /) -> bool:
        code = code_of(text)
        return any(_is_called(code, name) for name in _NAMES & words_of(text))


def _is_called(code: str, name: str) -> bool:
    """Whether a name is followed by arguments, or a macro stands for it or is given it."""
    for found in re.finditer(rf"{name}(?<!\w{name})(?:[\s)]*(\()|[ \t]*[,)\r\n])", code):
        if found[1] or _HANDED.search(code, max(found.start() - 200, 0), found.start()):
            return True
    return False


class _Finding(NamedTuple):
    function: Function
    call: tree.Call
    resolution: Resolution
    is_agreed: bool
    """Whether every build that has the call needs this resolution."""
    condition: Condition | None
    """If not, what tells the builds apart."""
    model: str = ""
    """Or the variable whose type its literal needs in each."""
    remedy: str = ""
    """Or the mark around its name, by which the device's compiler settles each build."""


class _Typed(NamedTuple):
    """A call as one build has it."""

    reading: Reading
    call: tree.Call
    typed: StandardCall
    resolution: Resolution | None


_FINDINGS: WeakKeyDictionary[Unit, list[_Finding]] = WeakKeyDictionary()


def find(unit: Unit, options: Options) -> list[Token]:
    return [unwrapped(each.call.callee).first for each in _findings(unit, Bodies(unit).of)]


TRIGGER = Trigger(lambda _: _Hint(), lambda unit, options: bool(find(unit, options)))


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    findings = _findings(context.unit, context.analysis.body_of)
    for function, call, resolution, is_agreed, condition, model, remedy in findings:
        name = unwrapped(call.callee).first
        if resolution.obstacle:
            message = f"this call of `{name.text}` is ambiguous, and {resolution.obstacle}"
            context.report.error(
                Code.AMBIGUOUS_CALL, name.shown_at, message, "cast its arguments to one type"
            )
        elif remedy:
            edits.refused += call.delimiters
            _mark_name(context.unit, edits, name, edits.use(marks.CAST.of_type(f"{remedy}_of_{name.text}")))
            if remedy.startswith(_REALS):
                message = f"this call of `{name.text}` is ambiguous for integers, so a build with those stops"
                advice = "port it with its -D options"
                context.report.warning(Code.UNEXPLORED_BRANCH, name.shown_at, message, advice)
        elif model:
            edits.refused += call.delimiters
            macro = edits.use(marks.CAST.of_type(f"like_{model}"))
            _wrap(context, edits, call, resolution.casts[0].argument, macro, function in plan.functions)
        elif not is_agreed:
            message = f"this call of `{name.text}` is ambiguous, and needs other casts in other builds"
            edits.conflicts.append(Conflict(message, name.site, call.last.site, condition=condition))
        else:
            edits.refused += call.delimiters
            for index, type_, is_test in resolution.casts:
                mark = (marks.TEST if is_test else marks.CAST).of_type(repr(type_))
                _wrap(context, edits, call, index, edits.use(mark), function in plan.functions)
    return edits


def _mark_name(unit: Unit, edits: Edits, name: Token, macro: str) -> None:
    """Marks the function's name wherever the macro that spells it is used, which changes no valid call."""
    named = (item.tokens[index] for item in unit.distinct_items for index in item.positions([name.text]))
    copies = dict.fromkeys(each for each in (name, *named) if each.start == name.start)
    edits.marks += [(Mark(each, f"{macro}(", ")", tier=Tier.FLOW),) for each in copies]


def _wrap(
    context: PassContext, edits: Edits, call: tree.Call, index: int, macro: str, is_edited: bool
) -> None:
    """Puts a macro around an argument, outside whatever other passes make of it."""
    argument, (opening, closing) = call.arguments[index], call.delimiters[index : index + 2]
    if not (before(argument).is_inside_macro or before(closing).is_inside_macro):
        edits.tokens.append(Edit(before(argument), None, (f"{macro}(",), changes_tokens=False))
        edits.tokens.append(Edit(before(closing), None, (")",), changes_tokens=False))
        return
    inner = unwrapped(argument)
    is_whole = inner.first is inner.last or not is_edited
    if is_whole and all(_is_own(context.unit, each, opening) for each in (inner.first, inner.last)):
        edits.marks.append(wrapping(inner, macro, Tier.FLOW))
    else:
        edits.marks.append(
            (Mark(opening, after=f"{macro}(", tier=Tier.FLOW), Mark(closing, before=")", tier=Tier.FLOW))
        )


def _is_own(unit: Unit, token: Token, delimiter: Token) -> bool:
    """Whether a token is spelled for this call, and not in a macro that `#if` or `##` may also read."""
    use, line = token.invocation, unit.program.directive_at(token.start)
    if use and any(each.stem or each.kind == STRING for each in use.tokens):
        return False
    return line is None or line is unit.program.directive_at(delimiter.start)


def _findings(unit: Unit, body_of: Callable[[Function], Body | None]) -> list[_Finding]:
    if unit not in _FINDINGS:
        names, readings = _NAMES - unit.named.keys(), Readings(unit)
        _FINDINGS[unit] = [
            finding
            for function in unit.functions
            if not all(_is_plain(unit, item, names) for item in function.items)
            for finding in _in_function(unit, function, body_of(function), readings)
        ]
    return _FINDINGS[unit]


def _is_plain(unit: Unit, item: Item, names: set[str]) -> bool:
    calls = PlainCalls(unit, item)
    return all(calls.clears(name, opening) for name, opening in call_openings(item, names))


def _in_function(
    unit: Unit, function: Function, merged: Body | None, readings: Readings
) -> Iterator[_Finding]:
    """The tree of all builds clears most functions. Only the others are read build by build."""
    if not merged:
        doubtful = [function.item.tokens[0]]
    else:
        hosts = HostTypes(merged.definition, merged.symbols)
        suspects = (
            call
            for call, each in _calls(merged.symbols)
            if each.may_be_ambiguous and not any(map(hosts.decide, each.unknown_operands))
        )
        doubtful = [node.first for call in suspects for node in tree.walk(call)]
    found: defaultdict[tuple[int, int], dict[Reading, tuple[tree.Call, Resolution | None]]] = defaultdict(
        dict
    )
    models: defaultdict[tuple[int, int], set[tuple[object, ...]]] = defaultdict(set)
    spelled: defaultdict[int, list[_Typed]] = defaultdict(list)
    at_place: defaultdict[tuple[int, int], set[Resolution | None]] = defaultdict(set)
    for reading in readings.of(function.variants, doubtful) if doubtful else ():
        for each in _resolutions(reading, readings.scope(reading.build)):
            spelled[each.call.first.start].append(each)
            at_place[each.call.delimiters[0].place].add(each.resolution)
    for copies in spelled.values():
        is_disputed = _disagree(copies) or any(len(at_place[e.call.delimiters[0].place]) > 1 for e in copies)
        if remedy := _remedy(unit, copies) if is_disputed else "":
            ambiguous = next((each.call, each.resolution) for each in copies if each.resolution)
            yield _Finding(function, *ambiguous, is_agreed=False, condition=None, remedy=remedy)
        for reading, call, typed, resolution in copies:  # with a remedy, it must get no other call's casts
            found[call.delimiters[0].place][reading] = call, None if remedy else resolution
            models[call.delimiters[0].place].add(() if remedy else _model_key(call, typed, resolution))
    for place, builds in found.items():
        needed = [(call, resolution) for call, resolution in builds.values() if resolution]
        if needed:
            answers = {reading: _edits_key(*each) for reading, each in builds.items()}
            is_agreed = len(set(answers.values())) == 1
            worst = max(needed, key=lambda each: each[1].obstacle)
            if not is_agreed and len(models[place]) == 1 and (key := models[place].pop()):
                yield _Finding(function, *worst, is_agreed, None, str(key[0]))
            else:
                # Builds that need no cast may go with any that need one, since widening can serve both.
                casts = {reading: each for reading, (_, each) in builds.items() if each}
                telling = casts if len(set(casts.values())) > 1 else answers
                condition = None if is_agreed else readings.dividing_condition(telling)
                yield _Finding(function, *worst, is_agreed, condition)


def _disagree(copies: list[_Typed]) -> bool:
    """Whether builds need different casts at one use of the macro that spells a call."""
    answers = {(each.call.first.site, each.resolution) for each in copies}
    return len(answers) > len({site for site, _ in answers})


def _remedy(unit: Unit, copies: list[_Typed]) -> str:
    """Returns the kind of mark that serves all the calls that one text gives, if any does.

    In a large template, builds that call a real function on integers are not worth versions of their own.
    """
    call = copies[0].call
    if not any(each.resolution for each in copies) or unit.program.definitions.has(call.first.text):
        return ""
    if not all(_is_direct(each.call) for each in copies):
        return ""
    if all(each.typed.is_served_by_widening(each.resolution) for each in copies):
        return "operands" if len(call.arguments) > 1 else "operand"
    is_real = all(each.typed.needs_only_a_real(each.resolution) for each in copies)
    return f"{_REALS}{len(call.arguments)}" if is_real and is_large(unit.configurations) else ""


def _is_direct(call: tree.Call) -> bool:
    """Whether a macro can take its place: the name is written out, and no braces hide a comma."""
    is_named = isinstance(call.callee, tree.Name) and not call.first.stem
    return is_named and not any(each.last.text == "}" for each in tree.walk(call))


def _model_key(call: tree.Call, typed: StandardCall, resolution: Resolution | None) -> tuple[object, ...]:
    """Returns the variable whose type a literal may take, as in `pow(x, 2.0)`, and where the cast goes."""
    operands = list(map(unwrapped, call.arguments))
    for model, literal in ((0, 1), (1, 0)) if len(operands) == 2 else ():
        variable = operands[model]
        is_written = isinstance(variable, tree.Name) and not variable.first.invocation
        is_literal = isinstance(operands[literal], tree.Literal)
        if is_written and is_literal and typed.is_served_by_model(resolution, model, literal):
            ends = call.arguments[literal], call.delimiters[literal + 1]
            return variable.first.text, *(before(each).key for each in ends)
    return ()


def _edits_key(call: tree.Call, resolution: Resolution | None) -> tuple[object, ...]:
    casts = resolution.casts if resolution else ()
    return tuple(
        (each, before(call.arguments[each.argument]).key, before(call.delimiters[each.argument + 1]).key)
        for each in casts
    )


def _resolutions(reading: Reading, scope: FileScope) -> Iterator[_Typed]:
    try:
        symbols = Symbols(scope.unit.parse(reading.item), scope)
    except ParseError:
        return
    for call, each in _calls(symbols):
        yield _Typed(reading, call, each, each.resolve(_has_double(reading)) if each.is_ambiguous else None)


def _calls(symbols: Symbols) -> Iterator[tuple[tree.Call, StandardCall]]:
    """Yields inner calls first, since the overload that they get decides the types of the outer ones."""
    for call in sorted(symbols.calls, key=symbols.position.__getitem__, reverse=True):
        callee = symbols.types.file.callees.of(call)
        if (
            callee.name in _NAMES
            and not callee.functions
            and callee.name not in symbols.types.file.unit.global_names
        ):
            yield call, StandardCall(symbols.types, call, callee.name)


def _has_double(reading: Reading) -> bool:
    heads = ("\n".join(each.texts[: each.body or None]) for each in reading.declarations)
    return any(map(_DOUBLE.search, (reading.item.listing, *heads)))
