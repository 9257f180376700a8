"""clport ports OpenCL C kernels written for one vendor's sub-groups to any device."""

from importlib import import_module
from typing import TYPE_CHECKING

from clport.version import __version__

__all__ = ["Diagnostic", "Port", "__version__", "rewrite"]

if TYPE_CHECKING:
    from clport.api import Port, rewrite
    from clport.base.diagnostics import Diagnostic
else:  # on first use, so that a driver's process does not load the transpiler
    _HOMES = {"Diagnostic": "clport.base.diagnostics", "Port": "clport.api", "rewrite": "clport.api"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
