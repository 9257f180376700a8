"""Reads profiles from the output of `clinfo`, in any of its forms and however it was pasted.

Pasting destroys columns and line breaks, and leaves the labels and their order. So the reader finds the
labels that it knows, and takes a value only if it has the shape that its label calls for.
"""

from clport.targets.clinfo.devices import choose, read

__all__ = ["choose", "read"]
