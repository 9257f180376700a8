"""Joins several units into one source, and proves that each still means what it meant alone.

Each unit's macros end with it. Declarations that units share, as from a header, are kept once, and a private
name that means different things is renamed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from clport.base.diagnostics import quoted
from clport.catalog.builtins import BUILTINS, SIZE_QUERIES
from clport.layer import porting, shipped, wire
from clport.layer.parts import UNREADABLE, Part, declared, has_state
from clport.layer.session import Session
from clport.layer.units import Unit
from clport.portfile import build_options, stamp
from clport.syntax.conditions import Assumptions
from clport.syntax.outline import Item
from clport.syntax.tokens import PRAGMA

_BINDING_OPTIONS = ("-cl-fp32-correctly-rounded-divide-sqrt", "-cl-kernel-arg-info", "-cl-opt-disable", "-g")
_NON_UNIFORM = "-cl-arm-non-uniform-work-group-size"
_MACROS_OF_OPTIONS = {"-cl-std": "__OPENCL_C_VERSION__", "-cl-fast-relaxed-math": "__FAST_RELAXED_MATH__"}

Texts = tuple[str, ...]
Renames = Mapping[str, str]


class JoinError(Exception):
    """The units cannot be joined without a risk of changing what they mean."""


def read(unit: Unit, session: Session) -> Part:
    """Returns a unit, preprocessed and outlined. Raises `JoinError`."""
    try:
        return Part(unit, session)
    except UNREADABLE as error:
        raise JoinError(f"{unit.name} cannot be read: {error}") from error


def whole(units: Sequence[Unit], session: Session) -> Unit:
    """Returns the single unit that stands for all of these, joining them if need be. Raises `JoinError`."""
    return units[0] if len(units) == 1 else join([read(unit, session) for unit in units], session)


def join(parts: Sequence[Part], session: Session) -> Unit:
    """Returns one unit that means what the parts mean when they are linked. Raises `JoinError`."""
    renames = _renames(parts)
    sections: list[str] = []
    seen: set[Texts] = set()
    for index, (part, names) in enumerate(zip(parts, renames, strict=True)):
        _check(part, names, parts[index + 1 :])
        shared = {item: _renamed(item, names) for item in part.items if _is_private(item, part)}
        sections += _section(part, names, [item for item, texts in shared.items() if texts in seen])
        seen.update(shared.values())
    unit = Unit(wire.as_field("\n".join(sections) + "\n"), wire.as_field(" ".join(_options(parts))), {}, {})
    _prove(read(unit, session), parts, renames)
    return unit


def _section(part: Part, names: Renames, repeats: list[Item]) -> Iterator[str]:
    yield f"// {part.unit.name}"
    yield from (
        f"#define {name} {value}" for name, value in {**(part.options.defines or {}), **names}.items()
    )
    yield part.text(without=repeats) + "\n"
    yield from (f"#undef {name}" for name in sorted({*part.macros, *names}))
    if any(line.text.lstrip().startswith("pack") for each in part.configurations for line in each.pragmas):
        yield "#pragma pack()"


def _check(part: Part, names: Renames, later: Sequence[Part]) -> None:
    if stamp.find(part.source):
        raise JoinError(f"{part.unit.name} is a port whose original cannot be used")
    source, files = wire.as_text(part.unit.source), porting.Files(part.unit, is_live=False)
    if shipped.chosen_sizes(source, shipped.sizes(source, part.options, files), part.options, files):
        raise JoinError(f"{part.unit.name} is a port with sub-group sizes that its original does not state")
    shims = {*BUILTINS, *SIZE_QUERIES} & {*part.macros, *names}  # shims are macros, which `#undef` would end
    if lost := {name for name in shims for other in later if name in other.wanted}:
        raise JoinError(f"{part.unit.name} redefines {quoted(lost)}, which another part uses")
    for item in part.items:  # renaming would separate it from a built-in's or another unit's overloads
        if item.name in names and not item.words.isdisjoint(("overloadable", "__overloadable__")):
            raise JoinError(f"the overloaded `{item.name}` means different things in different parts")


def _is_private(item: Item, part: Part) -> bool:
    return bool(names := declared(item)) and names <= part.private


def _renamed(item: Item, names: Renames) -> Texts:
    return tuple(names.get(token.text, token.text) for token in item.tokens if token.kind != PRAGMA)


def _renames(parts: Sequence[Part]) -> list[dict[str, str]]:
    """Returns each part's new names. Parts that mean the same by a name give it the same new one."""
    renames: list[dict[str, str]] = [{} for _ in parts]
    for name in sorted({name for part in parts for name in part.private}):
        owners = {index: part for index, part in enumerate(parts) if name in part.private}
        is_inline = any(name in part.inline for part in owners.values())
        is_taken = any(name in part.public or (name in part.wanted and not is_inline) for part in parts)
        firsts: dict[object, int] = {}
        for index, part in owners.items() if is_taken or len(owners) > 1 else ():
            first = firsts.setdefault(_meaning(name, part), index)
            if is_taken or first != min(owners):
                renames[index][name] = f"{name}_of_part_{first + 1}"
    return renames


def _meaning(name: str, part: Part) -> object:
    """Returns a key that is equal for parts that mean the same by a private name.

    It holds the items that declare the name and the private items that they use. A name that reaches a
    variable gets the part itself, since state is never shared.
    """
    names, items = {name}, set[Item]()
    while fresh := {
        item for item, own in part.items.items() if item not in items and not names.isdisjoint(own)
    }:
        items |= fresh
        names |= {word for item in fresh for word in item.words & part.private}
    return part if any(map(has_state, items)) else frozenset(_renamed(item, {}) for item in items)


def _options(parts: Sequence[Part]) -> list[str]:
    """Returns the joined unit's options: the requirements of any part, and the relaxations of all."""
    given = [build_options.parse(wire.as_text(part.unit.options)).words for part in parts]
    own = [[word for word in words if not word.startswith(("-D", "-U", "-I"))] for words in given]
    every = list(dict.fromkeys(word for words in own for word in words))
    disputed = [word for word in every if not all(word in words for words in own)]
    tested = {name for part in parts for each in part.configurations for name in each.outside_names}
    for word in disputed:
        macro = _MACROS_OF_OPTIONS.get(word.partition("=")[0])
        if word == "-cl-single-precision-constant" or macro in tested or any(macro in p.words for p in parts):
            raise JoinError(f"only some parts are compiled with `{word}`, which changes what they mean")
    standards = sorted((word for word in disputed if word.startswith("-cl-std=")), key=str.upper)
    return [
        word for word in every if word not in disputed or word in (*_BINDING_OPTIONS, _NON_UNIFORM)
    ] + standards[-1:]


def _prove(joined: Part, parts: Sequence[Part], renames: Sequence[Renames]) -> None:
    """Raises `JoinError` unless the joined source has the parts' items in every configuration."""
    configurations = (each for part in (joined, *parts) for each in part.configurations)
    for assumed in {frozenset(each.assumed.items()): each.assumed for each in configurations}.values():
        try:
            pairs = list(zip_longest(_expected(parts, renames, assumed), joined.items_with(assumed)))
        except UNREADABLE as error:
            raise JoinError(f"they cannot be read together: {error}") from error
        for expected, found in pairs:
            if not expected or not found or expected[1] != _renamed(found, {}):
                names = quoted(declared(expected[0] if expected else found)) or "a declaration"
                raise JoinError(f"{names} would not mean in one source what it means in its own")


def _expected(
    parts: Sequence[Part], renames: Sequence[Renames], assumed: Assumptions
) -> Iterator[tuple[Item, Texts]]:
    seen: set[Texts] = set()
    for part, names in zip(parts, renames, strict=True):
        items = [(item, _renamed(item, names)) for item in part.items_with(assumed)]
        yield from (each for each in items if each[1] not in seen)
        seen.update(texts for item, texts in items if _is_private(item, part))
