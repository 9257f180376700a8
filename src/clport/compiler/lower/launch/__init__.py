"""Lowers a kernel's entry, its scratch memory, and the changes that its launch needs."""
