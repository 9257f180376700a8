"""Requests the overloads of the matrix products, and marks where their sums stay in fragments."""

from collections.abc import Iterator

from clport.catalog import marks
from clport.catalog.matrices import PRODUCTS, Overload
from clport.compiler.context import PassContext
from clport.compiler.edits import Edit, Edits, Layout, before
from clport.compiler.plan import Plan
from clport.compiler.sema.calls import product_overloads


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    needs = edits.needs
    needs.products.update(_overloads(context))
    for name, overload in needs.products:
        if PRODUCTS[name].is_integer:
            needs.polyfills.add("arithmetic:dots")
        if PRODUCTS[name].is_split:
            needs.parts.add("pairs")
            needs.operands.add(f"{PRODUCTS[name].operation}:{overload.a}")
    for region in plan.fragments.regions:
        conditions = [edits.use(marks.ALIKE, each) for each in region.inputs]
        contents = [edits.use(marks.SUMS, each.spelled) for each in region.sums]
        contents += [edits.use(marks.LOADS)] if region.loads_rows else []
        contents += [edits.use(marks.SHARES)] if region.shares_columns else []
        if region.needs_whole_rows:
            conditions.append(edits.use(marks.HAS_ROWS))
            contents.append(edits.use(marks.IN_ROWS))
        pieces = edits.use(marks.FRAGMENTS, " ".join(conditions), " ".join(contents)), Layout.LINE
        edits.tokens.append(Edit(before(region.statement), None, pieces, changes_tokens=False))
    return edits


def _overloads(context: PassContext) -> Iterator[tuple[str, Overload]]:
    """Yields those that each call may choose."""
    for row, typed in context.calls_of(lambda row: row.name in PRODUCTS):
        overloads = product_overloads(*typed, row) if typed else PRODUCTS[row.name].overloads
        yield from ((row.name, each) for each in overloads)
