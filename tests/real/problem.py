"""A launch of a real kernel, with NumPy's answer to it."""

from dataclasses import dataclass, field

import numpy as np

from clport.device import Launch


@dataclass(frozen=True)
class Problem:
    """`output` is the position of the argument that should end up equal to `expected`.

    `sub_group_size` is None where the kernel states its own. Only the reference is told it.
    `tolerance` is relative; 0 asks for equality.
    `vendor` is whose extensions the source sees, where it has code for several.
    """

    name: str
    tree: str
    file: str
    launch: Launch
    output: int
    expected: np.ndarray
    sub_group_size: int | None = None
    defines: dict[str, str] = field(default_factory=dict)
    tolerance: float = 1e-4
    vendor: str | None = None
    runs_on_intel: bool = True

    @property
    def options(self):
        return [f"-D{name}={value}" for name, value in self.defines.items()]

    @property
    def program(self):
        """Equal for problems that one build can serve."""
        return self.tree, self.file, self.sub_group_size, self.defines, self.runs_on_intel


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def unwritten(*shape, dtype=np.float32):
    return np.full(shape, np.nan, dtype)


def ints(*values):
    return [np.int32(value) for value in values]


def softmax(x, axis):
    powers = np.exp(x.astype(np.float64))
    return powers / powers.sum(axis, keepdims=True)
