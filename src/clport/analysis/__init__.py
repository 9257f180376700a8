"""What a source does: uses, calls, variables, uniformity, lockstep. Reads; never edits."""
