"""Shuffles that may read a lane which skipped them."""
