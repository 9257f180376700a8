"""Lists the marks that write out address spaces, and those that declare the registers of PTX.

They go into a source before it is analysed, so clport's own preprocessor needs their meanings as well as
the device's. `shims/spaces.cl.j2` prints the same table.
"""

from collections.abc import Iterable, Iterator

from clport.catalog.marks import Native, PortMark, Spacing
from clport.catalog.warps import CARRY as _CARRY

_MEANINGS: dict[PortMark, str] = {}
_NULLS = {"": "__typeof__(((void)0, *(p)))", "VOID_": "void"}
"""The comma drops the operand's own address space."""
_FAMILIES = {
    "FENCE_OF_GLOBAL": {
        "CLPORT_FENCE_FOR_GLOBAL(p)": "((void)(p), (cl_mem_fence_flags)CLK_GLOBAL_MEM_FENCE)"
    },
    "FENCE_OF_LOCAL": {"CLPORT_FENCE_FOR_LOCAL(p)": "((void)(p), (cl_mem_fence_flags)CLK_LOCAL_MEM_FENCE)"},
    **{
        f"{kind}NULL": {
            f"CLPORT_{kind}NULL_to_{space}(p)": f"((void)(p), (__{space} {target} *)0)"
            for space in ("global", "local", "private")
        }
        for kind, target in _NULLS.items()
    },
}
"""The macros that some marks expand to."""


def _row(name: str, parameter: str, original: str, meaning: str, spacing: Spacing = Spacing.NONE) -> PortMark:
    row = PortMark(
        name, tuple(parameter.split(", ")) if parameter else None, original, spacing, Native.BY_SHIM, "", ""
    )
    _MEANINGS[row] = meaning
    return row


SPACE = _row("SPACE", "space", "", "space", Spacing.BLANK_AFTER)
WITHOUT = _row("WITHOUT", "word", "word", "")
ZEROED = _row("ZEROED", "", "", "= {0}", Spacing.BLANK_BEFORE)
CLONE = _row("CLONE_", "name", "name", "name##_clport_")
"""Its name ends in the suffix of the clone, which has a letter for each space."""
GLOBAL_FENCE = _row("FENCE_OF_GLOBAL", "function", "function", "CLPORT_FENCE_FOR_GLOBAL")
LOCAL_FENCE = _row("FENCE_OF_LOCAL", "function", "function", "CLPORT_FENCE_FOR_LOCAL")
NULL = _row("NULL", "function", "function", "CLPORT_NULL_##function")
VOID_NULL = _row("VOID_NULL", "function", "function", "CLPORT_VOID_NULL_##function")
AS_NUMBER = _row("ELSEWHERE", "pointer", "pointer", "((size_t)(pointer))")
LEFT_SPACE = _row("ONE_SPACE", "pointer", "pointer", "((pointer) ? 1 : 0)")
RIGHT_SPACE = _row("OTHER_SPACE", "pointer", "pointer", "((pointer) ? 2 : 0)")
EITHER = _row("EITHER_SPACE", "c, a, b", "", "((__typeof__(((void)0, a)))(c ? a : b))")
"""It stands only in a second copy of the code. The cast undoes the promotion of a narrow integer."""
CARRY = _row("CARRY", "", "", f"unsigned {_CARRY}[1] = {{0}};", Spacing.BLANK_BEFORE)
CARRY_PARAM = _row("CARRY_PARAM", "", "", f"__private unsigned *{_CARRY},", Spacing.BLANK_AFTER)
SOLE_CARRY_PARAM = _row("SOLE_CARRY_PARAM", "", "void", f"__private unsigned *{_CARRY}")
NEW_CARRY_PARAM = _row("NEW_CARRY_PARAM", "", "", f"__private unsigned *{_CARRY}")
CARRY_ARG = _row("CARRY_ARG", "", "", f"{_CARRY},", Spacing.BLANK_AFTER)
SOLE_CARRY_ARG = _row("SOLE_CARRY_ARG", "", "", _CARRY)
REGISTER = _row("REGISTER", "type, name", "", "type name = 0;", Spacing.BLANK_BEFORE)
"""One that an `asm` declares for the later ones."""
BY_MACRO = {row.macro: row for row in _MEANINGS}


def find(macro: str) -> PortMark | None:
    return CLONE if macro.startswith(CLONE.macro) else BY_MACRO.get(macro)


def originals(macros: Iterable[str]) -> dict[str, str]:
    """Returns the definitions of those that are marks, for the vendor's compiler."""
    return {head: row.original for head, _, row in _rows(macros)}


def meanings(macros: Iterable[str]) -> dict[str, str]:
    """Returns their definitions for any other, with those of the macros that they use."""
    found: dict[str, str] = {}
    for head, suffix, row in _rows(macros):
        found |= {head: _MEANINGS[row] + suffix, **_FAMILIES.get(row.name, {})}
    return found


def _rows(macros: Iterable[str]) -> Iterator[tuple[str, str, PortMark]]:
    for macro in sorted(macros):
        if row := find(macro):
            yield (
                macro + (f"({', '.join(row.parameters)})" if row.parameters else ""),
                macro[len(row.macro) :],
                row,
            )
