"""Finds, in a set of accesses, one whose order against another access can matter.

A set is an integer with a bit for each access. Accesses whose addresses have one form share a bucket, and a
hull of many is tested at once, so that a kernel with n accesses does not cost n squared proofs.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.memory.dependence import Dependence
from clport.compiler.analysis.memory.exemptions import Exemptions
from clport.compiler.analysis.memory.guards import Guard
from clport.compiler.analysis.memory.origins import Origins
from clport.compiler.analysis.memory.regions import Hull, Region
from clport.compiler.analysis.numbering.locations import Storage
from clport.compiler.analysis.numbering.polynomials import Symbol, axes_of
from clport.compiler.sema.types import Space

_FEW = 4
"""So many accesses are compared one by one."""


def members(accesses: int) -> Iterator[int]:
    """Yields the indices in a set, from the last to the first."""
    while accesses:
        index = accesses.bit_length() - 1
        yield index
        accesses ^= 1 << index


class Conflicts:
    def __init__(self, accesses: list[Access], dependence: Dependence, exemptions: Exemptions) -> None:
        self.accesses = accesses
        self.dependence = dependence
        self._exemptions = exemptions
        self.loads = self.stores = 0
        self._by_origins: dict[Origins, int] = {}
        for access in accesses:
            self.loads |= access.reads << access.index
            self.stores |= access.writes << access.index
            self._by_origins[access.origins] = self._by_origins.get(access.origins, 0) | 1 << access.index
        self._rivals: dict[Origins, int] = {}
        self._buckets: dict[Hashable, _Bucket] = {}
        self._bucket_of: dict[int, _Bucket] = {}
        self._filed = 0
        self._verdicts: dict[tuple[int, int, Symbol | None], bool] = {}
        self._proofs: dict[Hashable, bool] = {}
        """Whether two regions are apart. A template's builds each have their own accesses, mostly alike."""

    def find(self, earlier: int, later: Access, carrier: Symbol | None = None) -> Access | None:
        """Returns one of the `earlier` accesses that is not proved to be apart from `later`."""
        earlier &= self.rivals_of(later)
        if earlier.bit_count() <= _FEW:
            return self._first(earlier, later, carrier)
        unfiled = earlier & ~self._filed
        if unfiled.bit_count() > _FEW and (
            found := self._first(1 << unfiled.bit_length() - 1, later, carrier)
        ):
            return found  # without the addresses of all the others
        self._file(unfiled)
        while earlier:
            bucket = self._bucket_of[earlier.bit_length() - 1]
            if found := self._search(bucket, earlier & bucket.bits, later, carrier):
                return found
            earlier &= ~bucket.bits
        return None

    def rivals_of(self, access: Access) -> int:
        """Returns the accesses that may be to the same object, less the loads if it is one."""
        return self._sharing_objects(access.origins) & (-1 if access.writes else self.stores)

    def _sharing_objects(self, origins: Origins) -> int:
        if origins not in self._rivals:
            pairs = self._by_origins.items()
            self._rivals[origins] = sum(bits for other, bits in pairs if _may_share(origins, other))
        return self._rivals[origins]

    def _first(self, earlier: int, later: Access, carrier: Symbol | None) -> Access | None:
        for index in members(earlier):
            if (key := (index, later.index, carrier)) not in self._verdicts:
                self._verdicts[key] = self._conflict(self.accesses[index], later, carrier)
            if self._verdicts[key]:
                return self.accesses[index]
        return None

    def _conflict(self, earlier: Access, later: Access, carrier: Symbol | None) -> bool:
        if self._exemptions.covers(earlier, later) or _is_private(earlier) or _is_private(later):
            return False
        return not self._are_apart(earlier.region, later.region, carrier)

    def _are_apart(self, earlier: Region, later: Region, carrier: Symbol | None) -> bool:
        if (verdict := self._proofs.get((earlier.identity, later.identity, carrier))) is None:
            verdict = self.dependence.are_apart(earlier, later, carrier)
            self._proofs[earlier.identity, later.identity, carrier] = verdict
        return verdict

    def _file(self, fresh: int) -> None:
        self._filed |= fresh
        for index in reversed(list(members(fresh))):
            region = self.accesses[index].region
            shape = frozenset((m, c if axes_of(m) else 0) for m, c in region.address.terms.items() if m)
            bucket = self._bucket_of[index] = self._buckets.setdefault((shape, region.extent), _Bucket())
            bucket.add(self.accesses[index])

    def _search(self, bucket: _Bucket, earlier: int, later: Access, carrier: Symbol | None) -> Access | None:
        """Halves the bucket until each part's hull is apart from `later`, or has few of `earlier`."""
        parts = [(0, len(bucket.accesses))]
        while parts:
            start, end = parts.pop()
            if (inside := earlier & bucket.bits_of(start, end)).bit_count() <= _FEW:
                if found := self._first(inside, later, carrier):
                    return found
            elif not self._is_apart_from_hull(_Range(bucket, start, end), later.region, carrier):
                middle = _middle(start, end)
                parts += (start, middle), (middle, end)
        return None

    def _is_apart_from_hull(self, hull: _Range, later: Region, carrier: Symbol | None) -> bool:
        if (verdict := self._proofs.get((hull, later.identity, carrier))) is None:
            verdict = self.dependence.are_apart(hull.bucket.region(hull.start, hull.end), later, carrier)
            self._proofs[hull, later.identity, carrier] = verdict
        return verdict


class _Range(NamedTuple):
    bucket: _Bucket
    start: int
    end: int


class _Bucket:
    def __init__(self) -> None:
        self.accesses: list[Access] = []
        self.bits = 0
        self._hulls: dict[tuple[int, int], Hull] = {}
        self._guards: dict[tuple[int, int], Guard] = {}
        self._bits: dict[tuple[int, int], int] = {}

    def add(self, access: Access) -> None:
        self.accesses.append(access)
        self.bits |= 1 << access.index

    def bits_of(self, start: int, end: int) -> int:
        if end - start == len(self.accesses):
            return self.bits
        if end - start <= 2 * _FEW:
            return sum(1 << each.index for each in self.accesses[start:end])
        if (start, end) not in self._bits:
            middle = _middle(start, end)
            self._bits[start, end] = self.bits_of(start, middle) | self.bits_of(middle, end)
        return self._bits[start, end]

    def region(self, start: int, end: int) -> Region:
        """Returns one that covers those of a range of the accesses."""
        return self._hull(start, end).region(lambda: self._guard(start, end))

    def _guard(self, start: int, end: int) -> Guard:
        if end - start == 1:
            return self.accesses[start].region.guard
        if (start, end) not in self._guards:
            middle = end - 1 if (start, end - 1) in self._guards else _middle(start, end)
            self._guards[start, end] = self._guard(start, middle).common(self._guard(middle, end))
        return self._guards[start, end]

    def _hull(self, start: int, end: int) -> Hull:
        if end - start == 1:
            return Hull.of(self.accesses[start].region)
        if (start, end) not in self._hulls:
            middle = end - 1 if (start, end - 1) in self._hulls else _middle(start, end)
            self._hulls[start, end] = self._hull(start, middle).joined(self._hull(middle, end))
        return self._hulls[start, end]


def _middle(start: int, end: int) -> int:
    """Splits at a power of two, so that the first part stays the same while the bucket grows."""
    return start + (1 << (end - start - 1).bit_length() - 1)


def _may_share(first: Origins, second: Origins) -> bool:
    return not first.isdisjoint(second) or any(isinstance(each, Space) for each in (*first, *second))


def _is_private(access: Access) -> bool:
    """Whether a generic pointer has turned out to lead to a private variable."""
    storage = access.region.base and access.region.base.subject
    return isinstance(storage, Storage) and storage.frame is not None and storage.variable.is_private
