"""Links the shim library with one port: what the port cannot reach on its target is dropped.

    rendered text → specialise → parse → keep what is reached → inline → isolate → lay out

The linker reads only text that the templates wrote, and relies on their conventions. Each definition starts a
line. A name with clport's prefix is private, and stays only if something refers to it; any other definition,
and any name that starts with `clport_check`, is an effect and always stays.
"""

from collections.abc import Collection

from clport.compiler.emit.linker import inlining, isolation, items, layout, reachability
from clport.compiler.emit.linker.conditions import Known, specialised

__all__ = ["Known", "link", "private_names"]

private_names = items.NAME.findall
"""Returns the names with clport's prefix that a text has."""


def link(library: str, known: Known, roots: Collection[str] | None) -> str:
    """Returns the part of `library` that `roots` reach, or all of it for None."""
    tree = items.parse(specialised(items.logical_lines(library), known))
    if roots is not None:
        tree = reachability.reached(inlining.without_trivial_macros(tree, roots), roots)
        tree = reachability.reached(inlining.without_single_uses(tree, roots), roots)
    return layout.wrapped(isolation.isolated(tree, roots or ()))
