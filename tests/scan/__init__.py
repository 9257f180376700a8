"""Tests of `clport scan`."""
