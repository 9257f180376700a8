"""Writes out the address spaces that `analysis/spaces` infers, before anything is planned.

The result is OpenCL C 1.2 whose marks and `#if CLPORT_NATIVE` groups give the original back. That text is
ported in the source's place, so no other pass meets a generic pointer. See `compiler/qualifying.py`.

- `triggers.py` says when that is needed, and `changes.py` what one instance of a template needs.
- `instances.py` merges the builds, and keeps one instance in place while the others become clones.
- `excerpts.py` spells a clone.
- `choices.py` comes first where a `?:` chooses between two spaces.
"""
