"""Finds what differs among a template's builds, and divides the template on a condition."""
