"""Runs small kernels to test what a device claims."""

from clport.probe.search import Failure, Report, probe

__all__ = ["Failure", "Report", "probe"]
