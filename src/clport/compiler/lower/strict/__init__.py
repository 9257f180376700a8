"""Rewrites of code that one compiler takes and another refuses."""
