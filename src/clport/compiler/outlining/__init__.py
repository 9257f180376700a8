"""Outlining: moves the body of a kernel that is also called into a helper, before anything is planned.

A ported kernel makes its own context and scratch, while a called one has to share its caller's. So

    kernel void k(PARAMETERS) { BODY }

becomes a kernel that only calls `k_clport_body`, which has the body and which the other callers call too.
That text is ported in the source's place, as an unfolded one is, so the vendor's compiler sees the original.

- `kernels.py` rewrites the definitions, prototypes and calls.
- `variables.py` takes out the `__local` and `__constant` variables, which only a kernel may declare.
- `replacements.py` turns changed tokens into the new text.
"""
