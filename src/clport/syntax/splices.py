"""Line splices. One may fall anywhere, so readers work on the joined text and map offsets back."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Protocol

SPLICE = re.compile(r"\\[ \t]*(?:\r\n|\r|\n)")
_AROUND_SPLICES = re.compile(f"({SPLICE.pattern})")


class Span(Protocol):
    start: int
    end: int


class Joined:
    def __init__(self, written: str) -> None:
        self.text, self._joins, self._removed = written, [], [0]
        if "\\" in written:
            pieces = _AROUND_SPLICES.split(written)
            self.text = "".join(pieces[::2])
            self._joins = list(accumulate(map(len, pieces[:-1:2])))
            self._removed += accumulate(map(len, pieces[1::2]))

    def before_splices(self, offset: int) -> int:
        """The written offset for one in `text`, short of any splices that were there."""
        return offset + self._removed[bisect_left(self._joins, offset)]

    def after_splices(self, offset: int) -> int:
        return offset + self._removed[bisect_right(self._joins, offset)]

    def restore(self, spans: Iterable[Span], base: int) -> None:
        """Moves ranges of `text`, given in order, to where they are written in a file at `base`."""
        shift, next_join = base, 0
        for span in spans:
            if span.end <= next_join:
                span.start += shift
                span.end += shift
            else:
                passed = bisect_left(self._joins, span.end)
                shift = base + self._removed[passed]
                next_join = self._joins[passed] if passed < len(self._joins) else len(self.text)
                span.start = base + self.after_splices(span.start)
                span.end += shift
