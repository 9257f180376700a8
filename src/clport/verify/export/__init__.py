"""Writes ports, launches, expected results and a C program that checks them where there is no Python."""

from clport.verify.export.exporting import export

__all__ = ["export"]
