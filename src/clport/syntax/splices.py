"""Line splices. One may fall anywhere, so readers work on the joined text and map offsets back."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

SPLICE = re.compile(r"\\[ \t]*(?:\r\n|\r|\n)")
_AROUND_SPLICES = re.compile(f"({SPLICE.pattern})")


class Joined:
    def __init__(self, written: str) -> None:
        self.text, self._joins, self._removed = written, [], [0]
        if "\\" in written:
            pieces = _AROUND_SPLICES.split(written)
            self.text = "".join(pieces[::2])
            self._joins = list(accumulate(map(len, pieces[:-1:2])))
            self._removed += accumulate(map(len, pieces[1::2]))

    def before_splices(self, offset: int) -> int:
        """Returns the written offset for one in `text`, before any splices that were removed there."""
        return offset + self._removed[bisect_left(self._joins, offset)]

    def after_splices(self, offset: int) -> int:
        return offset + self._removed[bisect_right(self._joins, offset)]

    def stretch_to(self, end: int) -> tuple[int, int]:
        """Returns how much was removed before `end`, and the offset of the next splice in `text`."""
        passed = bisect_left(self._joins, end)
        return self._removed[passed], self._joins[passed] if passed < len(self._joins) else len(self.text)
