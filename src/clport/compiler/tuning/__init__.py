"""Rewrites one kernel for one launch, as a new source for the same vendor, which is then ported as any is.

No user reads that source, so it is printed from the preprocessor's tokens.
"""
