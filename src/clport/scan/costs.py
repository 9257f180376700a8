"""What a port adds to a kernel, read from what the passes decided."""

import re
from collections.abc import Iterator

from clport.analysis.uniformity import Level
from clport.analysis.unit import Routine, Unit
from clport.catalog.builtins import Builtin, Kind
from clport.edits.model import Edits
from clport.passes.job import Job
from clport.passes.scratch import sharing, slots_of, takes_turns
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


def cost(job: Job, kernel: Routine) -> Cost:
    if kernel not in job.study.meeting:
        return Cost()
    lowerings = _lowerings(job, kernel)
    changes = [job.converged[each] for each in kernel.reach if each in job.converged]
    added = [name for edits in changes for name in _macros(edits)]
    written = [
        max(([*_exchanges(job.unit, item)] for item in each.items), key=len)
        for each in kernel.reach
        if each.exchanges
    ]
    barriers = sum(_barriers(builtin) for each in written for builtin in each)
    barriers += sum(_board_barriers(job, kernel, each) for each in kernel.reach if each in job.boards)
    barriers += sum(_IMPLIED.get(name, 0) + _VOTE * (name in _VOTES) for name in added)
    barriers += _VOTE * ("khr" in lowerings)  # on whether the device's own sub-groups will do
    return Cost(
        lowerings,
        restructured=any(edit.changes_tokens for edits in changes for edit in edits.tokens),
        native_only=kernel in job.ragged,
        exchanges=sum(map(len, written)),
        implied_exchanges=sum(name in _IMPLIED for name in added),
        barriers=barriers if "local" in lowerings else 0,
        local_bytes=_local_bytes(job, kernel, lowerings),
    )


def _is_sure_to_publish(job: Job, kernel: Routine) -> bool:
    """Otherwise some build has no board, and its exchanges are the costlier way."""
    return not any(job.boards[each].is_tentative for each in kernel.reach if each in job.boards)


def _board_barriers(job: Job, kernel: Routine, routine: Routine) -> int:
    """Those around the publications, less those that the reads no longer have."""
    board = job.boards[routine]
    return _ROUND * (len(board.statements) - len(board.reads)) * _is_sure_to_publish(job, kernel)


def _local_bytes(job: Job, routine: Routine, lowerings: tuple[str, ...]) -> int:
    kernel, plain = job.study.kernels[routine], job.scratch.get(routine, 0)
    if not (shared := sharing(job, kernel)):
        both = plain * (1 + (routine not in job.ragged and takes_turns(job, kernel)))
        return both if "local" in lowerings else min(plain, _LEAST_SCRATCH)
    slots = slots_of(job, kernel) if kernel.geometry.size else None
    with_board = (shared.each * slots if slots else shared.most) + shared.scratch
    return with_board if _is_sure_to_publish(job, routine) else max(with_board, plain)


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


def _lowerings(job: Job, kernel: Routine) -> tuple[str, ...]:
    size = job.study.kernels[kernel].geometry.size
    if kernel in job.ragged or job.tolerated is Level.SUB_GROUP:
        return job.target.hardware
    if size and job.options.fit and size > (job.options.fit.widest or size):
        return ("local",)
    if size and size > WARP:
        return tuple(each for each in job.target.lowerings if each != "nvidia")
    return job.target.hardware if size and job.target.name == "nvidia" else job.target.lowerings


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
