"""Reads `LOOP(N, i, { ... })` as a loop, where the host's `N` picks a macro that repeats the block.

No one expansion stands for every `N`, but a `for` does. The block stays the file's own text, with its
directives. What comes before and after it become two stand-ins, which a port writes out together or
not at all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from clport.base.source import SourceError
from clport.syntax.definitions import Definitions
from clport.syntax.expander import Expander
from clport.syntax.tokens import NAME, Invocation, Token, new_token, split_arguments, tokenize

_BLOCK = "clport_block"
_ROUND = "clport_round"


class Repeat(NamedTuple):
    head: Invocation
    tail: Invocation
    length: int
    """How many written tokens the head stands for."""
    closer: Token


class Repeats:
    """The repeated blocks of one configuration, whose `tokens` grow as it is preprocessed."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._open: list[tuple[int, Repeat]] = []

    @property
    def may_start(self) -> bool:
        return bool(self._tokens) and self._tokens[-1].text in (";", "{", "}")

    def start(self, repeat: Repeat) -> list[Token]:
        """Notes that a repeated block begins, and returns the tokens of the loop's head."""
        self._open.append((len(self._tokens), repeat))
        return repeat.head.tokens

    def close(self) -> None:
        """Puts each tail in place of its call's last parenthesis."""
        tokens = self._tokens
        for start, repeat in reversed(self._open):
            at = next((i for i in range(start, len(tokens)) if tokens[i].start == repeat.closer.start), None)
            if at is None:
                raise SourceError(f"the call of `{repeat.head.name}` is never closed", repeat.head.start)
            tokens[at : at + 1] = repeat.tail.tokens


class Candidate(NamedTuple):
    """A macro use that takes a block, and one of the host's macros."""

    call: tuple[Token, ...]
    """What comes before the block."""
    closer: Token
    counts: tuple[Token, ...]
    """The arguments that may say how often."""


def read_candidate(
    written: Iterator[Token], expander: Expander, is_open: Callable[[str], bool]
) -> Candidate | None:
    """Returns a macro use that is written like a repeated block.

    `written` is the file's code in all branches, from the name of a macro that starts a statement.
    """
    parts = _parts(written)
    if parts is None:
        return None
    call, block, closer = parts
    counts = [each[0] for each in split_arguments(call[2:-1]) if len(each) == 1 and is_open(each[0].text)]
    return (
        Candidate(tuple(call), closer, tuple(counts)) if counts and not _may_jump(block, expander) else None
    )


def read_repeat(candidate: Candidate, expander: Expander, definitions: Definitions) -> Repeat | None:
    """Returns the loop that a macro use amounts to, if it repeats its block a host's number of times."""
    call, closer, counts = candidate

    def expanded(count: Token, value: str) -> list[Token]:
        tokens = [_like(count, value)[0] if token is count else token for token in call]
        return _statements(expander.expand_directive([*tokens, *_like(closer, f"{_BLOCK})")]))

    for count in counts:
        try:
            stem = next((token.stem for token in expanded(count, count.text)[:1]), "")
            numbers = definitions.family(stem) if stem else []
            once = expanded(count, "1") if 1 in numbers else []
            if once and all(_texts(expanded(count, str(n))) == _texts(once) * n for n in numbers):
                return _as_loop(call, closer, count, once)
        except SourceError:
            return None
    return None


def _parts(written: Iterator[Token]) -> tuple[list[Token], list[Token], Token] | None:
    """Splits `NAME(..., {...})` into what comes before the block, the block, and the last parenthesis."""
    tokens: list[Token] = []
    depth = start = 0
    for token in written:
        if token.text == "{" and depth == 1 and not start and tokens[-1].text == ",":
            start = len(tokens)
        depth += (token.text in ("(", "{")) - (token.text in (")", "}"))
        tokens.append(token)
        if start and depth == 1:
            closer = next(written, token)
            return (tokens[:start], tokens[start:], closer) if closer.text == ")" else None
        if len(tokens) > 1 and depth < 1:
            break
    return None


def _may_jump(block: Iterable[Token], expander: Expander) -> bool:
    """Whether the block may hold `break` or `continue`, which would mean something else in a loop."""
    words = {token.text for token in block}
    fresh = set(words)
    while fresh:
        fresh = {
            word for name in fresh if name in expander.macros for word in expander.macros[name].words
        } - words
        words |= fresh
    return not words.isdisjoint(("break", "continue"))


def _statements(tokens: list[Token]) -> list[Token]:
    """Returns the tokens without the empty statements."""
    pairs = zip([";", *_texts(tokens)], tokens, strict=False)
    return [token for previous, token in pairs if (previous, token.text) != (";", ";")]


def _as_loop(call: tuple[Token, ...], closer: Token, count: Token, once: list[Token]) -> Repeat | None:
    """Returns the loop, if one round is the block, in any parentheses, followed by other statements."""
    texts = _texts(once)
    depth = texts.index(_BLOCK) if texts.count(_BLOCK) == 1 else -1
    opening = ["("] * depth + [_BLOCK] + [")"] * depth + [";"]
    rest = once[len(opening) :]
    if depth < 0 or texts[: len(opening)] != opening or texts[-1] != ";":
        return None
    if any(token.kind == NAME and token.text in ("break", "continue") for token in rest):
        return None
    head, tail = Invocation(call[0]), Invocation(closer)
    head.end, tail.name = call[-1].end, head.name
    head.stands_in = tail.stands_in = (head, tail)
    head.adopt(_like(call[0], f"for (int {_ROUND} = 0; {_ROUND} < ({count.text}); ++{_ROUND}) {{"))
    tail.adopt([*rest, *_like(closer, " }")])
    return Repeat(head, tail, len(call), closer)


def _like(model: Token, text: str) -> list[Token]:
    """Returns new tokens that count as spelled where `model` is."""
    return [
        new_token(each.kind, each.text, model.start, model.start, text[: each.start].endswith(" "))
        for each in tokenize(text)
    ]


def _texts(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens]
