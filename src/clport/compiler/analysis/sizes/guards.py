"""Kernels that compare their sub-group size with a constant."""

from __future__ import annotations

from collections.abc import Iterator

from clport.catalog.builtins import Kind
from clport.compiler.analysis.sizes.clues import ANY_SIZE, Clue
from clport.compiler.analysis.sizes.reading import Reading, Site


def clues(reading: Reading) -> list[Clue]:
    """Rules out each size for which the kernel skips all its work, as after `if (size != 16) return;`."""
    test = next(_tests(reading), None)
    if not test:
        return []
    work = _work(reading)
    sizes = frozenset(size for size in ANY_SIZE if any(reading.is_live(each, size) for each in work))
    if sizes == ANY_SIZE or not sizes:
        return []
    return [Clue(sizes, test.offset, "tests the size", reading.is_conditional(test))]


def adapts(reading: Reading) -> bool:
    """Whether the size decides any branch. The kernel may then discard what it reads from a missing lane."""
    return any(_tests(reading))


def _tests(reading: Reading) -> Iterator[Site]:
    for frame in reading.frames if reading.asks_for_size else ():
        for block in frame.flow.blocks:
            test = block.condition
            if not test or reading.size not in reading.sources(frame.expressions.condition(test)):
                continue
            if any(reading.outcome(frame, block, size) is not None for size in ANY_SIZE):
                yield Site(frame, test)


def _work(reading: Reading) -> list[Site]:
    """Returns the exchanges and blocks, or in a kernel with none, the stores."""
    operations = [site for site, builtin, _ in reading.calls() if builtin.kind is not Kind.QUERY]
    return operations or [each.site for each in reading.addresses if each.access.writes]
