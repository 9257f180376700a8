"""clport ports OpenCL C kernels written for one vendor's sub-groups to any device."""

from importlib import import_module
from typing import TYPE_CHECKING

from clport.version import __version__

__all__ = ["BuildError", "Diagnostic", "Port", "__version__", "build", "rewrite"]

if TYPE_CHECKING:
    from clport.api import Port, rewrite
    from clport.base.diagnostics import Diagnostic
    from clport.building import BuildError, build
else:  # on first use, so that a driver's process does not load the transpiler
    _HOMES = {
        "BuildError": "clport.building",
        "build": "clport.building",
        "Diagnostic": "clport.base.diagnostics",
        "Port": "clport.api",
        "rewrite": "clport.api",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
