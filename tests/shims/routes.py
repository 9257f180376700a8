"""The ways for a kernel to reach a device: which port, built how, on which runtime.

With `CLPORT_TEST_NVIDIA=1`, every test takes the routes of an NVIDIA GPU, on the default device, instead.
"""

import os
from typing import NamedTuple

import pytest


class Route(NamedTuple):
    target: str | None
    """None runs the original, which checks the model."""
    runtime: str
    options: tuple[str, ...] = ()

    def __str__(self):
        return "-".join(
            [self.target or "original", self.runtime, *(each.lstrip("-D") for each in self.options)]
        )


NATIVE_WIDTH = 16
ORIGINAL = Route(None, "intel")
OCLGRIND = Route("local", "oclgrind")
POCL = Route("local", "pocl")
LOCAL_ON_INTEL = Route("local", "intel")
KHR = Route("khr", "intel")
KHR_WITHOUT_SHUFFLE = Route("khr", "intel", ("-DCLPORT_NO_SHUFFLE",))
KHR_BY_BROADCASTS = Route("khr", "intel", ("-DCLPORT_NO_SHUFFLE", "-DCLPORT_SLOW_LOCAL", "-DCLPORT_NO_FOLDS"))
KHR_IN_ROWS = Route("khr", "intel_in_rows")
_NVIDIA = [Route(target, "default") for target in ("nvidia", "auto", "local")]


def over(*routes):
    return pytest.mark.parametrize(
        "route", _NVIDIA if os.environ.get("CLPORT_TEST_NVIDIA") else routes, ids=str
    )
