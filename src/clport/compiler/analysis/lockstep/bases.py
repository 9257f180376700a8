"""Tells whether two addresses start from different bases that are loaded from local memory."""

from __future__ import annotations

from clport.compiler.analysis.lockstep.evaluation import shared_place
from clport.compiler.analysis.lockstep.numbering import LOCAL_ID, GroupNumbering
from clport.compiler.analysis.numbering.polynomials import Symbol, Value

_WRAPPING = ("^", "&", "%", "floor%")


def have_own_bases(numbering: GroupNumbering, first: Value, second: Value) -> bool:
    """Whether each of two addresses adds an element that the other does not.

    A trial gives all elements one number, and so has made up the distance between such addresses.
    """
    ours, theirs = _bases(numbering, first), _bases(numbering, second)
    return not (ours <= theirs or theirs <= ours)


def _bases(numbering: GroupNumbering, address: Value) -> set[Value]:
    """Returns the places of the elements that move an address alike for all work-items."""
    found, seen, pending = set(), set[Symbol](), [address]
    while pending:
        terms = (each for each in pending.pop().terms if all(e.operator != LOCAL_ID for e in each))
        for symbol in {each for term in terms for each in term} - seen:
            seen.add(symbol)
            if place := shared_place(numbering, symbol):
                found.add(place)
            elif join := numbering.joins.get(symbol):
                pending += join.operands.values()
            elif symbol.operator not in _WRAPPING:
                pending += symbol.operands
    return found
