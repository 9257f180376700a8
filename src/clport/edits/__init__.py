"""Edits are made on tokens, mapped back to the text as written, and applied together in one place."""
