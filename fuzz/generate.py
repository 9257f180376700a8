"""Makes the kernel that belongs to a seed."""

import random
from dataclasses import replace

from . import model
from . import tree as t
from .render import render
from .runs import Runs
from .scope import Function, Level, Scope, Signature, Variable
from .statements import Statements, declare
from .uniform import UniformFlow
from .windows import Windows

LINES = range(18, 66)
MAX_GROUP_ITEMS = 128
MAX_GROUPS = 16
MAX_INLINED_EXCHANGES = 9  # a device's compile time is most of a campaign's, and grows with these

MAX_EXTENTS = (1024, 1024, 64)  # NVIDIA's


def has_runs(seed: int) -> bool:
    """Whether its kernel aims at the optimisations."""
    return seed % 2 == 0


def has_small_groups(seed: int) -> bool:
    """Whether it launches many work-groups of one sub-group each."""
    return seed % 4 == 2


def has_windows(seed: int) -> bool:
    """Whether it also shuffles windows on arrays, and views of variables."""
    return seed % 16 == 8


def has_uniform_flow(seed: int) -> bool:
    """Whether work-items part only away from its exchanges."""
    return seed % 8 == 7


def generate(seed: int) -> t.Kernel:
    """Drafts are passed over for their size, or for being too tame; never for being undefined."""
    rng = random.Random(seed)
    launch = _launch(rng)
    must_diverge = launch.group_items > launch.sub_group_size and rng.random() < 0.8
    if has_runs(seed):
        launch = _small_groups(rng, launch) if has_small_groups(seed) else _of_known_size(rng, launch)
    is_calm = has_runs(seed) and rng.random() < (0.8 if has_small_groups(seed) else 0.2)
    must_diverge = must_diverge and not (is_calm or has_small_groups(seed) or has_uniform_flow(seed))
    runs = Windows if has_windows(seed) else Runs
    plain = UniformFlow if has_uniform_flow(seed) else Statements
    while True:
        kernel = _draft(runs(rng, launch, is_calm) if has_runs(seed) else plain(rng, launch))
        if has_windows(seed) and not any(isinstance(node, t.FetchWindow | t.Part) for node in kernel.walk()):
            continue
        if not 2 <= _inlined_exchanges(kernel.body, kernel) <= MAX_INLINED_EXCHANGES:
            continue
        try:
            trace = model.run(kernel)
        except model.TooLong:
            continue
        exchanges_enough = trace.exchanges >= 2 and (trace.inactive_sub_groups or not must_diverge)
        if exchanges_enough and render(kernel).text.count("\n") in LINES:
            return kernel


def without_unused_helpers(kernel: t.Kernel) -> t.Kernel:
    called = {node.name for node in kernel.body.walk() if isinstance(node, t.Call)}
    for helper in reversed(kernel.helpers):
        if helper.name in called:
            called |= {node.name for node in helper.walk() if isinstance(node, t.Call)}
    return t.Kernel(kernel.launch, tuple(h for h in kernel.helpers if h.name in called), kernel.body)


def _inlined_exchanges(body: t.Block, kernel: t.Kernel) -> float:
    """Most fetches become loads, which compile fast."""
    bodies = {helper.name: helper.body for helper in kernel.helpers}
    return sum(
        _inlined_exchanges(bodies[node.name], kernel)
        if isinstance(node, t.Call)
        else isinstance(node, t.Exchange | t.PassRound | t.Barrier)
        + isinstance(node, t.Fetch | t.FetchWindow) / 2
        for node in body.walk()
    )


def _launch(rng: random.Random) -> t.Launch:
    width = rng.choices((4, 8, 16, 32, 64), (1, 6, 6, 2.5, 0.2))[0]  # Intel takes seconds to build for 64
    items = min(width * rng.choice((1, 2, 2, 3, 3, 4, 4, 4)), MAX_GROUP_ITEMS)
    if items > width and rng.random() < 0.25:
        items -= rng.choice((width // 2, width // 4, rng.randrange(1, width)))
    local_size = [items, 1, 1]
    for axis in rng.choice(((), (), (), (1,), (1,), (2,), (1, 2))):
        local_size[axis] = rng.choice(
            [d for d in range(2, min(local_size[0], MAX_EXTENTS[axis]) + 1) if local_size[0] % d == 0] or [1]
        )
        local_size[0] //= local_size[axis]
    groups = [1, 1, 1]
    groups[0 if local_size[0] == items else rng.randrange(3)] = 2 if items <= 64 else 1
    return t.Launch(
        width,
        tuple(local_size),
        tuple(groups),
        n=rng.randint(1, 40),
        mode=rng.randint(0, 1),
        step=rng.randint(1, 9),
        size_is_option=rng.random() < 0.2,
        size_known_from=rng.choice(("attribute", "argument", "nowhere", "nowhere")),
    )


def _of_known_size(rng: random.Random, launch: t.Launch) -> t.Launch:
    return replace(launch, size_known_from=rng.choice(("attribute", "attribute", "argument")))


def _small_groups(rng: random.Random, launch: t.Launch) -> t.Launch:
    width = rng.choices((4, 8, 16, 32), (1, 4, 6, 1.5))[0]
    local_size, groups = [width, 1, 1], [1, 1, 1]
    for axis in rng.choice(((), (), (), (1,), (2,), (1, 2))):
        local_size[axis] = min(rng.choice((2, 4, width)), local_size[0])
        local_size[0] //= local_size[axis]
    room = min(t.SLOT_WORDS // 4 // width, MAX_GROUPS)
    axes = rng.choice(((0,), (0, 1), (0, 1), (0, 1, 2), (0, 1, 2)))
    while room >= (factor := rng.choice((2, 2, 2, 2, 3))):
        groups[rng.choice(axes)] *= factor
        room //= factor
    sizes = {"sub_group_size": width, "local_size": tuple(local_size), "groups": tuple(groups)}
    return replace(launch, **sizes, size_known_from="attribute")


def _draft(maker: Statements) -> t.Kernel:
    rng, launch = maker.rng, maker.launch
    for number in range(rng.choice((0, 0, 1, 1, 2, 3))):
        maker.signatures.append(_helper(maker, f"helper{number}"))
    maker.exchanges_left = rng.randint(3, 6)
    function = Function(is_kernel=True, sink="acc", result=None, statements_left=rng.randint(5, 12))
    statements, end = maker.sequence(Scope(function, Level.GROUP, (Variable("acc", Level.LANE),)), 6)
    store, _ = maker.leaving(end)
    body = t.Block((declare("acc", t.Load(t.Query("g"))), *statements, store))
    return without_unused_helpers(t.Kernel(launch, tuple(s.helper for s in maker.signatures), body))


def _helper(maker: Statements, name: str) -> Signature:
    rng = maker.rng
    maker.exchanges_left = rng.randint(1, 2)
    control = maker.helper_control()
    result = maker.pick({None: 3, Level.LANE: 4, Level.SUB_GROUP: 1.5 * (control <= Level.SUB_GROUP)})
    takes_pointer = result is None or maker.chance(0.25)
    parameters = [Variable("a", Level.LANE)]
    if maker.chance(0.6):
        parameters.append(
            Variable("b", rng.choice((Level.GROUP, Level.SUB_GROUP)), writable=maker.chance(0.5))
        )
    variables = (*parameters, *[Variable("*p", Level.LANE)] * takes_pointer)
    function = Function(False, "*p" if result is None else "a", result, statements_left=rng.randint(1, 4))
    may_return = Level.LANE if result is None else result
    statements, end = maker.sequence(Scope(function, control, variables, may_return=may_return), 3)
    statements += [statement for statement in maker.leaving(end) if statement != t.Return()]
    helper = t.Helper(
        name,
        tuple(parameter.name for parameter in parameters),
        takes_pointer,
        returns_value=result is not None,
        body=t.Block(tuple(statements)),
        qualifiers=rng.choice(("", "static ", "static inline ")),
    )
    return Signature(
        helper, control, tuple(parameter.level for parameter in parameters), result or Level.LANE
    )
