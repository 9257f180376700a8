"""What a port adds to a kernel, read from what the passes decided."""

import re
from collections.abc import Iterator

from clport.catalog.builtins import Builtin, Kind
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Edits
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.launch.scratch import is_double_buffered, sharing, slots_of
from clport.compiler.sema.unit import Function, Unit
from clport.scan.model import Cost
from clport.syntax.outline import Item
from clport.targets import WARP

# Work-group barriers in the text of each shim, on the `local` lowering.
_ROUND, _VOTE = 2, 3
_SYNCS = [space + mark for space in ("", "GLOBAL_") for mark in ("SYNC", "SYNCED", "SYNC_THEN")]
_IMPLIED = {**dict.fromkeys(_SYNCS, 1), "FIRST_LANE": _ROUND, "FIRST_LIVE_LANE": 2 * _ROUND}
_VOTES = {"WHILE", "ANY", "END_REPEAT"}
_MACRO = re.compile(r"\bCLPORT_(\w+)")
_LEAST_SCRATCH = 16


def cost(context: PassContext, kernel: Function) -> Cost:
    if kernel not in context.analysis.convergent:
        return Cost()
    lowerings = _lowerings(context, kernel)
    changes = [context.converged[each] for each in kernel.reach if each in context.converged]
    added = [name for edits in changes for name in _macros(edits)]
    written = [
        max(([*_exchanges(context.unit, item)] for item in each.items), key=len)
        for each in kernel.reach
        if each.exchanges
    ]
    barriers = sum(_barriers(builtin) for each in written for builtin in each)
    barriers += sum(
        _buffer_barriers(context, kernel, each) for each in kernel.reach if each in context.buffers
    )
    barriers += sum(_IMPLIED.get(name, 0) + _VOTE * (name in _VOTES) for name in added)
    barriers += _VOTE * ("khr" in lowerings)  # on whether the device's own sub-groups will do
    return Cost(
        lowerings,
        restructured=any(edit.changes_tokens for edits in changes for edit in edits.tokens),
        native_only=kernel in context.unpredicated,
        exchanges=sum(map(len, written)),
        implied_exchanges=sum(name in _IMPLIED for name in added),
        barriers=barriers if "local" in lowerings else 0,
        local_bytes=_local_bytes(context, kernel, lowerings),
    )


def _is_sure_to_publish(context: PassContext, kernel: Function) -> bool:
    """Otherwise some build has no board, and its exchanges are the costlier way."""
    return not any(context.buffers[each].is_tentative for each in kernel.reach if each in context.buffers)


def _buffer_barriers(context: PassContext, kernel: Function, function: Function) -> int:
    """Those around the publications, less those that the reads no longer have."""
    buffer = context.buffers[function]
    return _ROUND * (len(buffer.statements) - len(buffer.reads)) * _is_sure_to_publish(context, kernel)


def _local_bytes(context: PassContext, function: Function, lowerings: tuple[str, ...]) -> int:
    kernel, plain = context.analysis.kernels[function], context.scratch.get(function, 0)
    if not (shared := sharing(context, kernel)):
        both = plain * (1 + (function not in context.unpredicated and is_double_buffered(context, kernel)))
        return both if "local" in lowerings else min(plain, _LEAST_SCRATCH)
    slots = slots_of(context, kernel) if kernel.geometry.size else None
    with_buffer = (shared.each * slots if slots else shared.most) + shared.scratch
    return with_buffer if _is_sure_to_publish(context, function) else max(with_buffer, plain)


def worst(costs: list[Cost]) -> Cost:
    """Of the versions of a template."""
    return Cost(
        tuple(dict.fromkeys(name for each in costs for name in each.lowerings)),
        any(each.restructured for each in costs),
        any(each.native_only for each in costs),
        max(each.exchanges for each in costs),
        max(each.implied_exchanges for each in costs),
        max(each.barriers for each in costs),
        max(each.local_bytes for each in costs),
    )


def _lowerings(context: PassContext, kernel: Function) -> tuple[str, ...]:
    size = context.analysis.kernels[kernel].geometry.size
    if kernel in context.unpredicated or context.tolerated is Level.SUB_GROUP:
        return context.target.hardware
    if size and context.options.features and size > (context.options.features.widest or size):
        return ("local",)
    if size and size > WARP:
        return tuple(each for each in context.target.lowerings if each != "nvidia")
    return context.target.hardware if size and context.target.name == "nvidia" else context.target.lowerings


def _exchanges(unit: Unit, item: Item) -> Iterator[Builtin]:
    for index in range(item.body, len(item.tokens) - 1):
        if "_group_" in item.texts[index] and item.texts[index + 1] == "(":
            yield from [row for row in unit.builtins_named(item.tokens[index]) if row.kind.is_exchange][:1]


def _barriers(builtin: Builtin) -> int:
    if builtin.kind is Kind.BARRIER:
        return 1
    return _ROUND * (2 if builtin.operation.startswith("shuffle_pair") else 1)


def _macros(edits: Edits) -> list[str]:
    """The shims' macros that the edits write, once for each place, however many builds have it."""
    pieces = {edit.key: edit.pieces for edit in edits.tokens}.values()
    texts = [piece for each in pieces for piece in each if isinstance(piece, str)]
    marks = {(mark.token.place, mark.before + mark.after) for group in edits.marks for mark in group}
    return [name for text in (*texts, *(text for _, text in marks)) for name in _MACRO.findall(text)]
