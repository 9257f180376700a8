"""Diagnostics, files, caches and resources. Nothing here knows OpenCL."""
