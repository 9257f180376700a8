"""A line at the foot of a terminal that another program is writing to.

The other rows become a scrolling region, so the program's output never reaches this line, and its cursor
stays where it was. Each change is one write, which the terminal does not interleave with another's.
"""

import os

_SAVE, _RESTORE, _ERASE = "\x1b7", "\x1b8", "\x1b[0m\x1b[2K"
_MAKE_ROOM = "\x1bD\x1b[A"
"""Down and up again, which scrolls only if the cursor is in the last row."""


class StatusLine:
    def __init__(self, terminal: int) -> None:
        self._terminal = terminal
        self._size: os.terminal_size | None = None
        """The terminal's size, while the line is shown."""
        self._text = ""

    def show(self, text: str) -> None:
        size = os.get_terminal_size(self._terminal)
        if size != self._size:
            self.hide()
        if size.lines < 3 or text == self._text:
            return
        start = "" if self._size else _MAKE_ROOM
        self._size, self._text = size, text
        region, foot = f"\x1b[1;{size.lines - 1}r", f"\x1b[{size.lines};1H"
        self._write(f"{start}{_SAVE}{region}{foot}{_ERASE}{text[: size.columns - 1]}{_RESTORE}")

    def hide(self) -> None:
        if self._size:
            self._write(f"{_SAVE}\x1b[r\x1b[{self._size.lines};1H{_ERASE}{_RESTORE}")
        self._size, self._text = None, ""

    def _write(self, text: str) -> None:
        os.write(self._terminal, text.encode())
