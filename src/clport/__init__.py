"""clport ports OpenCL C kernels written for one vendor's sub-groups to any device."""

from clport.api import Port, rewrite
from clport.diagnostics import Diagnostic
from clport.version import __version__

__all__ = ["Diagnostic", "Port", "__version__", "rewrite"]
