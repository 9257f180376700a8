"""Checks for pyopencl and NumPy, which a plain install leaves out where pyopencl has no wheel."""

from importlib.util import find_spec

MODULES = ("pyopencl", "numpy")
MISSING = 'this needs pyopencl and NumPy, which are not both installed; run `pip install "clport[device]"`'


def require() -> None:
    """Raises `ModuleNotFoundError` if either is missing. It imports neither."""
    for name in MODULES:
        if not find_spec(name):
            raise ModuleNotFoundError(MISSING, name=name)
