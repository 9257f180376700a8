"""A trigger is a reason, other than sub-groups, for which a source needs porting."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.includes import written_texts
from clport.syntax.preprocessor import Program


class Hint(Protocol):
    """A hint is a quick test of a source's text: a compiled pattern, or anything with its `search`."""

    def search(self, text: str, /) -> object: ...


class Trigger(NamedTuple):
    hint: Callable[[Options], Hint | None]
    """Returns a test that spares most sources from being preprocessed, or None if the trigger is off."""
    applies: Callable[[Unit, Options], bool]
    is_opt_in: bool = False
    """The user asked for it, so a source that cannot be read is an error, and not a fragment to leave."""


def suspected(triggers: Iterable[Trigger], program: Program, options: Options) -> list[Trigger]:
    hints = {each: hint for each in triggers if (hint := each.hint(options))}
    texts = written_texts(program) if hints else None
    if texts is None:
        return list(hints)
    texts += (options.defines or {}).values()
    return [each for each, hint in hints.items() if any(map(hint.search, texts))]
