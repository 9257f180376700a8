"""Tests of the rewrites, run in Oclgrind against Intel's runtime."""
