"""Keeps the host's `-D` macros out of the shims.

The shims' own names have clport's prefix. The few that cannot, such as a vector's `lo`, are undefined above
the shims and put back below them. That does not help a macro that expands in the source's own lines, so
such a macro names only keywords of C and what the shims define.
"""

import re

from clport.base.caching import Memo
from clport.catalog import standard

_COMPONENT = re.compile(r"\.(lo|hi|even|odd|[xyzw]{1,4}|s[0-9a-f]+)\b")
_PRAGMA_STATE = re.compile(r" : (enable|begin|end)\b")
_OPTIONAL_TYPES = ("half", "double")
"""Hosts define these as `float` for devices that lack them."""
_CALLED = Memo(re.compile(r"\b([a-z]\w*)\(").findall)
"""The names that a line calls. The ports of a tree have most lines of their shims in common."""
_DEFINED = re.compile(r"#define ([a-z]\w*)")


def language_names(shims: str) -> list[str]:
    """Returns the words in the shims that belong to the language, and that no compiler defines as macros."""
    types = (name for name in _OPTIONAL_TYPES if name in shims)
    return sorted({*_COMPONENT.findall(shims), *_PRAGMA_STATE.findall(shims), *types})


def function_names(shims: str) -> list[str]:
    """Returns the standard functions that the shims call and do not replace.

    A macro that corrects a driver's ids, as the layer's does, must reach the shims too.
    """
    called = standard.FUNCTIONS.keys() & {name for line in set(shims.split("\n")) for name in _CALLED[line]}
    called -= {name for name in called if standard.FUNCTIONS[name].is_work_item_id}
    replaced = {"barrier", *_DEFINED.findall(shims)}  # a host's `barrier` is checked instead
    return sorted(name for name in called if name not in replaced and not name.startswith("as_"))
