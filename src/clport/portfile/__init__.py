"""A port as a file: its stamp, raw strings, host duties, and restoring its original."""
