"""Finds the calls of built-ins that need no other lane."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clport.catalog import arithmetic, extensions
from clport.catalog.arithmetic import FUNCTIONS, VENDOR_FUNCTIONS, Function
from clport.compiler.sema.unit import Unit, call_openings
from clport.compiler.sema.uses import conditions_around
from clport.syntax.branches import Branches
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.tokens import Token, closing

HINT = re.compile(
    r"_dot_product|dot_(?:acc_sat|4x8)|arm_dot|qcom_u?dot8|amd_[blmpqsu]|intel_convert_|cl_intel_bfloat16"
    r"|\A(?=(?s:.*)char4)(?=(?s:.*)dot\s*\()"
)
_BYTES = re.compile(r"(as_|convert_)?u?char4(_\w+)?")
_FLOATS = re.compile(r"(as_|convert_)?(float|half|double)\w*")
_PASTED = re.compile(r"(intel_convert_|amd_|dot_(?:acc_sat_)?4x8packed_)[a-z0-9_]*(?=[A-Z])")
_VENDOR_STEMS = {"amd_" if name.startswith("amd_") else name[:7] for name in VENDOR_FUNCTIONS}


class Call(NamedTuple):
    function: Function
    name: Token
    is_guarded: bool
    """Whether only a device that claims the built-in compiles it."""


def calls(unit: Unit) -> list[Call]:
    """Not of a name for which the source has a fallback of its own."""
    made = {item: list(calls_in(item)) for item in unit.distinct_items}
    own = _own_names(unit) if any(made.values()) else set()
    return [
        Call(row, token, _is_guarded(configuration, token, row))
        for configuration, items in unit.items.items()
        for item in items
        for row, token in made[item]
        if row.name not in own
    ]


def in_macros(unit: Unit) -> list[Call]:
    """What the source's macros spell. A template's host may reach one by a name that it pastes together."""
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


def calls_in(item: Item) -> Iterator[tuple[Function, Token]]:
    spelled = " ".join(item.words)
    names = item.words & (FUNCTIONS if "char4" in spelled else VENDOR_FUNCTIONS).keys()
    for name, opening in call_openings(item, names) if names else ():
        if opening > item.body > 0 and (name in VENDOR_FUNCTIONS or _takes_bytes(item, opening)):
            yield FUNCTIONS[name], item.tokens[opening - 1 - (item.texts[opening - 1] == ")")]
    for index in item.positions(filter(_PASTED.match, item.words)) if _PASTED.search(spelled) else ():
        token = item.tokens[index]
        if token.stem and (known := _PASTED.match(token.text)):  # a host's macro completes the name
            yield from ((row, token) for row in FUNCTIONS.values() if row.name.startswith(known[0]))


def _takes_bytes(item: Item, opening: int) -> bool:
    """Whether a `dot` may be the integer one. A wrong yes costs a shim, and a wrong no fails to build."""
    for word in item.texts[opening + 1 : closing(item.tokens, opening)]:
        if _BYTES.fullmatch(word) or _FLOATS.fullmatch(word):
            return bool(_BYTES.fullmatch(word))
        if word.isidentifier() and (declared := _declared_type(item, word, opening)):
            return bool(_BYTES.fullmatch(declared))
    return any(map(_BYTES.fullmatch, item.words))


def _declared_type(item: Item, name: str, limit: int) -> str:
    """The type before the first mention of `name` in the same statement, if it is bytes or floats."""
    first = item.positions([name])[0]
    for word in map(item.texts.__getitem__, reversed(range(first if first < limit else 0))):
        if word in (";", "{", "}"):
            break
        if word.startswith(("char4", "uchar4", "float", "half", "double")):
            return word
    return ""


def _is_guarded(configuration: Configuration, token: Token, row: Function) -> bool:
    tested = conditions_around(configuration, token)
    return any(
        configuration.assumed.get(name)
        for name in tested
        if arithmetic.SWITCHES.get(name) == row.switch
        or (name.startswith("cl_") and "khr" not in name and not extensions.is_sub_group_extension(name))
    )
