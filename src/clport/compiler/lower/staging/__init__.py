"""Staging: storing a variable once in local memory for all the shuffles that read it."""
