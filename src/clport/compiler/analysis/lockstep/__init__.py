"""Finds evidence that a kernel which names no sub-group still relies on how a GPU runs its work-items.

Elsewhere, what is unknown counts against a kernel. Here it counts for nothing, so that portable kernels
stay as they are.
"""
