"""Workarounds for the quirks of Intel's CPU runtime."""
