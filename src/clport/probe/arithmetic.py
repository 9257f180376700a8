"""Probes that need no sub-groups: work-group collectives, dot products, AMD's media operations, `half`.

An overload of a built-in that every device has is named with its type, such as `exp(half)`.
"""

import math
import struct
from collections.abc import Iterator
from functools import partial

import numpy as np

from clport.probe.model import (
    ADD,
    ALL_BITS,
    AND,
    MAX,
    MIN,
    OR,
    WORK_GROUP_COLLECTIVES,
    Item,
    Model,
    Probe,
    Scope,
    fold,
    scans,
    vote,
)
from clport.targets import fixes

_LAYOUTS = {"uchar4": "4B", "char4": "4b", "ushort2": "2H", "short2": "2h", "uint": "I", "int": "i"}
_RANGES = {"uint": (0, ALL_BITS), "int": (-(1 << 31), (1 << 31) - 1)}


def probes() -> Iterator[Probe]:
    for family in (_work_groups, _khronos_dots, _arm_dots, _media_operations, _halves):
        yield from family()
    definition = "\n#define LARGER(...) max(__VA_ARGS__)\n"
    yield Probe(fixes.VARIADIC_PROBE, (), "LARGER(x, y)", lambda w: max(w.x, w.y), before=definition)


def _as(type_name: str, word: int) -> tuple[int, ...]:
    return struct.unpack("<" + _LAYOUTS[type_name], word.to_bytes(4, "little"))


def _work_groups() -> Iterator[Probe]:
    claims = (WORK_GROUP_COLLECTIVES,)
    for kind, members in scans(lambda w: w.group):
        for how in (ADD, MIN, MAX):
            yield fold(f"work_group_{kind}_{how.name}", claims, Scope.WORK_GROUP, how, members)
    yield vote("work_group_any", claims, Scope.WORK_GROUP, OR, lambda w: w.group)
    yield vote("work_group_all", claims, Scope.WORK_GROUP, AND, lambda w: w.group)
    code = "work_group_broadcast(x, get_local_size(0) - 1, get_local_size(1) - 1)"
    yield Probe("work_group_broadcast", claims, code, lambda w: w.group[-1].x)


def _dot(name: str, claim: str, left: str, right: str) -> Probe:
    """Returns the probe of a dot product, whose name says whether it is packed, accumulates or saturates."""
    total = "uint" if left[0] == right[0] == "u" else "int"
    low, high = _RANGES[total]
    arguments = ["x", "y"] if "packed" in name else [f"as_{left}(x)", f"as_{right}(y)"]
    if "_sat" in name:  # so near the limit that some sums pass it
        arguments.append(f"({total})({high}u - z % 32768)")
    elif "_acc" in name:
        arguments.append(f"({total})(z % 32768)")

    def model(w: Item) -> int | None:
        product = sum(a * b for a, b in zip(_as(left, w.x), _as(right, w.y), strict=True))
        if "_sat" in name:
            return min(high, product + high - w.z % 32768)
        result = product + (w.z % 32768 if "_acc" in name else 0)
        return result if low <= result <= high else None

    return Probe(name, (claim,), f"{name.partition('(')[0]}({', '.join(arguments)})", model)


def _khronos_dots() -> Iterator[Probe]:
    feature = "__opencl_c_integer_dot_product_input_4x8bit"
    for signs in ("uu", "ss", "us", "su"):
        left, right = ("uchar4" if sign == "u" else "char4" for sign in signs)
        packed = f"4x8packed_{signs}_{'uint' if signs == 'uu' else 'int'}"
        yield _dot(f"dot_{packed}", "cl_khr_integer_dot_product", left, right)
        yield _dot(f"dot_acc_sat_{packed}", "cl_khr_integer_dot_product", left, right)
        yield _dot("dot(char4)", feature, left, right)
        yield _dot("dot_acc_sat", feature, left, right)


def _arm_dots() -> Iterator[Probe]:
    for name, extension, operand in (
        ("arm_dot", "int8", "char4"),
        ("arm_dot_acc", "accumulate_int8", "char4"),
        ("arm_dot_acc", "accumulate_int16", "short2"),
        ("arm_dot_acc_sat", "accumulate_saturate_int8", "char4"),
    ):
        for each in (operand, f"u{operand}"):
            yield _dot(name, f"cl_arm_integer_dot_product_{extension}", each, each)


def _media_operations() -> Iterator[Probe]:
    def distance(a: int, b: int) -> int:
        return sum(abs(p - q) for p, q in zip(_as("uchar4", a), _as("uchar4", b), strict=True))

    def lerp(w: Item) -> int:
        columns = zip(*(_as("uchar4", word) for word in (w.x, w.y, w.z)), strict=True)
        return int.from_bytes(bytes((a + b + c % 2) // 2 for a, b, c in columns), "little")

    def byte(index: int, w: Item) -> int:
        return _as("uchar4", w.x)[index]

    rows: tuple[tuple[str, Model], ...] = (
        ("amd_bitalign(x, y, z)", lambda w: (w.x << 32 | w.y) >> w.z % 32),
        ("amd_bytealign(x, y, z)", lambda w: (w.x << 32 | w.y) >> w.z % 4 * 8),
        ("amd_lerp(x, y, z)", lerp),
        ("amd_pack(convert_float4(as_uchar4(x)))", lambda w: w.x),
        ("amd_sad(x, y, z)", lambda w: w.z + distance(w.x, w.y)),
        ("amd_sadhi(x, y, z)", lambda w: w.z + (distance(w.x, w.y) << 16)),
        (
            "amd_sad4((uint4)(x, y, z, x), (uint4)(y), z)",
            lambda w: w.z + 2 * distance(w.x, w.y) + distance(w.z, w.y),
        ),
        *((f"amd_unpack{index}(x)", partial(byte, index)) for index in range(4)),
    )
    for code, model in rows:
        yield Probe(code.partition("(")[0], ("cl_amd_media_ops",), code, model)


def _halves() -> Iterator[Probe]:
    """Yields the probes of `half`. Small whole numbers keep them exact, so no tolerance is needed."""

    def bits(value: int) -> int:
        return int(np.float16(value).view(np.uint16))

    a, b, c = (f"(half)({name} % 32)" for name in "xyz")
    for name, code, model in (
        ("half", f"{a} * {b} + {c}", lambda w: w.x % 32 * (w.y % 32) + w.z % 32),
        ("as_half", "as_half((ushort)(0x6400 + x % 1024))", lambda w: 1024 + w.x % 1024),
        ("convert_half", "as_ushort(convert_half((float)(x % 60000)))", lambda w: bits(w.x % 60000)),
        ("convert_half4", "as_ushort(convert_half4((float4)(x % 60000)).w)", lambda w: bits(w.x % 60000)),
        ("fma(half)", f"fma({a}, {b}, {c})", lambda w: w.x % 32 * (w.y % 32) + w.z % 32),
        ("fmax(half)", f"fmax({a}, {b})", lambda w: max(w.x % 32, w.y % 32)),
        ("sqrt(half)", f"sqrt({a} * {a}) + 0.5f", lambda w: w.x % 32),
        ("exp(half)", "exp((half)(x % 4)) + 0.25f", lambda w: int(math.exp(w.x % 4) + 0.25)),
    ):
        yield Probe(name, ("cl_khr_fp16",), code, model)
    before = f"half h[5] = {{{a}, {a}, {a}, {a}, {b}}};"
    yield Probe("vload4(half)", ("cl_khr_fp16",), "vload4(0, h + 1).w", lambda w: w.y % 32, before=before)
