"""Compares what a launch left in its buffers with what the reference left."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from clport.verify.binding import Call, Memory
from clport.verify.elements import Array
from clport.verify.results import Difference, Mismatch

SHOWN = 5
_RELATIVE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-10}


@dataclass(frozen=True)
class Expected:
    changed: Mapping[int, Array]
    """The buffers that the reference changed, by position."""
    origin: str

    @classmethod
    def of(cls, call: Call, buffers: Mapping[int, Array], origin: str) -> Expected:
        memories = call.memories.items()
        return cls({i: buffers[i] for i, each in memories if _written(each, buffers[i]).any()}, origin)


def mismatches(call: Call, expected: Expected, buffers: Mapping[int, Array]) -> Iterator[Mismatch]:
    for position, memory in call.memories.items():
        wanted, actual = expected.changed.get(position, memory.before), buffers[position]
        wrong = np.flatnonzero(~_matches(memory, wanted, actual) & _is_used(memory))
        if wrong.size:
            first = (Difference(_label(memory, i), str(wanted[i]), str(actual[i])) for i in wrong[:SHOWN])
            yield Mismatch(memory.name, wrong.size, int(_is_used(memory).sum()), tuple(first))


def why_inconclusive(call: Call, expected: Expected) -> str | None:
    """Returns why a wrong port could match the reference too, or None if a match means something."""
    if not expected.changed:
        return "the original changes no buffer"
    written = (after[_written(call.memories[i], after)] for i, after in expected.changed.items())
    if not any(np.isfinite(each).any() for each in written):
        return "the original writes only NaN and infinities"
    if not any(mismatches(call, expected, {i: each.before for i, each in call.memories.items()})):
        return "the original changes no value by more than the tolerance"
    return None


def bounds(memory: Memory, wanted: Array) -> tuple[float, float]:
    """Returns the relative and the absolute tolerance of a buffer of floats."""
    relative, absolute = memory.tolerance.relative, memory.tolerance.absolute
    if relative is None:
        relative = _RELATIVE[wanted.dtype.name]
    if absolute is None:
        with np.errstate(all="ignore"):
            absolute = relative * _typical(wanted[_written(memory, wanted)])
    return relative, absolute


def _is_used(memory: Memory) -> Array:
    """Returns a mask of the scalars that count. The fourth slot of a vector of three is undefined."""
    element = memory.element
    return np.resize(np.arange(element.slots) < element.width, memory.before.size)


def _written(memory: Memory, after: Array) -> Array:
    bits = f"u{after.itemsize}"
    return np.asarray((after.view(bits) != memory.before.view(bits)) & _is_used(memory))


def _matches(memory: Memory, wanted: Array, actual: Array) -> Array:
    if wanted.dtype.kind != "f":
        return np.asarray(
            abs(wanted.astype(int) - actual) <= memory.steps if memory.steps else wanted == actual
        )
    relative, absolute = bounds(memory, wanted)
    with np.errstate(all="ignore"):
        close = np.isclose(actual.astype(float), wanted.astype(float), relative, absolute, equal_nan=True)
    return np.asarray(close)


def _typical(written: Array) -> float:
    """Returns the typical magnitude of the written values, which scales the absolute tolerance.

    A sum that cancels is off by a part of its terms' size, and a fixed bound would pass all small results. It
    is the lower quartile, so that sentinels such as FLT_MAX set no scale. Where one fills most of the buffer,
    as a mask does, it is the lower quartile of the other values.
    """
    sizes = np.sort(abs(written[np.isfinite(written)]))
    if sizes.size and _lower_quartile(sizes) == sizes[-1]:
        sizes = sizes[sizes < sizes[-1]]
    return _lower_quartile(sizes) if sizes.size else 0.0


def _lower_quartile(rising: Array) -> float:
    return float(rising[(rising.size - 1) // 4])


def _label(memory: Memory, scalar: int) -> str:
    index, component = divmod(scalar, memory.element.slots)
    return f"{memory.name}[{index}]" + f".s{component:x}" * (memory.element.width > 1)
