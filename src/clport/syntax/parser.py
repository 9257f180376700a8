"""Runs the grammar's LALR tables over a list of tokens."""

from collections.abc import Callable, Container
from functools import cache, partial
from typing import Any

from clport.caching import Memo
from clport.syntax import builders, tables
from clport.syntax.source import ParseError
from clport.syntax.terminals import Terminals
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

__all__ = ["ParseError", "parse", "run"]

_Builder = Callable[[list[Any]], Any]


_Rule = tuple[str, int, _Builder | None, bool]
"""Its name, length and builder, and whether a child is a list to splice in."""


@cache
def _rules() -> list[_Rule]:
    """A rule with no builder passes its one child on; one whose name starts with `_` makes a list."""
    return [
        (name, length, _flattened, False)
        if name[0] == "_"
        else (name, length, vars(builders).get(alias), splices)
        for name, length, alias, splices in tables.load().rules
    ]


_Step = tuple[int, int | None]
"""A state, and its action on the next terminal."""


@cache
def _steps() -> list[dict[str, dict[str, _Step]]]:
    """`_step_after`, by its three arguments."""
    count = len(tables.load().actions)
    return [Memo(partial(_steps_by_lookahead, below)) for below in range(count)]


def _steps_by_lookahead(below: int, rule: str) -> dict[str, _Step]:
    return Memo(partial(_step_after, below, rule))


def _step_after(below: int, rule: str, lookahead: str) -> _Step:
    """After reducing to `rule`, and then by every rule that only passes its child on.

    An operand climbs up to six such rules, so remembering where it ends saves most reductions.
    """
    actions = tables.load().actions
    state = actions[below][rule]
    action = actions[state].get(lookahead)
    if action is not None and action < 0 and _rules()[~action][2] is None:
        return _step_after(below, _rules()[~action][0], lookahead)
    return state, action


def parse(tokens: list[Token], typedefs: set[str], values: Container[str] = ()) -> list[Node]:
    """The declarations and functions in `tokens`. Adds the types that they define to `typedefs`.

    `values` are the functions and variables that the source declares outside `tokens`.
    """
    return run(Terminals(tokens, typedefs, values))


def run(terminals: Terminals) -> list[Node]:
    actions, _, state, accept = tables.load()
    rules, steps, leads = _rules(), _steps(), terminals.leads
    # The top of the stack is `state` and `value`, so a rule with one child leaves the lists alone.
    states: list[int] = []
    values: list[Any] = []
    value: Any = None
    for kind, token in zip([*terminals.kinds, tables.END], [*terminals.tokens, None], strict=True):
        action = actions[state].get(kind)
        while action is not None and action < 0:
            name, length, build, splices = rules[~action]
            if build is not None:
                if length == 3:
                    children = [values.pop(-2), values.pop(), value]
                    states.pop()
                    states.pop()
                elif length == 1:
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
            state, action = steps[states[-1]][name][kind]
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
