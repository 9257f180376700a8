"""Keeps an output from being more readable than the files whose text it holds."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path


def allowed(inputs: Iterable[Path], output: Path, group: int) -> int:
    """Returns the widest mode for `output`, a file of `group`, that admits only readers of all `inputs`."""
    mode = 0o7777
    for status, for_others in (gate for each in set(inputs) for gate in _gates(each, output)):
        if not status.st_mode & for_others:
            admits_group = status.st_mode & for_others << 3 and status.st_gid == group
            mode &= ~0o006 if admits_group else ~0o066
    return mode


def is_exposed(output: Path, inputs: Iterable[Path]) -> bool:
    """Returns whether the file that is there can be read by someone who cannot read all of `inputs`."""
    if not os.path.isfile(output):
        return False
    status = output.stat()
    return bool(status.st_mode & 0o044 & ~allowed(inputs, output, status.st_gid))


def default_mode() -> int:
    """Returns the permissions of a new file."""
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask


def _gates(path: Path, output: Path) -> Iterator[tuple[os.stat_result, int]]:
    """Yields the status of a file and of its folders that `output` is not in, with the bit for others."""
    if os.path.isfile(path):
        real, shared = Path(os.path.realpath(path)), set(Path(os.path.realpath(output)).parents)
        yield real.stat(), stat.S_IROTH
        yield from ((each.stat(), stat.S_IXOTH) for each in real.parents if each not in shared)
