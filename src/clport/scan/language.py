"""Finds what in a source's language needs a port, and which kernels reach it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from clport.compiler.lower.language import causes
from clport.compiler.lower.triggers import suspected
from clport.compiler.sema.unit import Function, Unit, declared_names
from clport.options import Options
from clport.scan import places
from clport.scan.model import Construct
from clport.syntax.outline import Item
from clport.syntax.tokens import Token


class Constructs:
    """These are the constructs of one source. `aims` has the options of each target, by its label."""

    def __init__(self, unit: Unit, aims: Mapping[str, Options]) -> None:
        self._unit = unit
        self._tokens: dict[Construct, list[Token]] = {}
        triggers = [cause.trigger for cause in causes.CAUSES]
        suspects = {label: suspected(triggers, unit.program, each) for label, each in aims.items()}
        for cause in causes.CAUSES:
            targets = tuple(label for label in aims if cause.trigger in suspects[label])
            for token in cause.find(unit, aims[targets[0]]) if targets else ():
                at = places.place(unit.sources, token.shown_at)
                self._tokens.setdefault(Construct(at, cause.name, cause.phrase, targets), []).append(token)

    def reached_by(self, kernels: Iterable[Function]) -> tuple[Construct, ...]:
        """Returns those in the kernels, in what they call, and in the declarations that these name."""
        if not self._tokens:
            return ()
        items = [item for kernel in kernels for function in kernel.reach for item in function.items]
        items += self._declarations_named(set[str]().union(*(item.words for item in items)))
        reached = {token.place for item in items for token in item.tokens}
        found = (each for each, tokens in self._tokens.items() if any(t.place in reached for t in tokens))
        return tuple(sorted(found))

    def apart_from(self, known: Iterable[Construct]) -> tuple[Construct, ...]:
        return tuple(sorted(self._tokens.keys() - set(known)))

    def _declarations_named(self, words: set[str]) -> list[Item]:
        found: list[Item] = []
        for item in reversed(self._unit.declarations):  # a declaration names only earlier ones
            if item.name in words or not words.isdisjoint(declared_names(item)):
                found.append(item)
                words = words | item.words
        return found
