"""Tells from the text and the tokens alone where a pointer may change its type, which spares the parser."""

import re

from clport.compiler.analysis.alignment.conversions import converting_kernels, may_convert
from clport.compiler.sema.types import NAMED, Vector
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.outline import Item

_CAST = re.compile(
    r"\*(?:\s*(?:const|volatile|_*restrict_*))*\s*\)|void[\w ]*\*|typedef[^;{]*\*|union|[tgfer]\d\d?[\w ]*\*"
)
_QUALIFIERS = frozenset(
    prefix + word
    for prefix in ("", "__")
    for word in "const volatile restrict global local constant private".split()
)
_BYTES = frozenset({"char", "uchar", "void"})


class _Hint:
    def search(self, text: str, /) -> bool:
        return bool(_CAST.search(text)) or may_convert(text)


HINT = _Hint()


def functions_with_casts(unit: Unit) -> list[Function]:
    """Returns all the functions of each kernel that may convert a pointer to a wider type."""
    hiding = (each for each in unit.declarations if "*" in each.words and {"typedef", "union"} & each.words)
    names = {"union", *(name for each in hiding for name in each.words & unit.type_names)}
    structures = (each for each in unit.declarations if each.texts[0] == "struct" and "*" in each.words)
    names.update(each.texts[1] for each in structures if each.texts[1].isidentifier())
    converting = {each for each in unit.functions if names & each.words or any(map(_may_convert, each.items))}
    kernels = [each for each in unit.kernels or unit.functions if converting.isdisjoint(each.reach)]
    return unit.around(converting.union(converting_kernels(unit, kernels)))


def _may_convert(item: Item) -> bool:
    """Compilers also convert with no cast: from `void *`, and with a warning from any other pointer."""
    texts = item.texts
    for index in item.positions({"*"}):
        before, after = index - 1, index + 1
        while texts[before] in _QUALIFIERS:
            before -= 1
        while texts[after] in _QUALIFIERS:
            after += 1
        target, is_buffer = texts[before], index < item.body and item.is_kernel
        if texts[after] == ")":
            if target not in _BYTES:
                return True
        elif target == "void" or (isinstance(NAMED.get(target), Vector) and not is_buffer):
            return True
    return False
