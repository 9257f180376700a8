"""How a loop counts and retries: the direction of a step, and what a compare-and-exchange expects."""

from __future__ import annotations

from collections.abc import Callable

from clport.catalog.operations import Effect
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

SHARED_READS = Effect.READ_LOCAL | Effect.READ_GLOBAL
_STEPS = {"inc": 1, "add": 1, "dec": -1, "sub": -1}


def _operation(body: Body, call: Node) -> str:
    """Returns `add` for `atomic_add`, `atom_add` and `atomic_fetch_add_explicit`."""
    prefix, _, rest = body.name_called(call).partition("_")
    return rest.removeprefix("fetch_").removesuffix("_explicit") if prefix in ("atomic", "atom") else ""


def step_of(body: Body, call: tree.Call) -> int:
    """Returns the direction in which an atomic operation counts, or zero."""
    amount = body.types.value(call.arguments[1]) if len(call.arguments) > 1 else None
    direction = _STEPS.get(_operation(body, call), 0)
    return direction if amount is None or amount > 0 else -direction if amount else 0


def direction_of(write: Node) -> int:
    """Returns 1 for `++` and `+=`, -1 for `--` and `-=`, and otherwise 0."""
    return {"++": 1, "+=": 1, "--": -1, "-=": -1}.get(getattr(write, "operator", ""), 0)


def tested_for_zero(body: Body, test: Node) -> Node:
    """Returns the `x` of `!x`, `x == 0`, `x != 0` or `x > 0`, and any other test as it is."""
    match test := copied(body, test):
        case tree.Unary(operator="!", operand=inner):
            return tested_for_zero(body, inner)
        case tree.Binary(operator="==" | "!=" | ">", left=inner) if body.types.value(test.right) == 0:
            return tested_for_zero(body, inner)
    return test


def expected_by(body: Body, call: tree.Call) -> Node | None:
    """Returns the value that a compare-and-exchange expects."""
    is_comparing = _operation(body, call).startswith(("cmpxchg", "compare_exchange"))
    return call.arguments[1] if is_comparing and len(call.arguments) > 2 else None


def copied(body: Body, value: Node) -> Node:
    """Returns what a value is a copy of, through casts, `as_` functions and `&`."""
    match value := unwrapped(value):
        case tree.Cast(operand=inner) | tree.Unary(operator="&", operand=inner):
            return copied(body, inner)
        case tree.Call(arguments=[inner]) if body.name_called(value).startswith("as_"):
            return copied(body, inner)
        case tree.Assignment(operator="=", value=inner):
            return copied(body, inner)
    return value


def is_fresh(
    body: Body, value: Node, writes_of: Callable[[Variable], list[Node]], refresher: Node | None
) -> bool:
    """Whether a value is always what memory held when it was last read. A lock expects one of its own."""
    seen: set[Variable] = set()
    pending = [value]
    while pending:
        source = copied(body, pending.pop())
        variable = body.symbols.root(source)
        if not variable or not variable.is_private:
            if not body.effects.own(source, constant_macros=True) & SHARED_READS:
                return False
        elif variable not in seen:
            seen.add(variable)
            writes = writes_of(variable)
            if not writes or any(getattr(each, "operator", "=") != "=" for each in writes):
                return False
            stored = (each for each in writes if each is not refresher)
            pending += (value for each in stored for value in each.children()[-1:])
    return True
