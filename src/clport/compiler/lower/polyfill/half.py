"""Supplies `half` on devices without `cl_khr_fp16`. The shims do nearly all of it."""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from clport.base.caching import Memo
from clport.catalog import half
from clport.catalog.half import EXTENSION
from clport.compiler.analysis.hosts.host_uses import host_words
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower import names
from clport.compiler.lower.polyfill.half_operands import given_half
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.overloads import is_overloadable
from clport.compiler.sema.types import Record, Type, component
from clport.compiler.sema.unit import Unit
from clport.compiler.sema.uses import tested_macros
from clport.options import Options
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration

_HINT = re.compile(r"\bhalf\d*\b|_half\d*\s*\(|_imageh\b|cl_khr_fp16")
_FUNCTIONS = Memo(half.function)
_NEEDED: WeakKeyDictionary[AnalysisResults, bool] = WeakKeyDictionary()
_BEFORE_STAR = ("*", "const", "volatile", "__global", "global", "__local", "local", "__constant", "constant")


def _applies(unit: Unit, options: Options) -> bool:
    """Whether some build fails on a device that lacks the extension."""
    if options.is_presented and EXTENSION in tested_macros(unit):
        return True  # the shims define it
    users = [build for build, items in unit.items.items() if _uses_half(build, items)]
    if not users or EXTENSION not in tested_macros(unit):
        return bool(users)
    for build in users:
        without = unit.program.preprocess({**build.assumed, EXTENSION: None})
        if len(without.errors) > len(build.errors) or _uses_half(
            without, unit.program.outline(without.tokens)
        ):
            return True
    return False


def _may_lack_half(options: Options) -> bool:
    return not (options.features and options.features.has_half)


TRIGGER = Trigger(lambda options: _HINT if _may_lack_half(options) else None, _applies)


def run(context: PassContext, plan: Plan) -> Edits:
    edits, unit = Edits(), context.unit
    if is_needed(context):
        words = unit.words - unit.named.keys() - (unit.macro_names & tested_macros(unit))
        used = {word for word in words if word in half.CONSTANTS or _FUNCTIONS[word]}
        edits.extend(names.reach_polyfills(unit, {name: _arity(name) for name in used - unit.global_names}))
        edits.extend(names.reach_past_macros(unit, used & half.FUNCTIONS.keys(), "half_names"))
        extended = {name for name in half.FUNCTIONS.keys() & unit.named if _only_adds_overloads(unit, name)}
        of_half = set(filter(half.needs_no_operand, used))
        supplied = of_half | extended | given_half(context, used - of_half)
        edits.needs.polyfills.update(["half", *(f"half:{word}" for word in supplied)])
        edits.needs.polyfills.update(f"half_overloads:{name}" for name in extended)
    return edits


def _arity(name: str) -> int:
    row = half.FUNCTIONS.get(name)
    return len(row.signatures[0]) - 1 if row and row.signatures else 0


def _only_adds_overloads(unit: Unit, name: str) -> bool:
    """Whether the source's functions of a name each take other parameters than any built-in does."""
    row, scope = half.FUNCTIONS[name], FileScope(unit)
    own = (signature.parameters or () for each in unit.named[name] for signature in scope.signatures(each))
    return all(_is_new(row, each) for each in own) and all(map(is_overloadable, unit.named[name]))


def _is_new(row: half.Function, parameters: Sequence[Type]) -> bool:
    letters = row.signatures[0][1:]
    if len(parameters) != len(letters) or any(isinstance(each, Record) for each in parameters):
        return True
    scalars = {component(each) for each, letter in zip(parameters, letters, strict=True) if letter == "T"}
    known = [each for each in scalars if each]
    return len(known) > 1 or (row.types != "NUMBER" and any(not each.is_floating for each in known))


def is_needed(context: PassContext) -> bool:
    if not _may_lack_half(context.options):
        return False
    if context.analysis not in _NEEDED:
        _NEEDED[context.analysis] = _applies(context.unit, context.options) or _host_may_choose_half(context)
    return _NEEDED[context.analysis]


def _host_may_choose_half(context: PassContext) -> bool:
    """A template that enables the extension may get `half` from one of the host's macros."""
    unit, bodies = context.unit, context.analysis.bodies
    builds = list(filter(_enables, unit.configurations)) if context.options.defines is None else []
    if not builds or not any(host_words(unit, function, body) for function, body in bodies.items()):
        return False
    return not any(_has_fallback(unit, build) for build in builds)


def _has_fallback(unit: Unit, build: Configuration) -> bool:
    """Whether a device without the extension gets other code, which its host may count on."""
    if EXTENSION not in build.outside_names:
        return False
    without = unit.program.preprocess({**build.assumed, EXTENSION: None})
    return not {token.start for token in without.tokens} <= {token.start for token in build.tokens}


def _enables(build: Configuration) -> bool:
    return any(EXTENSION in line.text and "enable" in line.text for line in build.pragmas)


def _uses_half(build: Configuration, items: list[Item]) -> bool:
    """Any device has pointers to it, for `vload_half`. With the pragma, they may be dereferenced."""
    for item in items:
        if any(half.NEEDS_EXTENSION.fullmatch(word) for word in item.words if "half" in word or "eh" in word):
            return True
        for index in item.positions(["half"]):
            if _enables(build) or "".join(item.texts[index + 1 : index + 2]) not in _BEFORE_STAR:
                return True
    return False
