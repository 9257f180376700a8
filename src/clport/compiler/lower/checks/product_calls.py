"""Refuses a matrix product whose operands fit no overload, or one for another size than its kernel's."""

from contextlib import closing

from clport.base.diagnostics import Code
from clport.catalog.matrices import PRODUCTS
from clport.compiler.analysis.sizes.products import calls
from clport.compiler.analysis.sizes.reading import Reading, Site, host_macro
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.plan import Plan
from clport.compiler.sema.calls import fitting_overloads


def run(context: PassContext, plan: Plan) -> Edits:
    _check_types(context)
    _check_sizes(context, plan)
    return Edits()


def _check_types(context: PassContext) -> None:
    for row, typed in context.calls_of(lambda row: row.name in PRODUCTS):
        if typed and typed.call.first.text == row.name and not fitting_overloads(*typed, row):
            forms = "; ".join(", ".join(each.parameters) for each in PRODUCTS[row.name].overloads)
            message = f"`{row.name}` has no overload for the types of these operands"
            context.report.error(
                Code.UNPORTED_BUILTIN, typed.call.first.shown_at, message, f"it takes {forms}"
            )


def _check_sizes(context: PassContext, plan: Plan) -> None:
    for kernel, planned in plan.kernels.items():
        geometry, body = planned.kernel.geometry, context.analysis.bodies.get(kernel)
        has_products = any(row.name in PRODUCTS for each in kernel.reach for row in each.builtins)
        if not (has_products and body and geometry.size):
            continue
        with closing(Reading(body, geometry)) as reading:
            for site, name, sizes in calls(reading):
                if geometry.size not in sizes and _is_in_every_build(reading, site, geometry.size):
                    wanted = " or ".join(map(str, sorted(sizes)))
                    message = (
                        f"with these operands `{name}` needs sub-groups of {wanted}, "
                        f"and `{kernel.name}` has {geometry.size}"
                    )
                    advice = f"give the kernel `intel_reqd_sub_group_size({max(sizes)})`"
                    context.report.error(Code.BAD_SIZE, site.offset, message, advice)


def _is_in_every_build(reading: Reading, site: Site, size: int) -> bool:
    """A source may hold a product for each size, and choose by a query or a host's macro."""
    sources = (symbol for each in reading.conditions(site) for symbol in reading.sources(each))
    is_chosen = reading.is_conditional(site) or any(map(host_macro, sources))
    return not is_chosen and reading.is_live(site, size)
