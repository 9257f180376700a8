"""Handles a port as a file: its stamp, raw strings and host duties, and restoring its original."""
