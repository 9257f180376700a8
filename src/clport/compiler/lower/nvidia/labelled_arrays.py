"""The workaround for `OVERLAPS_PAST_LABELS`: has a function with a `goto` own the aggregates that it indexes.

Clang marks no lifetime for a variable that follows a label or that a jump may pass, and NVIDIA's compiler
then gives its memory to another array. One whose address an `asm` sees keeps its own.
"""

from collections import defaultdict

from clport.catalog import marks
from clport.compiler.analysis.residence import in_memory
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.plan import Plan
from clport.compiler.sema.types import Record
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.syntax.tokens import Token


def run(context: PassContext, plan: Plan) -> Edits:
    edits, texts = Edits(), defaultdict[Token, str](str)
    for function in reachable(plan.kernels):
        if "goto" in function.words and (body := context.analysis.body_of(function)):
            own = (each for each in body.symbols.declared if each.is_private and not each.is_parameter)
            aggregates = [each for each in own if each.is_array or isinstance(each.type, Record)]
            for variable in in_memory(body, aggregates):
                for declaration in {body.symbols.parent[each] for each in variable.declarators}:
                    if not isinstance(body.symbols.parent[declaration], tree.Loop):
                        texts[declaration.last] += " " + edits.use(marks.OWN_MEMORY, variable.name)
    edits.marks += [(Mark(token, after=text, tier=Tier.PROBE),) for token, text in texts.items()]
    return edits
