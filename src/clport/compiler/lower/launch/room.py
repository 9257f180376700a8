"""Makes a build fail where a host's macro sizes local memory, and leaves no room for the scratch."""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Space
from clport.syntax import tree
from clport.syntax.branches import Branches
from clport.syntax.tree import options


def run(context: PassContext, plan: Plan) -> Edits:
    edits, limit = Edits(), context.options.memory_limit or 0
    for function, planned in plan.kernels.items():
        body = context.analysis.bodies.get(function)
        if body and planned.scratch.size and not function.words.isdisjoint(("local", "__local")):
            for declaration, total in _totals(context, body):
                check = edits.use(marks.FITS, total, planned.scratch.size, limit)
                edits.marks.append((Mark(declaration.last, after=f" {check}"),))
    return edits


def _totals(context: PassContext, body: Body) -> Iterator[tuple[tree.Declaration, str]]:
    """Yields each declaration whose size only the host knows, with the bytes that its builds have so far."""
    variables, branches = body.symbols.variables, Branches(context.unit.program)
    own = [each for each in body.symbols.declared if each.space is Space.LOCAL]
    known = sum(each.type.size or 0 for each in own)
    earlier: dict[str, set[object]] = {}
    """The `#if` branches that each variable of unknown size is declared in."""
    for item in (option for each in body.definition.body.items for option in options(each)):
        if not isinstance(item, tree.Declaration):
            continue
        declared = filter(None, map(variables.get, item.declarators))
        if names := [each.name for each in declared if each in own and each.type.size is None]:
            around: set[object] = {each.branch for each in branches.around(item.first.site)}
            earlier.update(dict.fromkeys(names, around))
            terms = [f"sizeof {name}" for name, needed in earlier.items() if needed <= around]
            yield item, " + ".join([*terms, str(known)] if known else terms)
