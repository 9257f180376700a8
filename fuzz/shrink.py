"""Makes a failing kernel smaller, one edit of its tree at a time, for as long as it still fails."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from itertools import islice

from . import memory_tree as m
from . import model
from . import tree as t
from .errors import Undefined
from .generate import without_unused_helpers
from .render import render
from .wellformed import is_well_formed

MAX_TRIALS = 400
PLAIN_LEAVES = (t.Const(0), t.Const(1), t.Query("lane"), t.Query("get_sub_group_id()"))


def shrink(
    kernel: t.Kernel, still_fails: Callable[[t.Kernel], bool], max_trials: int = MAX_TRIALS
) -> t.Kernel:
    """`still_fails` sees only well-defined kernels, each once, and at most `max_trials` of them."""
    seen = {_identity(kernel)}
    trials = 0

    def accepts(candidate: t.Kernel) -> bool:
        nonlocal trials
        if not is_well_defined(candidate) or _identity(candidate) in seen:
            return False
        seen.add(_identity(candidate))
        trials += 1
        return still_fails(candidate)

    before = None
    while kernel != before:
        before = kernel
        # A trial costs a build, so the edits that remove the most come first.
        for edits in (_statement_edits, _launch_edits, _expression_edits):
            position = 0
            while trials < max_trials:
                remaining = enumerate(islice(_variants(kernel, edits), position, None), position)
                candidates = ((i, without_unused_helpers(variant)) for i, variant in remaining)
                found = next(((i, c) for i, c in candidates if trials < max_trials and accepts(c)), None)
                if found is None:
                    break
                position, kernel = found
    return kernel


def is_well_defined(kernel: t.Kernel) -> bool:
    if not is_well_formed(kernel):
        return False
    try:
        model.run(kernel)
    except Undefined:
        return False
    return True


def _identity(kernel: t.Kernel) -> tuple:
    return render(kernel).text, kernel.launch.size_known_from


def _variants(node: t.Node, edits: Callable[[t.Node], Iterator[t.Node]]) -> Iterator[t.Node]:
    """`node` with one edit made somewhere in it, outermost first."""
    yield from edits(node)
    for field in reversed(fields(node)):
        value = getattr(node, field.name)
        if isinstance(value, t.Node):
            yield from (replace(node, **{field.name: variant}) for variant in _variants(value, edits))
        elif isinstance(value, tuple):
            for i, item in enumerate(value):
                for variant in _variants(item, edits) if isinstance(item, t.Node) else ():
                    yield replace(node, **{field.name: (*value[:i], variant, *value[i + 1 :])})


def _without_each(items: tuple) -> Iterator[tuple]:
    return (items[:i] + items[i + 1 :] for i in reversed(range(len(items))))


def _contents(statement: t.Statement) -> Iterator[tuple[t.Statement, ...]]:
    """What could stand in place of a statement that holds others."""
    if isinstance(statement, t.Block):
        yield statement.statements
    elif isinstance(statement, t.Switch):
        yield from ((case.body,) for case in statement.cases)
    elif isinstance(statement, t.Loop) and statement.start is not None:
        yield (t.Block((statement.start, statement.body)),)
    else:
        yield from ((child,) for child in statement.children() if isinstance(child, t.Block))


def _statement_edits(node: t.Node) -> Iterator[t.Node]:
    match node:
        case t.Block(statements):
            yield from map(t.Block, _without_each(statements))
            for i, statement in enumerate(statements):
                yield from (
                    t.Block(statements[:i] + inner + statements[i + 1 :]) for inner in _contents(statement)
                )
        case t.Switch(selector, cases):
            yield from (t.Switch(selector, fewer) for fewer in _without_each(cases))
        case t.Declare(declarators, const):
            yield from (t.Declare(fewer, const) for fewer in _without_each(declarators))
        case t.If(otherwise=t.Block()):
            yield replace(node, otherwise=None)
        case t.Loop(step=t.Sequenced(",", counting, _)):
            yield replace(node, step=counting)
        case t.Store(value=t.Binary("+", t.Binary("*", rest, _), _)) | t.Return(
            t.Binary("+", t.Binary("*", rest, _), _)
        ):
            yield replace(node, value=rest)  # frees the last variable that was folded in


def _launch_edits(node: t.Node) -> Iterator[t.Node]:
    if not isinstance(node, t.Kernel):
        return
    launch = node.launch
    width, items = launch.sub_group_size, launch.group_items
    changes = [{"groups": (1, 1, 1)}, {"size_is_option": False}, {"size_known_from": "nowhere"}]
    changes += [{"local_size": (size, 1, 1)} for size in (width, 2 * width, items) if size <= items]
    if launch.width_from != "attribute":
        changes.append({"width_from": "attribute"})
    yield from (replace(node, launch=replace(launch, **change)) for change in changes)
    yield replace(node, is_volatile=False)


def _expression_edits(node: t.Node) -> Iterator[t.Node]:
    """None of these moves an operand, so none can put two unsequenced uses of a variable together."""
    if isinstance(node, m.Either | m.ThroughInteger):
        yield from (child for child in node.children() if isinstance(child, m.Pointer))
    if isinstance(node, t.RecordValue) and node.condition:
        yield from (t.RecordValue((prefix,)) for prefix in node.prefixes)
    if not isinstance(node, t.Expression):
        return
    operands = list(node.children())
    yield from (operand for operand in operands if isinstance(operand, t.Expression))
    if isinstance(node, t.StatementExpression):
        yield node.body.statements[-1].value
    if operands:
        yield from PLAIN_LEAVES
    if isinstance(node, t.Exchange | t.BlockRead | t.Fetch) and node.pasted:
        yield replace(node, pasted=False)
    if isinstance(node, t.Exchange | t.BlockRead) and node.type != "uint":
        yield replace(node, type="uint")
