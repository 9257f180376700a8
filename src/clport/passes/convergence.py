"""Adds the exchanges that lockstep made implicit, and brings all work-items to every exchange."""

from clport.analysis import outlines
from clport.analysis.hosts import host_macros, opaque_statement, unknown_calls
from clport.analysis.lockstep import Hazards
from clport.analysis.model import Body
from clport.analysis.partings import Partings
from clport.analysis.uniformity import Level
from clport.analysis.unit import Routine, reachable
from clport.analysis.versions import dividing_condition
from clport.catalog.extensions import unported_extension
from clport.diagnostics import Code, quoted
from clport.edits.model import ConfigurationError, Edits, HostMacroError, Mark, after, before, wrapping
from clport.edits.unfolding import unfold
from clport.passes.control import comparisons, peeling
from clport.passes.control.expressions import Mask, narrowed
from clport.passes.control.functions import convert
from clport.passes.control.joins import Joins
from clport.passes.control.meetings import Meetings, Outcome, Setting, UnsupportedFlowError
from clport.passes.job import Job
from clport.syntax import tree
from clport.syntax.tokens import Token, tokenize
from clport.syntax.tree import Node


def run(job: Job) -> Edits:
    study = job.study
    _note_implied_exchanges(job)
    outcomes: dict[Routine, Outcome] = {}
    masks = dict.fromkeys(study.kernels if job.options.non_uniform else (), Level.LANE)
    unproved = [routine for routine in study.unparsed if _report_unparsed(job, routine)]
    setting = _setting(job, job.tolerated)
    conflicts = _conflicts_left(job)
    for routine, body in study.bodies.items():
        if routine not in study.meeting:
            continue
        try:
            if routine in conflicts:
                raise conflicts[routine]
            outcomes[routine] = _convert(job, body, setting, masks.get(routine))
            if _ends_tentative_board(job, routine, outcomes[routine]):
                setting = _setting(job, job.tolerated)
                outcomes[routine] = _convert(job, body, setting, masks.get(routine))
        except UnsupportedFlowError as error:
            advice = "write this part with structured control flow, or move the exchange out of it"
            job.report.error(
                Code.CONTROL_FLOW, error.offset, f"{error.message}; clport cannot port that", advice
            )
        except ConfigurationError as error:
            unfold(job.unit, job.expansions, error.start)
            if job.may_divide and _is_divisible(job, routine, error):
                raise
            _report_unproved(job, routine, error)
            unproved.append(routine)
        else:
            for callee, level in outcomes[routine].predicated.items():
                masks[callee] = narrowed(masks.get(callee), level)
    if job.report.failed:
        return Edits()
    for routine in _leave_ragged(job, [each for each in unproved if each not in job.withheld]):
        if routine in study.bodies:
            outcomes[routine] = _as_written(study.bodies[routine], _setting(job, Level.LANE))
    _refuse_unknown_lanes(job)
    edits = Edits()
    for routine, outcome in outcomes.items():
        job.converged[routine] = _edits(study.bodies[routine], setting, outcome)
        edits.marks += _marks_for_pocl(study.bodies[routine], setting, outcome)
        edits.extend(job.converged[routine])
        _note_idle_sources(job, outcome)
    for body in _beside_barriers_on_pocl(job):
        edits.marks += comparisons.marks(body, study.uniformity)
    for start, end, _ in job.unit.sources.main.unfolded:
        body_tokens = tokenize(job.unit.sources.text(start, end), start)
        edits.forks.append((body_tokens[0], body_tokens[-1]))
    _warn_of_unknown_calls(job)
    _warn_of_idle_macros(job, [name for each in outcomes.values() for name in each.idle_macros])
    return edits


def _conflicts_left(job: Job) -> dict[Routine, ConfigurationError]:
    """Of variables whose outline differs among builds. Raises one that a division would settle."""
    found, bodies = {}, job.study.bodies
    typedefs = outlines.in_typedefs(job.unit) if bodies and len(job.unit.configurations) > 1 else {}
    for routine, body in bodies.items():
        if not (conflict := outlines.in_body(body, typedefs)):
            continue
        message = f"`{conflict.name}` is another kind of variable in some builds"
        found[routine] = ConfigurationError(message, conflict.start, conflict.end)
        if job.may_divide and dividing_condition(job.unit, conflict.start, conflict.end):
            raise found[routine]
        if routine not in job.study.meeting:
            message = f"cannot check `{routine.name}` for lanes that rely on lockstep: {message}"
            job.report.warning(Code.UNPROVED_LOCKSTEP, conflict.start, message, "give the host's -D options")
    return found


def _ends_tentative_board(job: Job, routine: Routine, outcome: Outcome) -> bool:
    """Converting an exchange takes it apart, and a read of the board has to stay whole."""
    is_tentative = routine in job.boards and job.boards[routine].is_tentative
    return (
        is_tentative and any(each.changes_tokens for each in outcome.edits) and bool(job.boards.pop(routine))
    )


def _marks_for_pocl(body: Body, setting: Setting, outcome: Outcome) -> list[tuple[Mark, ...]]:
    if setting.partings is None:
        return []
    meetings = Meetings(body, setting)
    marks = Joins(meetings, setting.partings).marks(outcome)
    return marks + (peeling.marks(meetings, outcome) if body.routine in setting.peeled else [])


def _peeled_on_pocl(job: Job) -> set[Routine]:
    study, found = job.study, set[Routine]()
    for kernel in () if job.target.promises_hardware else study.meeting & study.kernels.keys():
        bodies = [study.bodies[each] for each in kernel.reach if each in study.bodies]
        if kernel in study.bodies and peeling.is_at_risk(bodies, study.meeting, study.may_pass_data(kernel)):
            found.update(kernel.reach)
    return found


def _beside_barriers_on_pocl(job: Job) -> list[Body]:
    reach = set() if job.target.promises_hardware else set(reachable(job.study.meeting))
    return [body for routine, body in job.study.bodies.items() if routine in reach]


def _is_divisible(job: Job, routine: Routine, error: ConfigurationError) -> bool:
    """Whether porting some builds apart from the others could help."""
    uses = (token.invocation for token in routine.item.tokens if "sub_group" in token.text)
    if isinstance(error, HostMacroError) or any(use and use.is_guessed for use in uses):
        return False
    return dividing_condition(job.unit, error.start, error.end) is not None


def _setting(job: Job, tolerated: Level) -> Setting:
    study = job.study
    wrapped = {call.arguments[0]: "CLPORT_FIRST_LANE" for _, call in study.lane_pointers}
    synced: dict[Node, str] = {}
    # The global marks fence local memory too, so they stand where both are asked for.
    for mark, hazards in (("CLPORT_SYNC", study.hazards), ("CLPORT_GLOBAL_SYNC", study.global_hazards)):
        for found in hazards.values():
            wrapped |= dict.fromkeys(found.values, f"{mark}ED")
            wrapped |= dict.fromkeys(found.operands, f"{mark}_THEN")
            synced |= dict.fromkeys(found.before, mark)
    for statement, marks in (pair for board in job.boards.values() for pair in board.statements.items()):
        synced[statement] = f"{marks} {synced.get(statement, '')}".strip()
    return Setting(
        job.unit.sources,
        job.branches,
        job.expansions,
        study.uniformity,
        tolerated,
        not job.promises_hardware,
        _peeled_on_pocl(job),
        None if job.target.promises_hardware else Partings(study.uniformity),
        study.meeting,
        wrapped,
        synced,
        {call for board in job.boards.values() for call in board.loads},
    )


def _convert(job: Job, body: Body, setting: Setting, mask: Mask) -> Outcome:
    if statement := opaque_statement(
        body, lambda node: node in setting.wrapped or node in setting.synced, setting.meeting
    ):
        message = f"`{statement.first.text}` may hold any statements, and an exchange follows it"
        raise HostMacroError(message, statement.first.site, after(statement).offset)
    outcome = convert(body, setting, mask)
    for use in {cut.token.invocation for edit in outcome.edits for cut in edit.cuts if cut.is_inside_macro}:
        if use:
            job.expansions.check_openable(use)
    return outcome


def _as_written(body: Body, setting: Setting) -> Outcome:
    """For hardware that keeps its own lanes together, only the implied barriers are added."""
    try:
        return convert(body, setting, None)
    except ConfigurationError:
        return Outcome()


def _edits(body: Body, setting: Setting, outcome: Outcome) -> Edits:
    edits = Edits(tokens=outcome.edits, marks=list(outcome.marks))
    for value, macro in setting.wrapped.items():
        if value in body.symbols.position and value not in outcome.unwrapped:
            edits.marks.append(_wrap(value, macro, body.symbols.parent[value]))
    offsets = [cut.offset for edit in outcome.edits if edit.changes_tokens for cut in edit.cuts]
    offsets += (
        cut.offset for group in outcome.marks for cut in (before(group[0].token), after(group[-1].token))
    )
    if offsets:
        edits.forks.append(_extent(body.function.body, min(offsets), max(offsets)))
    return edits


def _wrap(value: Node, macro: str, user: Node) -> tuple[Mark, ...]:
    if isinstance(user, tree.Call) and (value.first.invocation or value.last.invocation):
        # The delimiters are spelled with the call, wherever the argument's own tokens come from.
        index = user.arguments.index(value)
        return Mark(user.delimiters[index], after=f"{macro}("), Mark(user.delimiters[index + 1], before=")")
    return wrapping(value, macro)


def _extent(block: tree.Block, start: int, end: int) -> tuple[Token, Token]:
    """The whole top-level statements that hold a range of the function."""
    first = next((item.first for item in reversed(block.items) if before(item).offset <= start), block.first)
    last = next(
        (item for item in block.items if max(after(each).offset for each in tree.options(item)) >= end), block
    )
    return first, max((each.last for each in tree.options(last)), key=lambda token: after(token).offset)


def _leave_ragged(job: Job, unproved: list[Routine]) -> set[Routine]:
    """A converted caller would send idle work-items into an unconverted helper, so it spreads to all."""
    left = set(unproved)
    while fresh := [k for k in job.study.kernels if k not in job.ragged and not left.isdisjoint(k.reach)]:
        for kernel in fresh:
            job.ragged.add(kernel)
            left.update(each for each in kernel.reach if each in job.study.meeting)
            if set(unproved).isdisjoint(kernel.reach):
                message = f"`{kernel.name}` shares a helper with a kernel whose control flow is not known"
                job.report.warning(Code.NATIVE_ONLY, kernel.offset, message, "give the host's -D options")
    return left


def _refuse_unknown_lanes(job: Job) -> None:
    for routine in reachable(kernel for kernel in job.study.kernels if kernel in job.ragged):
        for builtin, use in routine.builtins.items():
            if not builtin.needs_known_flow:
                continue
            if all(each.needs_known_flow for each in job.unit.builtins_named(use)):
                message = f"`{use.text}` needs the control flow of its kernel to be known"
                job.report.error(Code.NEEDS_DEFINES, use.shown_at, message, "give the host's -D options")
            job.barred.add(builtin.name)


def _report_unparsed(job: Job, routine: Routine) -> bool:
    """Returns whether the function's control flow or pointers would have mattered."""
    error = job.study.unparsed[routine]
    if job.options.defines is not None or not host_macros(job.unit, routine):
        advice = "correct the source, or give the -D options that define its macros"
        job.report.error(Code.SYNTAX, error.offset, f"cannot parse `{routine.name}`: {error.message}", advice)
        return False
    if routine not in job.study.meeting and not any(builtin.kind.is_block for builtin in routine.builtins):
        if "local" in routine.words or "__local" in routine.words or routine.is_kernel:
            message = f"cannot check `{routine.name}` for lanes that rely on lockstep: {error.message}"
            job.report.warning(Code.UNPROVED_LOCKSTEP, error.offset, message, "give the host's -D options")
        return False
    _report_unproved(job, routine, ConfigurationError(f"{error.message}", error.offset))
    return True


def _report_unproved(job: Job, routine: Routine, error: ConfigurationError) -> None:
    names = host_macros(job.unit, routine, error.start, error.end) or host_macros(job.unit, routine)
    cause = f"cannot bring all work-items to the exchanges of `{routine.name}`: {error.message}"
    if not names:
        job.report.error(Code.CONTROL_FLOW, error.start, cause, "write this construct out in one piece")
        return
    advice = f"give the host's values of {quoted(names)} with -D, or -U for those that it leaves undefined"
    if job.promises_hardware and (job.target.name == "khr" or job.tolerated is Level.SUB_GROUP):
        message = f"{cause}; the port relies on the hardware to keep each sub-group together"
        job.report.warning(Code.NATIVE_ONLY, error.start, message, advice)
    elif _is_optional(job, routine):
        job.withheld.add(routine)
        message = f"{cause}; a build that has this kernel stops with `#error`"
        job.report.warning(Code.UNEXPLORED_BRANCH, error.start, message, advice)
    else:
        job.report.error(Code.NEEDS_DEFINES, error.start, f"{cause}; it depends on {quoted(names)}", advice)


def _is_optional(job: Job, routine: Routine) -> bool:
    """A kernel that only some builds have must not cost the others their port."""
    others = {build for kernel in job.study.kernels if kernel is not routine for build, _ in kernel.variants}
    return routine.is_kernel and not others <= {build for build, _ in routine.variants}


def _note_implied_exchanges(job: Job) -> None:
    report = job.report
    for _, call in job.study.lane_pointers:
        message = (
            "this pointer may differ by lane, so the port fetches the first lane's, as Intel's runtime does"
        )
        advice = (
            "if it never differs, `reqd_work_group_size` or --local-size may prove it and save the exchange"
        )
        report.note(Code.FIRST_LANE, call.first.shown_at, message, advice)
    for space, hazards in (("local", job.study.hazards), ("global", job.study.global_hazards)):
        for found in hazards.values():
            _note_hazards(job, found, space)


def _note_hazards(job: Job, found: Hazards, space: str) -> None:
    report, barrier = job.report, f"`sub_group_barrier(CLK_{space.upper()}_MEM_FENCE)`"
    advice = f"add {barrier} to the original to make it explicit"
    for statement, earlier in (found.before | found.operands).items():
        line = report.line_of(earlier.first.shown_at)
        message = f"lanes may meet here in {space} memory that line {line} uses, so the port adds a barrier"
        report.note(Code.LOCKSTEP, statement.first.shown_at, message, advice)
    for value in found.values:
        message = "a lane may store over what another reads here, so the port adds a barrier between the two"
        report.note(Code.LOCKSTEP, value.first.shown_at, message, advice)
    for node in found.unproved:
        message = f"lanes may pass data through {space} memory here, and clport cannot place a barrier for it"
        report.warning(Code.UNPROVED_LOCKSTEP, node.first.shown_at, message, advice)
    for branch in found.arms:
        message = f"one arm may read {space} memory that other lanes store in the other, in no promised order"
        advice = f"write the arms as two `if` statements, with {barrier} between them"
        report.warning(Code.UNPROVED_LOCKSTEP, branch.first.shown_at, message, advice)


def _note_idle_sources(job: Job, outcome: Outcome) -> None:
    for call, is_proved in outcome.idle_sources.items():
        if is_proved:
            message = (
                "some lanes may skip this exchange; they still supply their variable, as on Intel's devices"
            )
            job.report.note(Code.IDLE_LANE, call.first.shown_at, message, "nothing to do")
        else:
            message = (
                "some lanes may skip this exchange, and one that did may supply another element of the array"
            )
            advice = "if such a lane is ever read, compute the element's index before the lanes part"
            job.report.warning(Code.UNPROVED_LOCKSTEP, call.first.shown_at, message, advice)


def _warn_of_unknown_calls(job: Job) -> None:
    calls = [call for routine in job.study.bodies for call in unknown_calls(job.study.bodies[routine])]
    calls = [call for call in calls if not unported_extension(call.first.text)]  # guarded, or silenced
    if calls and job.study.meeting:
        names = quoted({call.first.text for call in calls})
        message = (
            f"nothing defines {names}; the port takes each to be a plain expression with no exchange in it"
        )
        job.report.warning(
            Code.HOST_MACROS,
            calls[0].first.shown_at,
            message,
            "give the host's -D options to have them checked",
        )


def _warn_of_idle_macros(job: Job, uses: list[Node]) -> None:
    checked = job.study.uniformity.assumed_constants() if uses else set()
    if uses := [each for each in uses if each.first.text not in checked]:
        names = quoted({each.first.text for each in uses})
        message = (
            f"idle work-items evaluate {names} too; the port takes each to have no load, division or effect"
        )
        advice = "give the host's -D options to have them checked"
        job.report.warning(Code.HOST_MACROS, min(each.first.shown_at for each in uses), message, advice)
