"""This package holds diagnostics, files, caches and resources. Nothing here knows OpenCL."""
