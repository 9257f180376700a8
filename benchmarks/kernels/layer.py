"""Reads the sizes that OpenVINO compiled into its convolution."""

import re
from typing import NamedTuple

BATCH = 32
_ASSUMED = {
    **dict.fromkeys(("FILTER_SIZE_X", "FILTER_SIZE_Y"), 3),
    **dict.fromkeys(("STRIDE_SIZE_X", "STRIDE_SIZE_Y", "SLM_DIV_FACTOR"), 1),
    **{f"INPUT0_PAD_{end}_SIZE_{axis}": 1 for end in ("BEFORE", "AFTER") for axis in "XY"},
}
"""The sizes that the hand port and the launch take for granted."""


class Layer(NamedTuple):
    """A convolution layer.

    The defaults are ResNet-50's, and serve the hand ports where there is no source.
    """

    kernel: str = ""
    channels: int = 128
    side: int = 28
    block: int = 8
    output_pad: int = 0

    @property
    def options(self):
        return " ".join(f"-D{name.upper()}={getattr(self, name)}" for name in self._fields[1:])


def read_layer(source):
    """Returns the layer in `source`, or None unless it is a convolution that the hand port can do."""
    kernel = re.search(r"__kernel void (convolution_gpu_bfyx_f16_\d+_\d+_\d+)$", source, re.MULTILINE)
    sizes = {name: int(size) for name, size in re.findall(r"^#define (\w+) (\d+)$", source, re.MULTILINE)}
    if not kernel or not _ASSUMED.items() <= sizes.items():
        return None
    names = ("INPUT0_FEATURE_NUM", "INPUT0_SIZE_X", "OUTPUT_X_BLOCK_SIZE", "OUTPUT_PAD_BEFORE_SIZE_X")
    return Layer(kernel[1], *(sizes[name] for name in names))
