"""Workarounds for PoCL 3, a module for each quirk."""
