"""Tells from its text whether a kernel may pass data among its work-items through global memory.

Nearly every kernel stores to a buffer, so to run trials on them all would mean to parse them all.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from clport.compiler.analysis.lockstep.helper_uses import HelperUses
from clport.compiler.analysis.lockstep.read_backs import Helpers, reads_back
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.outline import Item

_POINTER_TARGET = re.compile(r"((?:\w+\n)+)\*")
LOCKING = [
    *(f"{prefix}_{name}" for prefix in ("atom", "atomic") for name in ("xchg", "cmpxchg")),
    *(
        f"atomic_{name}{suffix}"
        for name in ("exchange", "compare_exchange_strong", "compare_exchange_weak", "flag_test_and_set")
        for suffix in ("", "_explicit")
    ),
]
"""The atomic functions that can take a lock."""
_VOLATILE = ("volatile", "__volatile")
_GLOBAL = ("global", "__global")


def may_share_buffer(unit: Unit, kernel: Function) -> bool:
    """Whether it has a fence, a `volatile` pointer or a lock for global memory, or reads back its stores."""
    typedefs = [each for each in unit.declarations if "typedef" in each.words]
    types = {name for each in typedefs if not each.words.isdisjoint(_VOLATILE) for name in each.words}
    signs = {"CLK_GLOBAL_MEM_FENCE", *LOCKING, *types.intersection(unit.type_names)}
    pointers = _pointer_types(typedefs, unit.type_names)
    return any(_may_share_buffer(each, signs, pointers, HelperUses(unit)) for each in kernel.reach)


def _pointer_types(typedefs: list[Item], type_names: Collection[str]) -> set[str]:
    """Returns the names of the types that may be `global` pointers."""
    found: set[str] = set()
    for each in typedefs:
        if "{" not in each.words and not each.words.isdisjoint({*_GLOBAL, *found}):
            found.update([word for word in each.texts if word in type_names][-1:])
    return found


def _may_share_buffer(function: Function, signs: set[str], pointers: set[str], helpers: Helpers) -> bool:
    if not function.words.isdisjoint(signs) or _has_volatile_pointer(function):
        return True
    return any(reads_back(_spelled_out(each, pointers), helpers) for each in function.items)


def _spelled_out(item: Item, pointers: set[str]) -> str:
    """Returns a function's tokens, with `global T *` for each name of such a type."""
    if item.words.isdisjoint(pointers):
        return item.listing
    return "\n".join("global T *" if each in pointers else each for each in item.texts)


def _has_volatile_pointer(function: Function) -> bool:
    """Atomic functions take `volatile` pointers, so in a wrapper of one the qualifier says nothing."""
    if function.words.isdisjoint(_VOLATILE) or (has_atomics(function) and not function.is_kernel):
        return False
    targets = (words for each in function.items for words in _POINTER_TARGET.findall(each.listing))
    return any("volatile\n" in each and "local\n" not in each for each in targets)


def has_atomics(function: Function) -> bool:
    return any("\natom" in each.listing for each in function.items)
