"""Lists the lowerings. Each reads the plan, so order matters only where two edit one place."""

from collections.abc import Callable
from typing import NamedTuple

from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edits
from clport.compiler.lower import (
    builtins,
    inlining,
    line_numbers,
    lockstep,
    matrices,
    names,
    overruns,
    self_references,
    staging,
    traits,
    unavailable,
)
from clport.compiler.lower.checks import assumptions, host_values, product_calls, standard_names, tile_calls
from clport.compiler.lower.intel import negations, register_hints
from clport.compiler.lower.language import (
    access_qualifiers,
    ambiguous_calls,
    generic_name,
    implicit_int,
    inline_order,
    later_builtins,
    misalignment,
    optional_features,
    own_names,
    reinterpreted_pointers,
    variadic_macros,
)
from clport.compiler.lower.launch import entry, helpers, images, packing, padding, room, specialization
from clport.compiler.lower.nvidia import (
    generic_selection,
    half_conversions,
    labelled_arrays,
    partial_barriers,
    record_arguments,
    record_parameters,
)
from clport.compiler.lower.pocl import (
    alignment,
    counted_loops,
    full_switches,
    joins,
    local_arguments,
    narrowing,
    own_copies,
    peeling,
    printing,
    shared_exits,
    shared_variables,
    slow_barriers,
    spacing,
)
from clport.compiler.lower.polyfill import (
    amdgcn,
    arithmetic,
    group_barrier,
    half,
    image_blocks,
    inline_assembly,
    memory_scope,
    scopes,
    wide_vectors,
)
from clport.compiler.lower.predicate import lowering as predication
from clport.compiler.lower.ptx import warps
from clport.compiler.lower.strict import doubles, hoisting, inline, keywords, pragmas
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.targets.quirks import Quirk


class Pass(NamedTuple):
    run: Callable[[PassContext, Plan], Edits]
    trigger: Trigger | None = None
    """What makes it port a source that has nothing to do with sub-groups."""
    quirk: Quirk | None = None
    """The quirk that it works around. It runs only for the targets that may meet it."""


PASSES = (
    Pass(builtins.run),
    Pass(traits.run),
    Pass(names.run),
    Pass(self_references.run),
    Pass(unavailable.run),
    Pass(ambiguous_calls.run, ambiguous_calls.TRIGGER),  # its casts go outside what later passes insert
    Pass(specialization.run, specialization.TRIGGER),  # its line comes first in a kernel
    Pass(packing.run),
    Pass(predication.run),
    Pass(entry.run),
    Pass(room.run),
    Pass(lockstep.run, lockstep.TRIGGER),
    Pass(staging.run),
    Pass(matrices.run),
    Pass(overruns.run),
    Pass(helpers.run),
    Pass(padding.run, padding.TRIGGER),
    Pass(images.run, images.TRIGGER),
    Pass(half.run, half.TRIGGER),
    Pass(arithmetic.run, arithmetic.TRIGGER),
    Pass(amdgcn.run, amdgcn.TRIGGER),
    Pass(image_blocks.run),
    Pass(inline_assembly.run, inline_assembly.TRIGGER),
    Pass(register_hints.run, register_hints.TRIGGER),
    Pass(scopes.run),
    Pass(warps.run),
    Pass(group_barrier.run, group_barrier.TRIGGER),
    Pass(memory_scope.run, memory_scope.TRIGGER),
    Pass(wide_vectors.run, wide_vectors.TRIGGER),
    Pass(later_builtins.run_atomics, later_builtins.ATOMICS),
    Pass(later_builtins.run_functions, later_builtins.FUNCTIONS),
    Pass(own_names.run, own_names.TRIGGER),
    Pass(misalignment.run, misalignment.TRIGGER),
    Pass(joins.run, quirk=Quirk.MERGES_JOINS),
    Pass(shared_exits.run, quirk=Quirk.SPLITS_SHARED_EXIT),
    Pass(peeling.run, quirk=Quirk.REPEATS_WORK_ITEM),
    Pass(counted_loops.run, quirk=Quirk.REPEATS_LOOP_EXIT),
    Pass(full_switches.run, quirk=Quirk.REPEATS_FULL_SWITCH),
    Pass(narrowing.run, quirk=Quirk.DROPS_NARROWING),
    Pass(alignment.run, quirk=Quirk.UNALIGNED_ARRAYS),
    Pass(spacing.run, quirk=Quirk.SINKS_SMALL_STORES),
    Pass(own_copies.run, quirk=Quirk.SHARES_CAST_VARIABLES),
    Pass(shared_variables.run, quirk=Quirk.PRIVATIZES_LOCAL_VARIABLES),
    Pass(local_arguments.run, quirk=Quirk.LOSES_LOCAL_ARRAYS),
    Pass(printing.run, quirk=Quirk.LOSES_STRUCT_ARGUMENTS),
    Pass(slow_barriers.run, quirk=Quirk.SLOW_BARRIERS),
    Pass(record_arguments.run, quirk=Quirk.ALIASES_ARGUMENTS),
    Pass(record_parameters.run, quirk=Quirk.ENDS_ARGUMENTS_EARLY),
    Pass(labelled_arrays.run, quirk=Quirk.OVERLAPS_PAST_LABELS),
    Pass(partial_barriers.run, quirk=Quirk.ALIGNS_BARRIERS),
    Pass(generic_selection.run, quirk=Quirk.MISSES_GENERIC_TYPES),
    Pass(half_conversions.run, quirk=Quirk.FLUSHES_HALF_CONVERSIONS),
    Pass(negations.run, quirk=Quirk.SHARES_NEGATIONS),
    Pass(inlining.run, quirk=Quirk.BARRIERS_IN_CALLS),
    Pass(access_qualifiers.run, access_qualifiers.TRIGGER),
    Pass(implicit_int.run, implicit_int.TRIGGER),
    Pass(reinterpreted_pointers.run, reinterpreted_pointers.TRIGGER),
    Pass(inline_order.run, inline_order.TRIGGER),
    Pass(generic_name.run, generic_name.TRIGGER),
    Pass(optional_features.run, optional_features.TRIGGER),
    Pass(variadic_macros.run, variadic_macros.TRIGGER),
    Pass(pragmas.run, pragmas.TRIGGER),
    Pass(inline.run, inline.TRIGGER),
    Pass(keywords.run, keywords.TRIGGER),
    Pass(hoisting.run, hoisting.TRIGGER),
    Pass(doubles.run, doubles.TRIGGER),
    Pass(line_numbers.run),
    Pass(assumptions.run),
    Pass(host_values.run),
    Pass(standard_names.run),
    Pass(tile_calls.run),
    Pass(product_calls.run),
)
TRIGGERS = tuple(each.trigger for each in PASSES if each.trigger)


def lower(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for each in PASSES:
        if each.quirk is None or each.quirk in context.target.quirks:
            edits.extend(each.run(context, plan))
    for needed in {mark.needs for group in edits.marks for mark in group if mark.needs}:
        edits.use(needed)
    if respelled := set(edits.respelled):
        marked = (mark.token for group in edits.marks for mark in group if mark.token in respelled)
        edits.conflicts += (Conflict.at("a mark would repeat code that changes", e.site) for e in marked)
    return edits
