"""Runs the grammar's LALR tables over a list of tokens."""

from collections.abc import Callable, Container
from functools import cache
from itertools import chain
from typing import Any

from clport.base.source import ParseError
from clport.syntax import builders, tables
from clport.syntax.terminals import Stream, Terminals
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

__all__ = ["ParseError", "parse", "run"]

_Builder = Callable[[list[Any]], Any]
_Rule = tuple[str, int, _Builder, bool]
"""Its name, length and builder, and whether a child is a list to splice in."""
_Stack = tuple[Any, ...]
"""A state, the value that led to it, and the stack below."""
_MAY_BE_LED = frozenset({"statement", "declaration"})


class _State:
    """Its tables fill as they are needed. They are plain dictionaries, which are the fastest to read."""

    __slots__ = ("actions", "after", "number")

    def __init__(self, number: int) -> None:
        self.number = number
        self.actions: dict[str, _Action] = {}
        self.after: dict[str, dict[str, tuple[_State, _Action]]] = {}
        """By rule and lookahead: the state after a reduction down to this one, and its action."""

    def add_action(self, lookahead: str) -> "_Action":
        return self.actions.setdefault(lookahead, _action(self.number, lookahead))

    def add_step(self, rule: str, lookahead: str) -> tuple["_State", "_Action"]:
        return self.after.setdefault(rule, {}).setdefault(
            lookahead, _step_after(self.number, rule, lookahead)
        )


_Action = _State | _Rule | None
_state = cache(_State)


def _action(state: int, lookahead: str) -> _Action:
    action = tables.load().actions[state].get(lookahead)
    if action is None or action >= 0:
        return None if action is None else _state(action)
    name, length, alias, splices = tables.load().rules[~action]
    if name[0] == "_":  # Lark's own rules, which make a list
        return name, length, _flattened if splices else list, False
    return name, length, vars(builders).get(alias, _passed_on), splices


def _step_after(below: int, rule: str, lookahead: str) -> tuple[_State, _Action]:
    """Returns the state and action after reducing to `rule`, and by the unit rules that follow it.

    An operand climbs up to six such rules, so remembering where it ends saves most reductions.
    """
    state = tables.load().actions[below][rule]
    action = _action(state, lookahead)
    if type(action) is tuple and action[2] is _passed_on:
        return _step_after(below, action[0], lookahead)
    return _state(state), action


def parse(tokens: list[Token], typedefs: set[str], values: Container[str] = ()) -> list[Node]:
    """Returns the declarations and functions in `tokens`. Adds the types that they define to `typedefs`.

    `values` are the functions and variables that the source declares outside `tokens`.
    """
    return run(Terminals(tokens, typedefs, values))


def run(terminals: Terminals | Stream) -> list[Node]:
    leads = terminals.leads
    # The top of the stack is `state` and `value`, so a rule with one child leaves the rest alone.
    state = _state(tables.load().start)
    value: Any = None
    stack: _Stack = ()
    for kind, token in chain(zip(terminals.kinds, terminals.tokens, strict=True), [(tables.END, None)]):
        try:
            action = state.actions[kind]
        except KeyError:
            action = state.add_action(kind)
        while type(action) is tuple:
            name, length, build, splices = action
            if length == 1:
                children = [value]
            elif length == 3:
                _, second, (_, first, stack) = stack
                children = [first, second, value]
            elif length == 2:
                _, first, stack = stack
                children = [first, value]
            elif length:
                children = [value] * length
                while length > 1:
                    length -= 1
                    _, children[length - 1], stack = stack
            else:
                children, stack = [], (state, value, stack)
            value = build(_flattened(children) if splices else children)
            if name in _MAY_BE_LED and leads and build is not _passed_on:
                value.first = leads.get(value.first, value.first)
            try:
                state, action = stack[0].after[name][kind]
            except KeyError:
                state, action = stack[0].add_step(name, kind)
        if type(action) is not _State:
            if token is None and state is _state(tables.load().accept):
                return list(value)
            what = f"`{token.text}`" if token else "end of file"
            raise ParseError(f"unexpected {what}", (token or terminals.tokens[-1]).shown_at)
        stack = state, value, stack
        state, value = action, token
    raise AssertionError("the end of input is always accepted or refused")


def _passed_on(children: list[Any]) -> Any:
    return children[0]


def _flattened(children: list[Any]) -> list[Any]:
    # A left-recursive list grows in place, which keeps long lists linear.
    flat: list[Any] = children[0] if type(children[0]) is list else [children[0]]
    for child in children[1:]:
        if type(child) is list:
            flat += child
        else:
            flat.append(child)
    return flat
