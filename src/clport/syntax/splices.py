"""Line splices. One may fall anywhere, so readers work on the joined text and map offsets back."""

import re
from bisect import bisect_left, bisect_right

SPLICE = re.compile(r"\\[ \t]*(?:\r\n|\r|\n)")


class Joined:
    def __init__(self, written: str) -> None:
        self._joins: list[int] = []
        self._removed = [0]
        for splice in SPLICE.finditer(written):
            self._joins.append(splice.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(splice[0]))
        self.text = SPLICE.sub("", written) if self._joins else written

    def before_splices(self, offset: int) -> int:
        """The written offset for one in `text`, short of any splices that were there."""
        return offset + self._removed[bisect_left(self._joins, offset)]

    def after_splices(self, offset: int) -> int:
        return offset + self._removed[bisect_right(self._joins, offset)]
