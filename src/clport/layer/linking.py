"""Ports programs that are compiled in parts and then linked.

A helper that uses sub-groups gains a parameter, and its port depends on how it is called. So where parts
refer to each other and any needs a port, they are ported again as one source, in place of their objects.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from clport.base.diagnostics import Code, Diagnostic
from clport.base.errors import OptionError
from clport.layer import joining, plans, porting, shipped, wire
from clport.layer.joining import JoinError
from clport.layer.parts import Part, has_state
from clport.layer.session import Session
from clport.layer.units import Unit
from clport.layer.verdicts import PORTED, REFUSED, UNTOUCHED, Link, Verdict, refusal
from clport.portfile import build_options
from clport.targets import vendor_options

_ROW = 3
"""The number of fields in each row of a kernel table: see `facts.py`."""
_ADVICE = "compile the parts as one source, or take away what the message names"


def link(
    inputs: Sequence[list[Unit]], options: bytes, session: Session, verdict_of: Callable[[Unit], Verdict]
) -> Link:
    """Returns the answer to a link. An input with no units is one that clport did not see compiled."""
    verdicts = [list(map(verdict_of, units)) for units in inputs]
    ported = {index for index, own in enumerate(verdicts) if any(each.kind != UNTOUCHED for each in own)}
    options = _for_driver(options, session)
    try:
        if not all(inputs):
            if ported:
                raise JoinError("one has no OpenCL C source, so nothing shows what it calls or does")
            return Link(Verdict(UNTOUCHED), options)
        parts = [[joining.read(unit, session) for unit in units] for units in inputs] if ported else []
        members = _connected(parts, ported)
        if not members:
            return Link(
                Verdict(UNTOUCHED, kernels=_merged(each for own in verdicts for each in own)), options
            )
        joined = joining.join([part for index in members for part in parts[index]], session)
    except JoinError as error:
        message = f"the parts of this program must be ported together, but {error}"
        return Link(refusal(Diagnostic(Code.UNJOINABLE.value, "error", message, _ADVICE, _name(inputs))))
    verdict = verdict_of(joined)
    if verdict.kind == REFUSED:
        return Link(verdict)
    others = (each for index, own in enumerate(verdicts) if index not in members for each in own)
    text, kernels = verdict.text or joined.source, _merged([verdict, *others])
    replaced = b"".join(b"+" if index in members else b"-" for index in range(len(inputs)))
    return Link(verdict._replace(kind=PORTED, text=text, kernels=kernels), options, replaced)


def variant(units: list[Unit], name: str, session: Session) -> Verdict:
    """Returns a variant of a whole program.

    All its parts are joined, since any may ask for the launch's size.
    """
    try:
        unit = joining.whole(units, session)
        if any(map(has_state, joining.read(unit, session).items)):
            raise JoinError("that would have its own copy of the program's variables")
        if shipped.is_final(wire.as_text(unit.source)):
            raise JoinError("it is a port whose original cannot be used")
    except JoinError as error:
        if name != plans.PADDED:
            return Verdict(REFUSED)
        message = f"a launch that is not of whole work-groups needs a second build, but {error}"
        advice = "make the global size a multiple of the local size"
        return refusal(Diagnostic(Code.NO_VARIANT.value, "warning", message, advice, _name([units])))
    return porting.variant(unit, name, session)


def _name(inputs: Iterable[list[Unit]]) -> str:
    return " + ".join(unit.name for units in inputs for unit in units)


def _connected(parts: list[list[Part]], ported: set[int]) -> list[int]:
    """Returns the inputs that refer to a ported one, or that one refers to, however indirectly."""

    def refer(users: list[Part], owners: list[Part]) -> bool:
        pairs = ((user, owner) for user in users for owner in owners if user is not owner)
        return any((owner.public | owner.inline) & (user.words - user.private) for user, owner in pairs)

    indices = range(len(parts))
    ties = [{a, b} for a in indices for b in indices if refer(parts[a], parts[b])]
    members: set[int] = set()
    while fresh := {index for tie in ties if tie & (members | ported) for index in tie} - members:
        members |= fresh
    return sorted(members)


def _merged(verdicts: Iterable[Verdict]) -> bytes:
    """Returns one kernel table for all the verdicts.

    The row for all other kernels comes last, and allows non-uniform NDRanges if any part does.
    """
    tables = [wire.decode(each.kernels) for each in verdicts]
    usual = max(
        (table[-_ROW:] for table in tables), key=lambda row: plans.Note.read(row[-1]).allows_non_uniform
    )
    return wire.encode([*(field for table in tables for field in table[:-_ROW]), *usual])


def _for_driver(options: bytes, session: Session) -> bytes:
    """Returns the link options for the driver, less any compiler options.

    Hosts repeat those here, drivers differ in which they take, and none of them binds the linker.
    """
    try:
        words = build_options.parse(wire.as_text(options)).words
    except OptionError:
        return options
    dropped = ("-cl-", "-D", "-U", "-I", "-w", "-W", "-g")
    kept = (word for word in words if not word.startswith(dropped) and not vendor_options.row_of(word))
    return options if session.lowering == "auto" else wire.as_field(" ".join(kept))
