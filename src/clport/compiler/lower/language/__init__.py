"""Ports the language itself: what OpenCL C 2.0 adds, and what only lenient compilers accept."""
