"""Examines the OpenCL installation of a Linux machine. Needs neither pyopencl nor a working driver."""

from clport.doctor.findings import Finding, diagnose
from clport.doctor.installation import Installation, examine
from clport.doctor.text import describe

__all__ = ["Finding", "Installation", "describe", "diagnose", "examine"]
