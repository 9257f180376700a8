"""Tests of the workarounds for PoCL 3."""
