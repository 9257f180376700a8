"""Finds the later waves of a work-group in which an address takes a new form, as `t[lid ^ lid >> 8]` does.

The usual trials run the first wave, where such a quotient or test is the same for all.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from clport.compiler.analysis.lockstep.evaluation import WAVE, FirstRounds, Launch, is_of_ids
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.turning_points import EDGES
from clport.compiler.analysis.numbering.polynomials import Value


def later_waves(slice_: Slice, launches: list[Launch]) -> Iterator[list[Launch]]:
    """Yields the launches that have such a wave, for each. `launches` start with the largest."""
    numbering = slice_.numbering
    placing = numbering.inputs(each.region.address for each in slice_.accesses)
    edges = (Value.of(each) for each in placing if each.operator in EDGES)
    if not (unchanged := [each for each in edges if is_of_ids(numbering, each)]):
        return
    seen: dict[Value, set[int]] = {}
    for first in range(0, prod(launches[0].shape), WAVE):
        wave = FirstRounds(numbering, slice_.space, launches[0]._replace(first=first))
        numbers = {each: set(wave.spread(wave.of(each) or 0)) for each in unchanged}
        if seen and any(numbers[each] != seen[each] for each in unchanged):
            yield [each._replace(first=first) for each in launches if prod(each.shape) > first]
        seen = seen or numbers
        unchanged = [each for each in unchanged if len(seen[each]) == 1 and numbers[each] == seen[each]]
