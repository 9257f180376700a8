"""The passes, in the order that they run."""

from collections.abc import Callable

from clport.compiler.edits import Edits
from clport.compiler.lower import assumptions, line_numbers
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.launch import entry, helpers, images, packing, padding, specialization
from clport.compiler.lower.pocl import alignment
from clport.compiler.lower.polyfill import (
    arithmetic,
    group_barrier,
    half,
    image_blocks,
    inline_assembly,
    scopes,
    wide_vectors,
)
from clport.compiler.lower.predicate import program
from clport.compiler.lower.staging import marks
from clport.compiler.lower.strict import doubles, hoisting, inline, keywords, pragmas
from clport.compiler.lower.triggers import Trigger

PASSES: tuple[Callable[[PassContext], Edits], ...] = (
    specialization.run,  # its line comes first in a kernel
    packing.run,  # decides how large work-groups are
    marks.plan,  # decides which shuffles are exchanges
    program.run,  # decides which kernels are ragged
    entry.run,  # needs to know that
    marks.run,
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

TRIGGERS: tuple[Trigger, ...] = (
    padding.TRIGGER,
    group_barrier.TRIGGER,
    wide_vectors.TRIGGER,
    arithmetic.TRIGGER,
    inline_assembly.TRIGGER,
    images.TRIGGER,
    specialization.TRIGGER,
    half.TRIGGER,
    pragmas.TRIGGER,
    inline.TRIGGER,
    keywords.TRIGGER,
    hoisting.TRIGGER,
    doubles.TRIGGER,
)
