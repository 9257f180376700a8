"""Which lines of a file differ from those of its port.

`difflib` searches both texts for their longest match, again and again. A port keeps most lines and their
order, so it is enough to read the two side by side, and to leave `difflib` the places where they part.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, starmap
from operator import lt
from typing import NamedTuple


class Difference(NamedTuple):
    """A range of the old lines, and the range of the new ones that stands in its place."""

    old: range
    new: range


def differences(old: list[bytes], new: list[bytes]) -> Iterator[Difference]:
    at = to = 0
    for start, other, length in (*_matches(old, new), (len(old), len(new), 0)):
        if (at, to) != (start, other):
            yield Difference(range(at, start), range(to, other))
        at, to = start + length, other + length


def _matches(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, int]]:
    """Yields each run of equal lines, as its start in both texts and its length."""
    at = to = 0
    for start, other in (*_anchors(old, new), (len(old), len(new))):
        if start < at or other < to:
            continue
        first, other_first = start, other
        while first > at and other_first > to and old[first - 1] == new[other_first - 1]:
            first, other_first = first - 1, other_first - 1
        if first > at and not set(old[at:first]).isdisjoint(new[to:other_first]):
            between = SequenceMatcher(None, old[at:first], new[to:other_first]).get_matching_blocks()
            yield from ((at + a, to + b, length) for a, b, length in between[:-1])
        at, to = start, other
        while at < len(old) and to < len(new) and old[at] == new[to]:
            at, to = at + 1, to + 1
        if at > first:
            yield first, other_first, at - first


def _anchors(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """Returns the longest ordered run of pairs: a line that is unique in `old`, and its first in `new`."""
    counts, places = Counter(old), dict(zip(reversed(new), reversed(range(len(new))), strict=True))
    pairs = [(at, places[line]) for at, line in enumerate(old) if counts[line] == 1 and line in places]
    if all(starmap(lt, pairwise([place for _, place in pairs]))):
        return pairs
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        lengths.append(length := bisect_left(ends, place))
        ends[length : length + 1] = (place,)
    chosen, wanted = [], len(ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            chosen.append(pair)
            wanted -= 1
    return chosen[::-1]
