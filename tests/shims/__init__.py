"""Runs every built-in of the catalog on devices, against a model in NumPy."""
