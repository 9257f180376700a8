"""Sums up many diagnostics as a few causes, ranked by how much each affects."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, get_args

from clport.base.diagnostics import Code, Diagnostic, Severity, visible
from clport.base.explanations import explanations

T = TypeVar("T", bound=Hashable)
Affected = Mapping[Diagnostic, Collection[T]]
"""For each diagnostic, the files or the kernels that it affects."""

_NAMING = {each.value for each in (Code.UNPORTED_BUILTIN, Code.UNGUARDED)}
"""The codes whose messages start by naming what is at fault."""
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Cause(Generic[T]):
    """A cause stands for all diagnostics with one code and one severity."""

    code: str
    severity: Severity
    affected: frozenset[T]
    advice: str
    """The advice that serves most of what it affects."""
    names: tuple[str, ...]
    """The built-ins at fault, those that affect most first."""
    first: Diagnostic

    @property
    def title(self) -> str:
        return explanations()[self.code].title

    @property
    def commonest_names(self) -> str:
        more = len(self.names) - _NAMES_SHOWN
        return ", ".join(self.names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0)


def ranked(affected: Affected[T]) -> list[Cause[T]]:
    """Returns the causes with errors first, and within a severity those that affect most."""
    groups: defaultdict[tuple[str, Severity], dict[Diagnostic, Collection[T]]] = defaultdict(dict)
    for found, some in affected.items():
        groups[found.code, found.severity][found] = some
    order = get_args(Severity)
    return sorted(
        map(_cause, groups.values()), key=lambda e: (order.index(e.severity), -len(e.affected), e.code)
    )


def _cause(group: Affected[T]) -> Cause[T]:
    first = next(iter(group))
    pairs = [(found, each) for found, some in group.items() for each in some]
    advice = _by_reach([(found.advice, each) for found, each in pairs]) or (first.advice,)
    names = _by_reach([(name, each) for found, each in pairs for name in _names_in(found)])
    return Cause(first.code, first.severity, frozenset(e for _, e in pairs), advice[0], names, first)


def _names_in(found: Diagnostic) -> list[str]:
    return re.findall(r"^`(\w+)`", found.message) if found.code in _NAMING else []


def _by_reach(pairs: Sequence[tuple[str, Hashable]]) -> tuple[str, ...]:
    """Returns the texts, those that are paired with the most distinct things first."""
    return tuple(text for text, _ in Counter(text for text, _ in dict.fromkeys(pairs)).most_common())


def table(causes: Sequence[Cause[T]], size: Callable[[Cause[T]], str]) -> Iterator[str]:
    """Yields the lines of a summary for a terminal. `size` says how much a cause affects."""
    if not causes:
        return
    counts = list(map(size, causes))
    width = max(map(len, counts))
    yield "By cause (`clport explain CODE` says more):"
    for cause, number in zip(causes, counts, strict=True):
        head = f"  {number:>{width}}  {cause.severity:<7}  {cause.code}  "
        yield head + cause.title
        if cause.names:
            yield visible(" " * len(head) + cause.commonest_names)
        yield visible(" " * len(head) + f"next: {cause.advice}")


def hidden_notes(number: int) -> str:
    return f"{count(number, 'note')} not shown; -v shows {'it' if number == 1 else 'them'}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
