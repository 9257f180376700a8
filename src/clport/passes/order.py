"""The passes, in the order that they run."""

from collections.abc import Callable

from clport.edits.model import Edits
from clport.passes import (
    alignment,
    assumptions,
    convergence,
    entry,
    half,
    helpers,
    line_numbers,
    padding,
    pragmas,
    scopes,
)
from clport.passes.concerns import Concern
from clport.passes.job import Job

PASSES: tuple[Callable[[Job], Edits], ...] = (
    convergence.run,  # decides which kernels are ragged
    entry.run,  # needs to know that
    helpers.run,
    padding.run,
    half.run,
    scopes.run,
    alignment.run,
    pragmas.run,
    line_numbers.run,
    assumptions.run,  # last, when the analysis knows all that it relied on
)

CONCERNS: tuple[Concern, ...] = (
    padding.CONCERN,
    half.CONCERN,
)
