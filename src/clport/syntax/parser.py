"""Runs the grammar's LALR tables over a list of tokens."""

from collections.abc import Callable, Container
from functools import cache
from typing import Any

from clport.syntax import builders, tables
from clport.syntax.source import ParseError
from clport.syntax.terminals import Terminals
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

__all__ = ["ParseError", "parse", "run"]

_Builder = Callable[[list[Any]], Any]


@cache
def _rules() -> list[tuple[str, int, _Builder | None, bool]]:
    """A rule with no builder passes its one child on; one whose name starts with `_` makes a list."""
    return [
        (name, length, builders.spliced if name[0] == "_" else vars(builders).get(alias), splices)
        for name, length, alias, splices in tables.load().rules
    ]


@cache
def _state_after(below: int, rule: str, lookahead: str) -> int:
    """The state after reducing to `rule`, and then by every rule that only passes its child on.

    An operand climbs up to six such rules, so remembering where it ends saves most reductions.
    """
    actions = tables.load().actions
    state = actions[below][rule]
    action = actions[state].get(lookahead, 0)
    if action < 0 and _rules()[~action][2] is None:
        return _state_after(below, _rules()[~action][0], lookahead)
    return state


def parse(tokens: list[Token], typedefs: set[str], values: Container[str] = ()) -> list[Node]:
    """The declarations and functions in `tokens`. Adds the types that they define to `typedefs`.

    `values` are the functions and variables that the source declares outside `tokens`.
    """
    return run(Terminals(tokens, typedefs, values))


def run(terminals: Terminals) -> list[Node]:
    actions, _, state, accept = tables.load()
    rules, leads = _rules(), terminals.leads
    # The top of the stack is `state` and `value`, so a rule with one child leaves the lists alone.
    states: list[int] = []
    values: list[Any] = []
    value: Any = None
    for kind, token in zip([*terminals.kinds, tables.END], [*terminals.tokens, None], strict=True):
        while (action := actions[state].get(kind)) is not None and action < 0:
            name, length, build, splices = rules[~action]
            if build is not None:
                if length == 1:
                    children = [value]
                elif length:
                    values.append(value)
                    children = values[-length:]
                    del values[-length:], states[1 - length :]
                else:
                    children = []
                    states.append(state)
                    values.append(value)
                value = build(_flattened(children) if splices else children)
                if leads and name in ("statement", "declaration"):
                    value.first = leads.get(value.first, value.first)
            state = _state_after(states[-1], name, kind)
        if action is None:
            if state == accept and token is None:
                return list(value)
            what = f"`{token.text}`" if token else "end of file"
            raise ParseError(f"unexpected {what}", (token or terminals.tokens[-1]).shown_at)
        states.append(state)
        values.append(value)
        state, value = action, token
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
