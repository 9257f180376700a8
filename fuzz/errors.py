"""Why the model gives no result for a kernel."""

import numpy as np


class Undefined(Exception):
    """The kernel does something that has no one right result."""


class TooLong(Undefined):
    """The kernel may be well-defined, but is not worth the time to find out."""


def require(holds: np.ndarray | bool, otherwise: str) -> None:
    if not np.all(holds):
        raise Undefined(otherwise)
