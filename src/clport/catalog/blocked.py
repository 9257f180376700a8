"""Lists the features that clport recognises and cannot port, each with the reason."""

import re

_REASONS = {
    r"intel_sub_?group_(2d_block|block_(read|write|prefetch)_\w*u\d+_[mk]\d)\w*": (
        "is none of the 2D block functions that Intel's specification has"
    ),
    r"__builtin_amdgcn_\w+|__(builtin_)?nvvm_\w+": "is an instruction of one vendor's GPUs",
    r"intel_reqd_workgroup_walk_order": "changes which work-items share a sub-group",
    r"__builtin_IB_\w+": "is internal to Intel's compiler, and has no specification to port it from",
}
_PTX = re.compile(
    r"\.[bsuf](8|16|32|64)\b|\b(bar|barrier|membar|fence|prefetch)\.|\.(pred|pragma)\b|\b(trap|exit);"
    r"|\A(\s|\\[nrt])*([{}](\s|\\[nrt])*)+\Z"
)


def reason(name: str) -> str | None:
    return next((text for pattern, text in _REASONS.items() if re.fullmatch(pattern, name)), None)


def is_ptx(assembly: str) -> bool:
    """By the suffixes of its instructions, which AMD's and Intel's assembly languages write otherwise.

    Braces alone open or close the scope of other statements' registers.
    """
    return bool(_PTX.search(assembly))
