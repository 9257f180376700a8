"""Private values that have a part for each lane, and so bound the size: bit masks and vectors."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd

from clport.compiler.analysis.numbering.algebra import object_of
from clport.compiler.analysis.numbering.locations import Storage
from clport.compiler.analysis.numbering.polynomials import Value
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue, at_most
from clport.compiler.analysis.sizes.reading import Reading, Site, without_wrapping
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Scalar, Type
from clport.syntax import tree

_JOINING = ("reduce_add", "reduce_or")
"""These put the lanes' bits together."""


def clues(reading: Reading) -> Iterator[Clue]:
    by_lane = (
        (*_shifts(reading), *_vectors(reading), *_keys(reading)) if reading.uses("sub_group_local_id") else ()
    )
    for lanes, site, what in (*_masks(reading), *by_lane):
        is_tested = any(reading.lane in reading.sources(each) for each in reading.conditions(site))
        if lanes in LIKELY_SIZES[:2] and reading.is_live(site) and not is_tested:
            yield Clue(at_most(lanes), site.offset, what, reading.is_conditional(site), is_weak=True)


def _shifts(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields 8 for a shift of 32 bits by `4 * lane`."""
    for frame in reading.frames:
        for node in frame.body.symbols.position:
            if (spacing := _bits_a_lane(reading, Site(frame, node))) and isinstance(
                word := frame.body.types.of(node), Scalar
            ):
                lanes = word.bits // spacing
                yield lanes, Site(frame, node), f"has a word with bits for {lanes} lanes"


def _masks(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields 8 for a sum of `x << lane`, or a ballot, that is kept in a byte."""
    for site, builtin, arguments in reading.calls():
        body, word, spacing = site.frame.body, site.node, 0
        if builtin.name.endswith(_JOINING) and builtin.result == "sub-group" and len(arguments) == 1:
            spacing = _bits_a_lane(reading, Site(site.frame, body.symbols.resolved(arguments[0])))
        elif builtin.name == "sub_group_ballot" and isinstance(word := body.user(word), tree.Member):
            spacing = int(word.name in ("x", "s0"))
        if spacing and isinstance(kept := _kept_as(body, word), Scalar):
            lanes = kept.bits // spacing
            yield lanes, site, f"has a mask for {lanes} lanes"


def _keys(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields 16 for the minimum or maximum of `x << 4 | lane`, whose low bits say which lane has won."""
    for site, builtin, arguments in reading.calls():
        if (
            builtin.name.endswith(("reduce_min", "reduce_max"))
            and builtin.result == "sub-group"
            and arguments
        ):
            key = reading.with_quotients(without_wrapping(site.frame.value(arguments[0])))
            rest = key - Value.of(reading.lane)
            if reading.lane not in rest.symbols:
                lanes = gcd(*rest.terms.values())
                yield lanes, site, f"has a key with bits for {lanes} lanes"


def _bits_a_lane(reading: Reading, site: Site) -> int:
    """Returns 4 for a shift by `4 * lane`, and 0 for any node that is no shift by a multiple of the lane."""
    frame, node = site
    if not isinstance(node, tree.Binary) or node.operator not in ("<<", ">>"):
        return 0
    if frame.body.types.value(node.right) is not None:
        return 0
    distance = frame.value(node.right)
    return max(distance.terms.get((reading.lane,), 0), 0) if len(distance.terms) == 1 else 0


def _kept_as(body: Body, word: tree.Node) -> Type:
    """Returns the type that a value is converted to at once."""
    user = body.user(word)
    if isinstance(user, tree.Declarator):
        return next(each.type for each in body.symbols.declared if user in each.declarators)
    return body.types.of(user if isinstance(user, tree.Cast | tree.Assignment) else word)


def _vectors(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields 8 for `((float*)&v)[lane]`, where `v` is a `float8`."""
    for frame in reading.frames:
        for node in (each for each in frame.body.symbols.position if type(each) is tree.Subscript):
            if (
                frame.body.types.value(node.index) is not None
                or frame.value(node.index).symbol is not reading.lane
            ):
                continue
            address, size, _ = frame.locations.of(node)
            whole = object_of(address)
            if not (
                whole and isinstance(storage := whole.subject, Storage) and storage.frame and size.constant
            ):
                continue
            if storage.variable.is_private and address == Value.of(whole) + Value.of(reading.lane) * size:
                lanes = (storage.variable.type.size or 0) // size.constant
                yield lanes, Site(frame, node), f"has a vector for {lanes} lanes"
