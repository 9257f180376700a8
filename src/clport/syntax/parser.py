"""Runs the grammar's LALR tables over a list of tokens."""

from collections.abc import Callable
from functools import cache
from typing import Any

from clport.syntax import builders, tables
from clport.syntax.source import SourceError
from clport.syntax.terminals import Terminals
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

_Builder = Callable[[list[Any]], Any]


class ParseError(SourceError):
    """The tokens are not OpenCL C."""


@cache
def _rules() -> list[tuple[str, int, _Builder | None, bool]]:
    """A rule with no builder passes its one child on; one whose name starts with `_` makes a list."""
    return [
        (name, length, builders.spliced if name[0] == "_" else vars(builders).get(alias), splices)
        for name, length, alias, splices in tables.load().rules
    ]


def parse(tokens: list[Token], typedefs: set[str]) -> list[Node]:
    """The declarations and functions in `tokens`. Adds the types that they define to `typedefs`."""
    terminals = Terminals(tokens, typedefs)
    actions, _, start, accept = tables.load()
    rules, leads = _rules(), terminals.leads
    states: list[int] = [start]
    values: list[Any] = []
    for kind, token in zip([*terminals.kinds, tables.END], [*terminals.tokens, None], strict=True):
        action = actions[states[-1]].get(kind)
        while action is not None and action < 0:
            name, length, build, splices = rules[~action]
            if build is None:
                states[-1] = state = actions[states[-2]][name]
            else:
                cut = len(values) - length
                children = values[cut:]
                del values[cut:], states[cut + 1 :]
                value = build(_flattened(children) if splices else children)
                if leads and name in ("statement", "declaration"):
                    value.first = leads.get(value.first, value.first)
                values.append(value)
                states.append(state := actions[states[-1]][name])
            if state == accept and token is None:
                return list(values[-1])
            action = actions[state].get(kind)
        if action is None:
            what = f"`{token.text}`" if token else "end of file"
            raise ParseError(f"unexpected {what}", (token or tokens[-1]).shown_at)
        states.append(action)
        values.append(token)
    raise AssertionError("the end of input is always accepted or refused")


def _flattened(children: list[Any]) -> list[Any]:
    # A left-recursive list grows in place, which keeps long lists linear.
    flat: list[Any] = children[0] if type(children[0]) is list else [children[0]]
    for child in children[1:]:
        if type(child) is list:
            flat += child
        else:
            flat.append(child)
    return flat
