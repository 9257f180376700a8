"""A kernel as `clport run` may rewrite it for its launch, with any merger that would be right."""

import random
from dataclasses import replace

from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.compiler import pipeline
from clport.compiler.sema.unit import Unit
from clport.compiler.tuning.arguments import Argument
from clport.compiler.tuning.excerpt import excerpt_of
from clport.compiler.tuning.tuner import Launch, Tuner
from clport.options import Options

from . import tree as t
from .render import Case

_N = 2
"""The position of the scalar argument."""


def tuner_for(text: str, options: Options, launch: Launch, pack: int = 8) -> Tuner | None:
    unit = Unit(pipeline.open_program("k.cl", text, options), DEVICE_DEFAULTS)
    excerpt = excerpt_of(unit, "k")
    return excerpt and Tuner(excerpt, launch, pack)


def rewritten(case: Case, launch: t.Launch, seed: int) -> tuple[Case, t.Launch] | None:
    """None for a kernel that is never tuned."""
    rng = random.Random(seed)
    known = rng.choice((Argument(bits=launch.n), Argument(factor=launch.n & -launch.n)))
    facts = Launch(launch.groups, launch.local_size, {_N: known}, units=1)
    if not (tuner := tuner_for(case.text, Options(defines=case.defines), facts)):
        return None
    grid = rng.choice([each for each, _ in tuner.mergers()] or [tuner.grid])
    return Case(tuner.source(grid, avoids_conflicts=True), {}), replace(
        launch, groups=grid.counts, size_known_from="argument"
    )
