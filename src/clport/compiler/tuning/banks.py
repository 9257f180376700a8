"""Pads the local arrays in which a warp's accesses fall on few banks, and so take turns.

Any padding is right for an array that is only ever subscripted. The rest of this is an estimate.
"""

from __future__ import annotations

from collections import Counter
from math import prod
from typing import NamedTuple

from clport.compiler.analysis.frequencies import Frequencies
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Array, Scalar, Space
from clport.compiler.tuning.excerpt import SUFFIX
from clport.compiler.tuning.grid import Three
from clport.syntax import tree
from clport.syntax.conditions import BINARY
from clport.syntax.tokens import Token
from clport.syntax.tree import Node
from clport.targets import WARP

_BANKS, _WORD = 32, 4
_GAP = 4
"""In words, so that vectors of four stay aligned."""
_PERIODS = tuple(1 << each for each in range(5, 11))
_LEAST_GAIN = 1.25
MOVED = f"static inline uint moved{SUFFIX}(uint period, uint i) {{ return i + i / period * {_GAP}; }}\n"
"""The function that the edits call."""


class Padding(NamedTuple):
    """A gap after each `period` elements of an array."""

    array: Variable
    period: int
    subscripts: list[tree.Subscript]

    def moved(self, index: int) -> int:
        return index + index // self.period * _GAP

    def edits(self, kernel: Body) -> dict[Token, str]:
        """Returns those that lengthen the array, and move each index."""
        tokens, declarator = kernel.function.item.tokens, self.array.declarators[0]
        words = (self.array.type.size or 0) // _WORD
        length = declarator.derivations[0].length
        assert length
        found = {tokens[tokens.index(length.first) - 1]: f"[{self.moved(words) - words} + ("}
        found[tokens[tokens.index(length.last) + 1]] = ")]"
        for each in self.subscripts:
            found[tokens[tokens.index(each.base.last) + 1]] = f"[moved{SUFFIX}({self.period}, ("
            found[each.last] = "))]"
        return found


def paddings(kernel: Body, local: Three) -> list[Padding]:
    found, frequencies = [], Frequencies(kernel)
    for array in kernel.symbols.declared:
        if subscripts := _subscripts(kernel, array):
            warps = [(_indices(kernel, e.index, local), frequencies.of(e)) for e in subscripts]
            choices = [Padding(array, period, subscripts) for period in _PERIODS]
            turns = [sum(_turns(list(map(e.moved, at))) * times for at, times in warps) for e in choices]
            if min(turns) * _LEAST_GAIN <= sum(_turns(at) * times for at, times in warps):
                found.append(choices[max(at for at, each in enumerate(turns) if each == min(turns))])
    return found


def bounded_ids(kernel: Body, local: Three) -> dict[Token, str]:
    """Returns the edits that show a compiler the local ids' range, so that it can fold the gaps."""
    edits: dict[Token, str] = {}
    for call in (each for each in kernel.symbols.calls if kernel.name_called(each) == "get_local_id"):
        if (axis := kernel.types.value(call.arguments[0])) is not None and axis in range(3):
            edits |= {call.first: f"({call.first.text}", call.last: f") % {local[axis]})"}
    return edits


def _subscripts(kernel: Body, array: Variable) -> list[tree.Subscript]:
    """Returns all the uses of a local array of words, or none unless each loads or stores an element."""
    type_, declarator = array.type, array.declarators[0]
    is_plain = isinstance(type_, Array) and isinstance(type_.element, Scalar) and type_.element.size == _WORD
    has_length = len(declarator.derivations) == 1 and declarator.derivations[0].length
    if array.space is not Space.LOCAL or not (is_plain and has_length and type_.size) or array.escapes:
        return []
    names = [
        node for node, each in kernel.symbols.variables.items() if each is array and node is not declarator
    ]
    users = [user for user in map(kernel.user, names) if isinstance(user, tree.Subscript)]
    is_all = kernel.function.item.texts.count(array.name) == len(users) + 1  # none is in a `sizeof`
    return users if is_all and all(tree.unwrapped(each.base) in names for each in users) else []


def _turns(indices: list[int]) -> int:
    return max(Counter(each % _BANKS for each in set(indices)).values())


def _indices(kernel: Body, index: Node, local: Three) -> list[int]:
    """Returns the first warp's indices in the first round of each loop."""
    lanes = range(min(WARP, prod(local)))
    ids = ([lane // prod(local[:axis]) % local[axis] for axis in range(3)] for lane in lanes)
    return [_estimate(kernel, index, each) for each in ids]


def _estimate(kernel: Body, node: Node, ids: list[int]) -> int:
    """Takes whatever it cannot follow for zero."""
    node = kernel.symbols.resolved(node)
    if (number := kernel.types.value(node)) is not None:
        return number
    if kernel.name_called(node) in ("get_local_id", "get_global_id"):
        return ids[(kernel.types.value(node.children()[-1]) or 0) % 3]
    if not isinstance(node, tree.Binary) or node.operator not in BINARY:
        return 0
    left, right = _estimate(kernel, node.left, ids), _estimate(kernel, node.right, ids)
    is_defined = {"/": right != 0, "%": right != 0, "<<": right in range(32), ">>": right in range(32)}
    return int(BINARY[node.operator](left, right)) if is_defined.get(node.operator, True) else 0
