"""Turns edits into text, and puts the shims on top."""
