"""Rewrites code that one compiler accepts and another refuses."""
