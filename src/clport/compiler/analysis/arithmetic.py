"""Finds the calls of built-ins that need no other lane."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.catalog import arithmetic, extensions
from clport.catalog.arithmetic import FUNCTIONS, VENDOR_FUNCTIONS, Function
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.overloads import is_overloadable
from clport.compiler.sema.types import NAMED, component
from clport.compiler.sema.unit import Function as SourceFunction
from clport.compiler.sema.unit import Unit, call_openings, reachable
from clport.compiler.sema.unported import conditions_around
from clport.compiler.sema.uses import count_arguments, may_be_given_a_list
from clport.syntax import tree
from clport.syntax.branches import Branches
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.tokens import Token
from clport.syntax.tree import unwrapped

HINT = re.compile(
    r"_dot_product|dot_(?:acc_sat|4x8)|arm_dot|qcom_u?dot8|amd_[blmpqsu]|intel_convert_|cl_intel_bfloat16"
    r"|bit_reverse|bitfield_|_bit_ops|amdgcn_"
    r"|\A(?=(?s:.*)char4)(?=(?s:.*)dot\s*\()"
)
_BYTES = re.compile(r"(as_|convert_)?u?char4(_\w+)?")
_PASTED = re.compile(r"(intel_convert_|amd_|dot_(?:acc_sat_)?4x8packed_)[a-z0-9_]*(?=[A-Z])")
_ROUNDINGS = ("rint", "round", "trunc", "floor", "ceil")
_BYTE_RANGE = re.compile(r"0(\.0*f?)? 255(\.0*f?)?")
_VENDOR_STEMS = {
    "amd_" if name.startswith("amd_") else name.removeprefix("__builtin_")[:7] for name in VENDOR_FUNCTIONS
}

BodyOf = Callable[[SourceFunction], Body | None]


class Call(NamedTuple):
    function: Function
    name: Token
    is_guarded: bool
    """Whether only a device that claims the built-in compiles it."""


def calls(unit: Unit, body_of: BodyOf | None = None) -> list[Call]:
    """Returns the calls, but for those of a name for which the source has a fallback of its own."""
    finder = Finder(unit, body_of)
    made = {item: list(finder.calls_in(item)) for item in unit.distinct_items}
    own = _own_names(unit) if any(made.values()) else set()
    return [
        Call(row, token, _is_guarded(configuration, token, row))
        for configuration, items in unit.items.items()
        for item in items
        for row, token in made[item]
        if row.name not in own
    ]


def in_macros(unit: Unit) -> list[Call]:
    """Returns the calls that the source's macros spell, which a host may reach by a name that it pastes."""
    files = [file for file in unit.sources.files if any(each in file.text for each in _VENDOR_STEMS)]
    if not files:
        return []
    program, wanted = unit.program, VENDOR_FUNCTIONS.keys() - _own_names(unit)
    lines = (line for file in files for line in program.lines(file) if line.name == "define")
    branches = Branches(program)
    found: list[Call] = []
    for line in (each for each in lines if extensions.HINT.search(each.text)):
        is_guarded = any("cl_" in each.opener.text + each.branch.text for each in branches.around(line.start))
        names = (token for token in line.tokens[1:] if token.text in wanted)
        found += (Call(FUNCTIONS[name.text], name, is_guarded) for name in names)
    return found


def _own_names(unit: Unit) -> set[str]:
    """Returns the names that get no polyfill. A prototype of a bit operation may be of a linked function."""
    defined = {name for name in unit.named if not (name in FUNCTIONS and _only_adds_overloads(unit, name))}
    declared = {name for name in unit.global_names & FUNCTIONS.keys() if FUNCTIONS[name].family == "bits"}
    return defined | declared | unit.macro_names | unit.program.kept


def _only_adds_overloads(unit: Unit, name: str) -> bool:
    """Whether the source's functions of a name can stand beside the polyfill's, whose macro renames both."""
    row, scope = FUNCTIONS[name], FileScope(unit)
    widths = arithmetic.WIDTHS if row.is_componentwise else ("",)
    taken = {tuple(NAMED[each + n] for each in types[1:]) for types in row.overloads for n in widths}
    own = [signature.parameters or () for each in unit.named[name] for signature in scope.signatures(each)]
    are_new = all(len(each) == row.arguments and each not in taken for each in own)
    are_known = all(parameter.is_known for each in own for parameter in each)
    return are_new and are_known and all(map(is_overloadable, unit.named[name]))


def loose_packs(unit: Unit, found: list[Call]) -> list[Token]:
    """Returns each reached `amd_pack` whose operand may not hold whole numbers from 0 to 255."""
    places = {each.name.place: each.name for each in found if each.function.name == "amd_pack"}
    if not places:
        return []
    bodies, reached = Bodies(unit), set(reachable(unit.kernels) or unit.functions)
    for function in unit.functions:
        body = bodies.of(function) if "amd_pack" in function.words else None
        for call in body.symbols.calls if body else ():
            place = unwrapped(call.callee).first.place
            if not body or place not in places:
                continue
            if function not in reached or all(_holds_bytes(body, each) for each in call.arguments):
                del places[place]
    return list(places.values())


def _holds_bytes(body: Body, value: tree.Node) -> bool:
    value = unwrapped(value)
    if component(body.types.of(value)) is NAMED["uchar"]:
        return True
    if not isinstance(value, tree.Call) or not value.arguments:
        return False
    name, (operand, *bounds) = body.name_called(value), value.arguments
    if name == "clamp":
        limits = " ".join(each.first.text for each in bounds if each.first is each.last)
        return body.name_called(unwrapped(operand)) in _ROUNDINGS and bool(_BYTE_RANGE.fullmatch(limits))
    return name.startswith("convert_float") and _holds_bytes(body, operand)


class Finder:
    def __init__(self, unit: Unit, body_of: BodyOf | None = None) -> None:
        """`body_of` gives the bodies of an analysis, which need not be read again."""
        self._unit = unit
        self._body_of = body_of or Bodies(unit).of

    def calls_in(self, item: Item) -> Iterator[tuple[Function, Token]]:
        names = item.words & VENDOR_FUNCTIONS.keys()
        if "dot" in item.words and self._has_bytes:
            names.add("dot")
        dots = self._floating_dots(item) if "dot" in names and item.body else {}
        for name, opening in call_openings(item, names) if names else ():
            token = item.tokens[opening - 1 - (item.texts[opening - 1] == ")")]
            count = FUNCTIONS[name].arguments
            if (
                FUNCTIONS[name].family == "bits"
                and count_arguments(item, opening) != count
                and not may_be_given_a_list(self._unit, item, opening, count)
            ):
                continue  # the host's macro, under a common name
            if opening > item.body > 0 and (name != "dot" or _is_integer_dot(item, dots.get(token.place))):
                yield FUNCTIONS[name], token
        for index in (
            item.positions(filter(_PASTED.match, item.words)) if _PASTED.search(" ".join(item.words)) else ()
        ):
            token = item.tokens[index]
            if token.stem and (known := _PASTED.match(token.text)):  # a host's macro completes the name
                yield from ((row, token) for row in FUNCTIONS.values() if row.name.startswith(known[0]))

    @cached_property
    def _has_bytes(self) -> bool:
        return any("char4" in word for word in self._unit.words)

    def _floating_dots(self, item: Item) -> dict[tuple[int, int], bool]:
        """Returns whether each `dot` takes floats, by the place of its name, where its operands show that."""
        function = next(
            each for each in self._unit.named[item.name] if any(item is own for _, own in each.variants)
        )
        body = self._body_of(function)
        found: dict[tuple[int, int], bool] = {}
        for call in body.symbols.calls if body else ():
            if body and body.calls[call].name == "dot":
                scalars = (component(body.types.of(each)) for each in call.arguments)
                if scalar := next(filter(None, scalars), None):
                    place = unwrapped(call.callee).first.place
                    found[place] = scalar.is_floating and found.get(place, True)
        return found


def _is_integer_dot(item: Item, is_floating: bool | None) -> bool:
    """A wrong yes costs a shim, and a wrong no fails to build."""
    return any(map(_BYTES.fullmatch, item.words)) if is_floating is None else not is_floating


def _is_guarded(configuration: Configuration, token: Token, row: Function) -> bool:
    tested = conditions_around(configuration, token)
    return any(
        configuration.assumed.get(name)
        for name in tested
        if arithmetic.SWITCHES.get(name) == row.switch
        or (name.startswith("cl_") and "khr" not in name and not extensions.is_sub_group_extension(name))
    )
