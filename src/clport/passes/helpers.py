"""Passes the sub-group's context to every function that needs it.

It goes first in the parameter list, right after the parenthesis. That one place is the same however
`#if` splits the rest of the list, and whatever macro forms the function's name.
"""

from clport.analysis.unit import Routine, call_openings
from clport.diagnostics import Code
from clport.edits.model import Edits, Mark
from clport.passes.job import Job
from clport.syntax.outline import Item
from clport.syntax.tokens import NAME, closing


def run(job: Job) -> Edits:
    unit = job.unit
    users = _users(job)
    names = {item.name for routine in users if not routine.is_kernel for item in routine.items}
    kernels = {routine.name for routine in users if routine.is_kernel} - names
    edits = Edits()
    for items in unit.items.values():
        for item in items:
            for name, opening in call_openings(item, names | kernels):
                is_call = 0 < item.body < opening and not _is_prototype(item, opening)
                if name in names and (item.body or opening == item.parameters):
                    edits.marks.append((_mark(job, item, opening, is_call),))
                elif name in kernels and is_call:
                    message = f"`{name}` is a kernel that the port changes, so it cannot also be called"
                    advice = "move its body into a function that both kernels call"
                    job.report.error(Code.CALLED_KERNEL, item.tokens[opening - 1].shown_at, message, advice)
    if "khr" in job.target.lowerings:
        edits.marks += _inlining(job)
    return edits


def _inlining(job: Job) -> list[tuple[Mark, ...]]:
    helpers = [each for each in job.unit.routines if each in job.study.meeting and not each.is_kernel]
    if "native" not in job.target.lowerings:
        names = {each.name for each in helpers}
        for item in (item for items in job.unit.items.values() for item in items if item.name in names):
            _warn_of_noinline(job, item)
    definitions = (item for routine in helpers for item in routine.items if item.body)
    return [
        (Mark(item.tokens[closing(item.tokens, item.parameters)], after=" CLPORT_INLINED"),)
        for item in definitions
    ]


def _warn_of_noinline(job: Job, item: Item) -> None:
    """That attribute overrides `CLPORT_INLINED`."""
    for token in item.tokens[: item.body or None]:
        if token.text in ("noinline", "__noinline__", "optnone", "__optnone__"):
            message = (
                f"`{item.name}` reaches an exchange and is not inlined, so Intel's CPU runtime"
                " can give other results where sub-groups call it unevenly"
            )
            advice = f"remove `{token.text}`, or port for `auto`"
            job.report.warning(Code.UNPROVED_LOCKSTEP, token.shown_at, message, advice)


def _users(job: Job) -> set[Routine]:
    """Functions of one name change together, since a call does not say which overload it means."""
    routines = job.unit.routines
    users = {routine for routine in routines if routine.builtins or routine in job.study.meeting}
    users.update(job.unit.kernels if job.options.non_uniform else ())
    while True:
        names = {routine.name for routine in users}
        fresh = {r for r in routines if r.name in names or not users.isdisjoint(r.callees)} - users
        if not fresh:
            return users
        users |= fresh


def _is_prototype(item: Item, opening: int) -> bool:
    """A declaration inside a function: only there does a word come right before the name."""
    previous = item.tokens[opening - 2]
    return (
        previous.kind == NAME
        and previous.text not in ("return", "else", "do", "sizeof")
        and not previous.text.isupper()
    )


def _mark(job: Job, item: Item, opening: int, is_call: bool) -> Mark:
    parenthesis, following = item.tokens[opening : opening + 2]
    if following.text == ")":
        return Mark(parenthesis, after="CLPORT_SOLE_ARG" if is_call else "CLPORT_NEW_PARAM")
    if item.texts[opening + 1 : opening + 3] == ["void", ")"]:
        return Mark(following, replacement="CLPORT_SOLE_PARAM")
    macro = "CLPORT_ARG" if is_call else "CLPORT_PARAM"
    is_spaced = job.unit.sources.text(parenthesis.end, parenthesis.end + 1) in ("\r", "\n")
    return Mark(parenthesis, after=macro if is_spaced else f"{macro} ")
