"""Leads each call of a built-in to its shim, and keeps the source's own functions out of the shims' way.

A shim is a function-like macro under the built-in's name. So it would miss `(name)(x)`, give way to the
source's macro of that name, answer its `#ifdef`, and rewrite the source's function or prototype of that name.
"""

import re
from collections.abc import Iterator, Mapping

from clport.catalog import marks, standard
from clport.catalog.builtins import BUILTINS
from clport.catalog.marks import PortMark
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema import uses
from clport.compiler.sema.unit import Unit, arguments_at, call_openings
from clport.syntax.language import PRIMITIVES, TYPE_NAMES
from clport.syntax.outline import Item
from clport.syntax.tokens import Token

_IN_PARENTHESES = re.compile(r"\n\(\n(\w+)\n\)\n[()]\n")
_EXTREMUM = re.compile(r"atomic_fetch_(?:min|max)(?:_explicit)?")
_UNDEFINED = re.compile(r"undef\s+(\w*_group_\w+)")


def run(context: PassContext, plan: Plan) -> Edits:
    unit, edits = context.unit, Edits()
    for token in unit.undecided:
        message = f"in some builds this calls the source's own `{token.text}`, and in others the built-in"
        start, end = sorted((unit.named[token.text][0].item.tokens[0].site, token.site))
        edits.conflicts.append(Conflict(message, start, end))
    for token in _own_uses(unit):
        _wrap(edits, token, marks.RENAMED)
    tested = _tested_names(unit)
    edits.needs.hidden.update(tested)
    for token in _displaced_calls(unit, {name for name, is_defined in tested.items() if not is_defined}):
        _wrap(edits, token, marks.BUILT_IN)
        edits.needs.polyfills.add(f"names:{token.text}")
    for _, item, index in unit.builtin_calls:
        _strip_parentheses(edits, item, index)
    edits.needs.polyfills.update(f"pasted:{name}" for name in _pasted_from_functions(unit))
    return edits


def reach_polyfills(unit: Unit, names: Mapping[str, int]) -> Edits:
    """Returns the edits for the calls and the prototypes of `names`, which polyfills define as macros.

    Each name has the number of its parameters, or 0.
    """
    edits = Edits()
    for item in unit.distinct_items if names else ():
        if not item.body and item.name in names and item.name_token:
            _wrap(edits, item.name_token, marks.RENAMED)
        enclosed = (name for name in _IN_PARENTHESES.findall(item.listing) if name in names)
        for index in item.positions(enclosed) if item.body else ():
            _strip_parentheses(edits, item, index)
        for name, opening in call_openings(item, set(names)) if item.body else ():
            if uses.hides_arguments(item, opening) or uses.may_be_given_a_list(
                unit, item, opening, names[name]
            ):
                edits.needs.variadic.add(name)
    return edits


def reach_past_macros(unit: Unit, names: set[str], polyfill: str, mark: PortMark = marks.BUILT_IN) -> Edits:
    """Returns the edits for the calls of those `names` that the source also has a macro of."""
    edits, displaced = Edits(), names & unit.macro_names
    for item in unit.distinct_items if displaced else ():
        for index in item.positions(displaced) if item.body else ():
            if arguments_at(item, index) and _is_never_the_macro(unit, item, index):
                _wrap(edits, item.tokens[index], mark)
                edits.needs.polyfills.add(f"{polyfill}:{item.texts[index]}")
    return edits


def _wrap(edits: Edits, name: Token, mark: PortMark) -> None:
    edits.marks.append((Mark(name, replacement=edits.use(mark, name.text)),))


def _strip_parentheses(edits: Edits, item: Item, name: int) -> None:
    opening = arguments_at(item, name) or name + 1
    for depth in range(1, opening - name):
        first, last = item.tokens[name - depth], item.tokens[name + depth]
        edits.marks.append((Mark(first, before=f"{edits.use(marks.BARE)}("), Mark(last, after=")")))


def _pasted_from_functions(unit: Unit) -> Iterator[str]:
    """Yields the built-ins that have a standard function's name as a word, which a macro may paste on."""
    for rows, item, index in unit.builtin_calls:
        token = item.tokens[index]
        if token.stem and token.stem != token.text:
            yield from (row.name for row in rows if row.name.rpartition("_")[2] in standard.FUNCTIONS)
    yield from (name for name in unit.words & unit.program.pasted_names if _EXTREMUM.fullmatch(name))


def _own_uses(unit: Unit) -> Iterator[Token]:
    """Yields the name in each prototype of a built-in, and each use of a function that a shim would take."""
    shimmed = {row.name for function in unit.functions for row in function.builtins}
    own = {name for name in unit.named.keys() & BUILTINS.keys() if not unit.named[name][0].item.host_named}
    clashing = own if unit.given else own & shimmed  # another version may need the shim
    for item in unit.distinct_items:
        if not item.body and item.name in BUILTINS and item.name not in own and item.name_token:
            yield from () if item.host_named else (item.name_token,)
        for index in item.positions(clashing) if clashing else ():
            if arguments_at(item, index) and not unit.builtins_named(item.tokens[index]):
                yield item.tokens[index]
    for _, item, index in unit.builtin_calls:
        if item.texts[index - 1] in PRIMITIVES or item.texts[index - 1] in TYPE_NAMES:
            yield item.tokens[index]


def _tested_names(unit: Unit) -> dict[str, bool]:
    """Returns the built-ins that an `#ifdef` would find a shim for, and whether the source then defines each.

    The vendor's compiler has no macro of such a name, so the port must have none.
    """
    found = {}
    for name in uses.tested_macros(unit) & BUILTINS.keys():
        builds = (each for each in unit.configurations if not each.assumed.get(name))
        outcomes = {any(macro.name == name for macro in each.definitions) for each in builds}
        if len(outcomes) == 1:
            found[name] = outcomes.pop()
    return found


def _displaced_calls(unit: Unit, hidden: set[str]) -> Iterator[Token]:
    """Yields the calls of built-ins whose shims are `hidden`, or that a `#define` or `#undef` may replace."""
    texts = (file.text for file in unit.sources.files if "#" in file.text and "undef" in file.text)
    undefined = {name for text in texts for name in _UNDEFINED.findall(text)}
    displaced = (unit.macro_names | undefined | hidden) & BUILTINS.keys()
    for _, item, index in unit.builtin_calls if displaced else ():
        if item.texts[index] in displaced and _is_never_the_macro(unit, item, index):
            yield item.tokens[index]


def _is_never_the_macro(unit: Unit, item: Item, index: int) -> bool:
    is_past_macro = item.tokens[index].inert or item.texts[index + 1] == ")"
    return is_past_macro or _is_alike_in_all_builds(unit, item.texts[index])


def _is_alike_in_all_builds(unit: Unit, macro: str) -> bool:
    """If not, a call of the built-in in one build may be a use of the macro in another."""
    definitions = (
        frozenset(each.line.start for each in build.definitions if each.name == macro)
        for build in unit.configurations
    )
    return len(set(definitions)) == 1
