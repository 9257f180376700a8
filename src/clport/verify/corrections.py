"""Supplies the lines that go before a source where Intel's CPU runtime would differ from other devices."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clport.device import Runtime
    from clport.verify.builds import Build

TRUE_IDS = """\
#if __OPENCL_C_VERSION__ >= 120
static inline
#endif
size_t clport_global_id(uint clport_d) {
#if __OPENCL_C_VERSION__ >= 200
    const size_t clport_step = get_enqueued_local_size(clport_d);
#else
    const size_t clport_step = get_local_size(clport_d);
#endif
    return get_global_offset(clport_d) + get_group_id(clport_d) * clport_step + get_local_id(clport_d);
}
#define get_global_id clport_global_id
#if __OPENCL_C_VERSION__ >= 200
static inline size_t clport_true_linear_id(void) {
    size_t clport_id = 0;
    for (uint clport_d = 3; clport_d--;)
        clport_id = clport_id * get_global_size(clport_d) + get_global_id(clport_d)
            - get_global_offset(clport_d);
    return clport_id;
}
#define get_global_linear_id clport_true_linear_id
#endif
"""
"""Replacements for the global ids. The runtime's omit the offset if sub-groups follow the linear local id."""
_NATIVE = re.compile(r"native_(cos|sin|tan|exp(?:2|10)?|log(?:2|10)?|powr|r?sqrt)")


def exact_functions(words: Iterable[str]) -> str:
    """Returns macros that replace each `native_` function among `words` with the exact one.

    How rough `native_exp` is on a stand-in or the reference says nothing of the port.
    """
    rough = sorted({found[1] for found in map(_NATIVE.fullmatch, words) if found})
    return "".join(f"#undef native_{name}\n#define native_{name} {name}\n" for name in rough)


def corrected(code: str, runtime: Runtime, build: Build, words: Iterable[str]) -> str:
    """Returns `code` with the corrections that it needs on Intel's CPU runtime, or as it is for another.

    `words` are the original's, after preprocessing.
    """
    if not dict(runtime.environment).get("CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION"):
        return code
    has_offset = any(any(launch.offset or ()) for launch in build.launches)
    head = TRUE_IDS * has_offset + exact_functions(words)
    return f"{head}#line 1\n{code}" if head else code
