"""Adds the exchanges that lockstep made implicit, and brings all work-items to every exchange."""

from clport.base.diagnostics import Code, quoted
from clport.catalog.extensions import unported_extension
from clport.compiler.analysis.barriers import Hazards
from clport.compiler.analysis.host_macros import host_macros, opaque_statement, unknown_calls
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import ConfigurationError, Edits, HostMacroError, Mark, after, before, wrapping
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.pocl import comparisons, peeling
from clport.compiler.lower.pocl.divergence import Divergence
from clport.compiler.lower.pocl.joins import Joins
from clport.compiler.lower.predicate.convergent_ops import (
    ConvergentOps,
    Outcome,
    Setting,
    UnsupportedFlowError,
)
from clport.compiler.lower.predicate.expressions import Mask, narrowed
from clport.compiler.lower.predicate.functions import convert
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function, reachable
from clport.compiler.variability import declarations
from clport.compiler.variability.division import dividing_condition
from clport.compiler.variability.unfolding import unfold
from clport.syntax import tree
from clport.syntax.tokens import Token, tokenize
from clport.syntax.tree import Node


def run(context: PassContext) -> Edits:
    analysis = context.analysis
    _note_implied_exchanges(context)
    outcomes: dict[Function, Outcome] = {}
    masks = dict.fromkeys(analysis.kernels if context.options.non_uniform else (), Level.LANE)
    unproved = [function for function in analysis.unparsed if _report_unparsed(context, function)]
    setting = _setting(context, context.tolerated)
    conflicts = _conflicts_left(context)
    for function, body in analysis.bodies.items():
        if function not in analysis.convergent:
            continue
        try:
            if function in conflicts:
                raise conflicts[function]
            outcomes[function] = _convert(context, body, setting, masks.get(function))
            if _ends_tentative_buffer(context, function, outcomes[function]):
                setting = _setting(context, context.tolerated)
                outcomes[function] = _convert(context, body, setting, masks.get(function))
        except UnsupportedFlowError as error:
            advice = "write this part with structured control flow, or move the exchange out of it"
            context.report.error(
                Code.CONTROL_FLOW, error.offset, f"{error.message}; clport cannot port that", advice
            )
        except ConfigurationError as error:
            unfold(context.unit, context.expansions, error.start)
            if context.may_divide and _is_divisible(context, function, error):
                raise
            _report_unproved(context, function, error)
            unproved.append(function)
        else:
            for callee, level in outcomes[function].predicated.items():
                masks[callee] = narrowed(masks.get(callee), level)
    if context.report.failed:
        return Edits()
    for function in _leave_unpredicated(context, [each for each in unproved if each not in context.withheld]):
        if function in analysis.bodies:
            outcomes[function] = _as_written(analysis.bodies[function], _setting(context, Level.LANE))
    _refuse_unknown_lanes(context)
    edits = Edits()
    for function, outcome in outcomes.items():
        context.converged[function] = _edits(analysis.bodies[function], setting, outcome)
        edits.marks += _marks_for_pocl(analysis.bodies[function], setting, outcome)
        edits.extend(context.converged[function])
        _note_inactive_sources(context, outcome)
    for body in _beside_barriers_on_pocl(context):
        edits.marks += comparisons.marks(body, analysis.uniformity)
    for start, end, _ in context.unit.sources.main.unfolded:
        body_tokens = tokenize(context.unit.sources.text(start, end), start)
        edits.forks.append((body_tokens[0], body_tokens[-1]))
    _warn_of_unknown_calls(context)
    _warn_of_inactive_macros(context, [name for each in outcomes.values() for name in each.inactive_macros])
    return edits


def _conflicts_left(context: PassContext) -> dict[Function, ConfigurationError]:
    """Of variables whose outline differs among builds. Raises one that a division would settle."""
    found, bodies = {}, context.analysis.bodies
    typedefs = (
        declarations.in_typedefs(context.unit) if bodies and len(context.unit.configurations) > 1 else {}
    )
    for function, body in bodies.items():
        if not (conflict := declarations.in_body(body, typedefs)):
            continue
        message = f"`{conflict.name}` is another kind of variable in some builds"
        found[function] = ConfigurationError(message, conflict.start, conflict.end)
        if context.may_divide and dividing_condition(context.unit, conflict.start, conflict.end):
            raise found[function]
        if function not in context.analysis.convergent:
            message = f"cannot check `{function.name}` for lanes that rely on lockstep: {message}"
            context.report.warning(
                Code.UNPROVED_LOCKSTEP, conflict.start, message, "give the host's -D options"
            )
    return found


def _ends_tentative_buffer(context: PassContext, function: Function, outcome: Outcome) -> bool:
    """Converting an exchange takes it apart, and a read of the board has to stay whole."""
    is_tentative = function in context.buffers and context.buffers[function].is_tentative
    return (
        is_tentative
        and any(each.changes_tokens for each in outcome.edits)
        and bool(context.buffers.pop(function))
    )


def _marks_for_pocl(body: Body, setting: Setting, outcome: Outcome) -> list[tuple[Mark, ...]]:
    if setting.divergence is None:
        return []
    convergent = ConvergentOps(body, setting)
    marks = Joins(convergent, setting.divergence).marks(outcome)
    return marks + (peeling.marks(convergent, outcome) if body.function in setting.peeled else [])


def _peeled_on_pocl(context: PassContext) -> set[Function]:
    analysis, found = context.analysis, set[Function]()
    for kernel in () if context.target.promises_hardware else analysis.convergent & analysis.kernels.keys():
        bodies = [analysis.bodies[each] for each in kernel.reach if each in analysis.bodies]
        if kernel in analysis.bodies and peeling.is_at_risk(
            bodies, analysis.convergent, analysis.may_pass_data(kernel)
        ):
            found.update(kernel.reach)
    return found


def _beside_barriers_on_pocl(context: PassContext) -> list[Body]:
    reach = set() if context.target.promises_hardware else set(reachable(context.analysis.convergent))
    return [body for function, body in context.analysis.bodies.items() if function in reach]


def _is_divisible(context: PassContext, function: Function, error: ConfigurationError) -> bool:
    """Whether porting some builds apart from the others could help."""
    uses = (token.invocation for token in function.item.tokens if "sub_group" in token.text)
    if isinstance(error, HostMacroError) or any(use and use.is_guessed for use in uses):
        return False
    return dividing_condition(context.unit, error.start, error.end) is not None


def _setting(context: PassContext, tolerated: Level) -> Setting:
    analysis = context.analysis
    wrapped = {call.arguments[0]: "CLPORT_FIRST_LANE" for _, call in analysis.lane_pointers}
    synced: dict[Node, str] = {}
    # The global marks fence local memory too, so they stand where both are asked for.
    for mark, hazards in (("CLPORT_SYNC", analysis.hazards), ("CLPORT_GLOBAL_SYNC", analysis.global_hazards)):
        for found in hazards.values():
            wrapped |= dict.fromkeys(found.values, f"{mark}ED")
            wrapped |= dict.fromkeys(found.operands, f"{mark}_THEN")
            synced |= dict.fromkeys(found.before, mark)
    for statement, marks in (
        pair for buffer in context.buffers.values() for pair in buffer.statements.items()
    ):
        synced[statement] = f"{marks} {synced.get(statement, '')}".strip()
    return Setting(
        context.unit.sources,
        context.branches,
        context.expansions,
        analysis.uniformity,
        tolerated,
        not context.promises_hardware,
        _peeled_on_pocl(context),
        None if context.target.promises_hardware else Divergence(analysis.uniformity),
        analysis.convergent,
        wrapped,
        synced,
        {call for buffer in context.buffers.values() for call in buffer.loads},
    )


def _convert(context: PassContext, body: Body, setting: Setting, mask: Mask) -> Outcome:
    if statement := opaque_statement(
        body, lambda node: node in setting.wrapped or node in setting.synced, setting.convergent
    ):
        message = f"`{statement.first.text}` may hold any statements, and an exchange follows it"
        raise HostMacroError(message, statement.first.site, after(statement).offset)
    outcome = convert(body, setting, mask)
    for use in {cut.token.invocation for edit in outcome.edits for cut in edit.cuts if cut.is_inside_macro}:
        if use:
            context.expansions.check_openable(use)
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
        edits.forks.append(_extent(body.definition.body, min(offsets), max(offsets)))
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


def _leave_unpredicated(context: PassContext, unproved: list[Function]) -> set[Function]:
    """A converted caller would send idle work-items into an unconverted helper, so it spreads to all."""
    left = set(unproved)
    while fresh := [
        k for k in context.analysis.kernels if k not in context.unpredicated and not left.isdisjoint(k.reach)
    ]:
        for kernel in fresh:
            context.unpredicated.add(kernel)
            left.update(each for each in kernel.reach if each in context.analysis.convergent)
            if set(unproved).isdisjoint(kernel.reach):
                message = f"`{kernel.name}` shares a helper with a kernel whose control flow is not known"
                context.report.warning(Code.NATIVE_ONLY, kernel.offset, message, "give the host's -D options")
    return left


def _refuse_unknown_lanes(context: PassContext) -> None:
    for function in reachable(
        kernel for kernel in context.analysis.kernels if kernel in context.unpredicated
    ):
        for builtin, use in function.builtins.items():
            if not builtin.needs_known_flow:
                continue
            if all(each.needs_known_flow for each in context.unit.builtins_named(use)):
                message = f"`{use.text}` needs the control flow of its kernel to be known"
                context.report.error(Code.NEEDS_DEFINES, use.shown_at, message, "give the host's -D options")
            context.barred.add(builtin.name)


def _report_unparsed(context: PassContext, function: Function) -> bool:
    """Returns whether the function's control flow or pointers would have mattered."""
    error = context.analysis.unparsed[function]
    if context.options.defines is not None or not host_macros(context.unit, function):
        advice = "correct the source, or give the -D options that define its macros"
        context.report.error(
            Code.SYNTAX, error.offset, f"cannot parse `{function.name}`: {error.message}", advice
        )
        return False
    if function not in context.analysis.convergent and not any(
        builtin.kind.is_block for builtin in function.builtins
    ):
        if "local" in function.words or "__local" in function.words or function.is_kernel:
            message = f"cannot check `{function.name}` for lanes that rely on lockstep: {error.message}"
            context.report.warning(
                Code.UNPROVED_LOCKSTEP, error.offset, message, "give the host's -D options"
            )
        return False
    _report_unproved(context, function, ConfigurationError(f"{error.message}", error.offset))
    return True


def _report_unproved(context: PassContext, function: Function, error: ConfigurationError) -> None:
    names = host_macros(context.unit, function, error.start, error.end) or host_macros(context.unit, function)
    cause = f"cannot bring all work-items to the exchanges of `{function.name}`: {error.message}"
    if not names:
        context.report.error(Code.CONTROL_FLOW, error.start, cause, "write this construct out in one piece")
        return
    advice = f"give the host's values of {quoted(names)} with -D, or -U for those that it leaves undefined"
    if context.promises_hardware and (context.target.name == "khr" or context.tolerated is Level.SUB_GROUP):
        message = f"{cause}; the port relies on the hardware to keep each sub-group together"
        context.report.warning(Code.NATIVE_ONLY, error.start, message, advice)
    elif _is_optional(context, function):
        context.withheld.add(function)
        message = f"{cause}; a build that has this kernel stops with `#error`"
        context.report.warning(Code.UNEXPLORED_BRANCH, error.start, message, advice)
    else:
        context.report.error(
            Code.NEEDS_DEFINES, error.start, f"{cause}; it depends on {quoted(names)}", advice
        )


def _is_optional(context: PassContext, function: Function) -> bool:
    """A kernel that only some builds have must not cost the others their port."""
    others = {
        build for kernel in context.analysis.kernels if kernel is not function for build, _ in kernel.variants
    }
    return function.is_kernel and not others <= {build for build, _ in function.variants}


def _note_implied_exchanges(context: PassContext) -> None:
    report = context.report
    for _, call in context.analysis.lane_pointers:
        message = (
            "this pointer may differ by lane, so the port fetches the first lane's, as Intel's runtime does"
        )
        advice = (
            "if it never differs, `reqd_work_group_size` or --local-size may prove it and save the exchange"
        )
        report.note(Code.FIRST_LANE, call.first.shown_at, message, advice)
    for space, hazards in (("local", context.analysis.hazards), ("global", context.analysis.global_hazards)):
        for found in hazards.values():
            _note_hazards(context, found, space)


def _note_hazards(context: PassContext, found: Hazards, space: str) -> None:
    report, barrier = context.report, f"`sub_group_barrier(CLK_{space.upper()}_MEM_FENCE)`"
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


def _note_inactive_sources(context: PassContext, outcome: Outcome) -> None:
    for call, is_proved in outcome.inactive_sources.items():
        if is_proved:
            message = (
                "some lanes may skip this exchange; they still supply their variable, as on Intel's devices"
            )
            context.report.note(Code.IDLE_LANE, call.first.shown_at, message, "nothing to do")
        else:
            message = (
                "some lanes may skip this exchange, and one that did may supply another element of the array"
            )
            advice = "if such a lane is ever read, compute the element's index before the lanes part"
            context.report.warning(Code.UNPROVED_LOCKSTEP, call.first.shown_at, message, advice)


def _warn_of_unknown_calls(context: PassContext) -> None:
    calls = [
        call
        for function in context.analysis.bodies
        for call in unknown_calls(context.analysis.bodies[function])
    ]
    calls = [call for call in calls if not unported_extension(call.first.text)]  # guarded, or silenced
    if calls and context.analysis.convergent:
        names = quoted({call.first.text for call in calls})
        message = (
            f"nothing defines {names}; the port takes each to be a plain expression with no exchange in it"
        )
        context.report.warning(
            Code.HOST_MACROS,
            calls[0].first.shown_at,
            message,
            "give the host's -D options to have them checked",
        )


def _warn_of_inactive_macros(context: PassContext, uses: list[Node]) -> None:
    checked = context.analysis.uniformity.assumed_constants() if uses else set()
    if uses := [each for each in uses if each.first.text not in checked]:
        names = quoted({each.first.text for each in uses})
        message = (
            f"idle work-items evaluate {names} too; the port takes each to have no load, division or effect"
        )
        advice = "give the host's -D options to have them checked"
        context.report.warning(Code.HOST_MACROS, min(each.first.shown_at for each in uses), message, advice)
