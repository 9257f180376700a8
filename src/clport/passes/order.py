"""The passes, in the order that they run."""

from collections.abc import Callable

from clport.edits.model import Edits
from clport.passes import (
    alignment,
    arithmetic,
    assumptions,
    convergence,
    entry,
    group_barrier,
    half,
    helpers,
    image_blocks,
    images,
    inline_assembly,
    line_numbers,
    packing,
    padding,
    pragmas,
    publishing,
    scopes,
    specialization,
    wide_vectors,
)
from clport.passes.concerns import Concern
from clport.passes.job import Job
from clport.passes.strict import doubles, hoisting, inline, keywords

PASSES: tuple[Callable[[Job], Edits], ...] = (
    specialization.run,  # its line comes first in a kernel
    packing.run,  # decides how large work-groups are
    publishing.plan,  # decides which shuffles are exchanges
    convergence.run,  # decides which kernels are ragged
    entry.run,  # needs to know that
    publishing.run,
    helpers.run,
    padding.run,
    images.run,
    half.run,
    arithmetic.run,
    image_blocks.run,
    inline_assembly.run,
    scopes.run,
    group_barrier.run,
    wide_vectors.run,
    alignment.run,
    pragmas.run,
    inline.run,
    keywords.run,
    hoisting.run,
    doubles.run,
    line_numbers.run,
    assumptions.run,  # last, when the analysis knows all that it relied on
)

CONCERNS: tuple[Concern, ...] = (
    padding.CONCERN,
    group_barrier.CONCERN,
    wide_vectors.CONCERN,
    arithmetic.CONCERN,
    inline_assembly.CONCERN,
    images.CONCERN,
    specialization.CONCERN,
    half.CONCERN,
    pragmas.CONCERN,
    inline.CONCERN,
    keywords.CONCERN,
    hoisting.CONCERN,
    doubles.CONCERN,
)
