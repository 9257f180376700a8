"""Finds the calls of built-ins that need no other lane."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.catalog import arithmetic, extensions
from clport.catalog.arithmetic import FUNCTIONS, VENDOR_FUNCTIONS, Function
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.types import component
from clport.compiler.sema.unit import Function as SourceFunction
from clport.compiler.sema.unit import Unit, call_openings
from clport.compiler.sema.uses import conditions_around
from clport.syntax.branches import Branches
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.tokens import Token
from clport.syntax.tree import unwrapped

HINT = re.compile(
    r"_dot_product|dot_(?:acc_sat|4x8)|arm_dot|qcom_u?dot8|amd_[blmpqsu]|intel_convert_|cl_intel_bfloat16"
    r"|bit_reverse|bitfield_|_bit_ops"
    r"|\A(?=(?s:.*)char4)(?=(?s:.*)dot\s*\()"
)
_BYTES = re.compile(r"(as_|convert_)?u?char4(_\w+)?")
_PASTED = re.compile(r"(intel_convert_|amd_|dot_(?:acc_sat_)?4x8packed_)[a-z0-9_]*(?=[A-Z])")
_VENDOR_STEMS = {"amd_" if name.startswith("amd_") else name[:7] for name in VENDOR_FUNCTIONS}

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
    return {*unit.named, *(macro.name for each in unit.configurations for macro in each.definitions)}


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
