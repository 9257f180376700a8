"""Finds the accesses to shared memory whose order lockstep does not settle.

Two lanes' accesses are in order if both lanes were active together at some point from the first to the
second. So the arms of an `if` have no order. Two sub-groups' accesses need a barrier between them.
"""

import numpy as np

from .errors import require

Mask = np.ndarray


class Clock:
    """Counts accesses, and knows up to which count those of one work-item precede another's next."""

    def __init__(self, sub_groups: np.ndarray, groups: np.ndarray):
        self.now = 0
        self.same_sub_group = sub_groups[:, None] == sub_groups
        self.same_group = groups[:, None] == groups
        self.together = np.zeros(self.same_group.shape, np.int32)
        self.fenced = np.zeros(len(groups), np.int32)

    def meet(self, mask: Mask) -> None:
        self.together[self.same_sub_group & mask & mask[:, None]] = self.now

    def barrier(self, mask: Mask) -> None:
        self.fenced[mask] = self.now

    def settled(self, mask: Mask, is_local: bool) -> np.ndarray:
        """By active work-item, and by other work-item. The barriers of kernels fence only local memory."""
        fenced = self.same_group[mask] * self.fenced[mask, None] * is_local
        return np.maximum(self.together[mask], fenced)


class SharedWords:
    """Words that several work-items can reach, with the time of each one's last load and store."""

    def __init__(self, words: np.ndarray, clock: Clock, is_local: bool):
        self.words = words
        self.clock = clock
        self.is_local = is_local
        self.loaded, self.stored = np.zeros((2, len(words), len(clock.fenced)), np.int32)

    def load(self, at: np.ndarray, mask: Mask) -> np.ndarray:
        """`at` and the result have an entry for each active work-item."""
        require(not self.is_local or self.stored[at].any(axis=1), "load of local memory that is not set")
        self._access(self.loaded, self.stored[at], at, mask)
        return self.words[at]

    def store(self, at: np.ndarray, values: np.ndarray, mask: Mask) -> None:
        require(len(np.unique(at)) == len(at), "two work-items store to one address at once")
        self._change(at, mask)
        self.words[at] = values

    def combine(self, at: np.ndarray, operation: np.ufunc, values: np.ndarray, mask: Mask) -> None:
        """An atomic that commutes, so that work-items may share an address."""
        self.load(at, mask)
        self._change(at, mask)
        operation.at(self.words, at, values)

    def _change(self, at: np.ndarray, mask: Mask) -> None:
        self._access(self.stored, np.maximum(self.stored[at], self.loaded[at]), at, mask)

    def _access(self, times: np.ndarray, conflicting: np.ndarray, at: np.ndarray, mask: Mask) -> None:
        self.clock.now += 1
        self.clock.meet(mask)
        require(conflicting <= self.clock.settled(mask, self.is_local), "a race that lockstep leaves open")
        times[at, np.flatnonzero(mask)] = self.clock.now
