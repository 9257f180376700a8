"""Makes the kernel that belongs to a seed."""

import random
from dataclasses import replace

from . import memory_tree as m
from . import model
from . import tree as t
from .c11 import C11Atomics
from .errors import TooLong
from .features import PLAIN, USE_MEMORY, Feature, features_of
from .hosts import HostMacros
from .idle import IdleLanes
from .jumps import Jumps
from .launches import adapted, of_known_size, random_launch, with_small_groups
from .lockstep import Lockstep
from .mixed_types import MixedTypes
from .pointers import Pointers
from .render import render
from .routes import Routes
from .rows import EarlyExit, Rows
from .runs import Runs
from .scope import Function, Level, Scope, Signature, Variable
from .statements import Statements, declare
from .structs import Structs
from .uniform import UniformFlow
from .unnamed import Unnamed
from .windows import Windows

LINES = range(18, 66)
MAX_INLINED_EXCHANGES = 9  # a device's compile time is most of a campaign's, and grows with these
MAX_WITH_ACCESSES = 5  # the port of a kernel that relies on lockstep gets barriers too
MAX_DRAFTS = 5000
SIZES = {8, 16, 32, 64}
# Each adds its kind of code to whatever the classes after it make.
MAKERS = {
    Feature.UNNAMED: Unnamed,
    Feature.HOST_MACROS: HostMacros,
    Feature.C11_ATOMICS: C11Atomics,
    Feature.JUMPS: Jumps,
    Feature.IDLE_LANES: IdleLanes,
    Feature.TYPES: MixedTypes,
    Feature.EARLY_EXIT: EarlyExit,
    Feature.POINTERS: Pointers,
    Feature.LOCKSTEP: Lockstep,
    USE_MEMORY: Rows,
    Feature.STRUCTS: Structs,
}


def has_runs(seed: int) -> bool:
    """Whether its kernel aims at the optimisations."""
    return seed % 2 == 0


def has_small_groups(seed: int) -> bool:
    """Whether it launches many work-groups of one sub-group each."""
    return seed % 4 == 2


def has_windows(seed: int) -> bool:
    """Whether it also shuffles windows on arrays, and views of variables."""
    return seed % 16 == 8


def has_routes(seed: int) -> bool:
    """Whether its shuffles also reach their variables through helpers, pointers and copies."""
    return seed % 8 == 4


def has_uniform_flow(seed: int) -> bool:
    """Whether work-items part only away from its exchanges."""
    return seed % 8 == 7


def generate(seed: int, allowed: Feature = PLAIN) -> t.Kernel:
    """Drafts are passed over for their size, or for being too tame; never for being undefined."""
    rng, features = random.Random(seed), features_of(seed, allowed)
    launch = random_launch(rng)
    must_diverge = launch.group_items > launch.sub_group_size and rng.random() < 0.8
    if has_runs(seed) and seed % 32 != 4:  # those may state no work-group
        launch = with_small_groups(rng, launch) if has_small_groups(seed) else of_known_size(rng, launch)
    is_calm = has_runs(seed) and rng.random() < (0.8 if has_small_groups(seed) else 0.2)
    must_diverge = must_diverge and not (is_calm or has_small_groups(seed) or has_uniform_flow(seed))
    launch = adapted(rng, launch, features)
    maker = _maker(seed, features)
    arguments = (is_calm,) if issubclass(maker, Runs) else ()
    for _ in range(MAX_DRAFTS):
        kernel = _draft(maker(rng, launch, *arguments), features)
        if issubclass(maker, Windows) and not any(
            isinstance(n, t.FetchWindow | t.Part) for n in kernel.walk()
        ):
            continue
        if _is_worth_running(kernel, features, must_diverge and launch.group_items > launch.sub_group_size):
            return kernel
    raise RuntimeError(f"no draft of seed {seed} is worth running")


def _maker(seed: int, features: Feature) -> type[Statements]:
    classes = [UniformFlow] * has_uniform_flow(seed) + [MAKERS[each] for each in MAKERS if each & features]
    if has_runs(seed) and Feature.UNNAMED not in features:
        classes.append(
            Windows
            if has_windows(seed) and Feature.UNSIZED not in features
            else Routes
            if has_routes(seed)
            else Runs
        )
    return type("Maker", (*classes, Statements), {})


def _is_worth_running(kernel: t.Kernel, features: Feature, must_diverge: bool) -> bool:
    """A kernel that relies on lockstep needs no exchange, whose barriers could hide a missing one."""
    least, most = 2, MAX_INLINED_EXCHANGES
    if features & (Feature.LOCKSTEP | Feature.UNNAMED):
        least, most, must_diverge = 0, MAX_WITH_ACCESSES, False
    if not least <= _inlined_exchanges(kernel.body, kernel) <= most:
        return False
    if Feature.KERNEL_CALLS in features and not any("__kernel" in each.qualifiers for each in kernel.helpers):
        return False
    if Feature.UNSIZED in features and _hints_at_another_size(kernel):
        return False
    if render(kernel).text.count("\n") not in LINES:
        return False
    try:
        trace = model.run(kernel)
    except TooLong:
        return False
    if Feature.UNSIZED in features and not trace.arrivals:
        return False
    return trace.exchanges >= least and bool(trace.inactive_sub_groups or not must_diverge)


def _hints_at_another_size(kernel: t.Kernel) -> bool:
    others = SIZES - {kernel.launch.sub_group_size}
    masks = {t.Const(size - 1) for size in others}
    shifts = {t.Const(size.bit_length() - 1) for size in others}
    scans = any(isinstance(node, t.Exchange) and "scan" in node.kind for node in kernel.walk())
    return any(
        (isinstance(node, t.Const) and node.value in others)
        or (scans and isinstance(node, t.Const) and node in masks)  # the lane that has a scan's total
        or (isinstance(node, t.Binary) and node.op in ("<<", ">>") and node.right in shifts)
        or (isinstance(node, t.Binary) and node.op in "&^" and node.right in masks)
        for node in kernel.walk()
    )


def without_unused_helpers(kernel: t.Kernel) -> t.Kernel:
    called = {node.name for node in kernel.body.walk() if isinstance(node, t.Call)}
    for helper in reversed(kernel.helpers):
        if helper.name in called:
            called |= {node.name for node in helper.walk() if isinstance(node, t.Call)}
    return replace(kernel, helpers=tuple(helper for helper in kernel.helpers if helper.name in called))


def _inlined_exchanges(body: t.Block, kernel: t.Kernel) -> float:
    """Most fetches become loads, which compile fast."""
    bodies = {helper.name: helper.body for helper in kernel.helpers}
    return sum(
        _inlined_exchanges(bodies[node.name], kernel)
        if isinstance(node, t.Call)
        else isinstance(node, t.Exchange | t.IdleShuffle | t.PassRound | t.Barrier)
        + isinstance(node, t.Fetch | t.FetchWindow) / 2
        - (isinstance(node, t.Routed) and isinstance(node.access, t.Exchange)) / 2
        for node in body.walk()
    )


def _draft(maker: Statements, features: Feature) -> t.Kernel:
    rng, launch = maker.rng, maker.launch
    for number in range(rng.choice((0, 0, 1, 1, 2, 3))):
        maker.signatures.append(_helper(maker, f"helper{number}"))
    if Feature.KERNEL_CALLS in features:
        maker.signatures.append(_called_kernel(maker))
    maker.exchanges_left = rng.randint(0, 3) if Feature.LOCKSTEP in features else rng.randint(3, 6)
    function = Function(is_kernel=True, sink="acc", result=None, statements_left=rng.randint(5, 12))
    opening, scope = maker.opening(Scope(function, Level.GROUP, (Variable("acc", Level.LANE),)))
    statements, scope = maker.sequence(scope, 6)
    closing, end = maker.closing(scope)
    store, _ = maker.leaving(end)
    body = t.Block((declare("acc", t.Load(t.Query("g"))), *opening, *statements, *closing, store))
    helpers = tuple(signature.helper for signature in maker.signatures)
    is_volatile = bool(features & USE_MEMORY) and maker.chance(0.1)
    kernel = t.Kernel(launch, helpers, body, maker.members, is_volatile, Feature.GENERIC in features)
    return without_unused_helpers(kernel)


def _body(maker: Statements, scope: Scope) -> t.Block:
    statements, end = maker.sequence(scope, 3)
    return t.Block((*statements, *(statement for statement in maker.leaving(end) if statement != t.Return())))


def _stores(maker: Statements, helper: t.Helper) -> bool:
    storing = {signature.helper.name for signature in maker.signatures if signature.stores}
    return helper.record == "r->" or any(
        isinstance(node, m.Write | m.Update) or (isinstance(node, t.Call) and node.name in storing)
        for node in helper.walk()
    )


def _called_kernel(maker: Statements) -> Signature:
    """It has no local variable, since what that means in a called kernel is left to the implementation."""
    maker.exchanges_left = maker.rng.randint(1, 2)
    control = maker.helper_control()
    function = Function(False, "a", None, maker.rng.randint(1, 4), slot=next(maker.slots))
    body = _body(maker, Scope(function, control, (Variable("a", Level.LANE),)))
    helper = t.Helper("called", ("a",), False, returns_value=False, body=body, qualifiers="__kernel ")
    return Signature(helper, control, (Level.LANE,), Level.LANE, stores=True)


def _helper(maker: Statements, name: str) -> Signature:
    rng = maker.rng
    maker.exchanges_left = rng.randint(1, 2)
    control = maker.helper_control()
    can_reduce = control <= Level.SUB_GROUP and maker.launch.width_from != "lockstep"
    result = maker.pick({None: 3, Level.LANE: 4, Level.SUB_GROUP: 1.5 * can_reduce})
    takes_pointer = result is None or maker.chance(0.25)
    parameters = [Variable("a", Level.LANE)]
    if maker.chance(0.6):
        parameters.append(
            Variable("b", rng.choice((Level.GROUP, Level.SUB_GROUP)), writable=maker.chance(0.5))
        )
    variables = (*parameters, *[Variable("*p", Level.LANE)] * takes_pointer)
    function = Function(False, "*p" if result is None else "a", result, statements_left=rng.randint(1, 4))
    may_return = Level.LANE if result is None else result
    more, scope = maker.more_parameters(Scope(function, control, variables, may_return=may_return))
    helper = t.Helper(
        name,
        tuple(parameter.name for parameter in parameters),
        takes_pointer,
        returns_value=result is not None,
        body=_body(maker, scope),
        qualifiers=rng.choice(("", "static ", "static inline ")),
        **more,
    )
    levels = tuple(parameter.level for parameter in parameters)
    return Signature(helper, control, levels, result or Level.LANE, _stores(maker, helper))
