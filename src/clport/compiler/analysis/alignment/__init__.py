"""Finds the loads and stores through a cast pointer that are not proved to be aligned."""
