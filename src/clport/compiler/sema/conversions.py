"""C's implicit conversions with OpenCL's rules for vectors, and what two builds' types have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TypeVar

from clport.compiler.sema.types import (
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    PTRDIFF_T,
    SCALARS,
    SIZE_T,
    ULONG,
    UNKNOWN,
    VOID,
    Array,
    Atomic,
    Enumeration,
    Field,
    Layout,
    Pointer,
    Qualified,
    Qualifier,
    Record,
    Scalar,
    Signature,
    Space,
    Type,
    Vector,
    component,
)

_T = TypeVar("_T")
_EXACT, _PROMOTION, _CONVERSION, _SPLAT = range(4)
_FIXED_SIZE: dict[Type, Type] = {SIZE_T: ULONG, PTRDIFF_T: LONG}
_INTEGER_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}


def integer(bits: int, is_signed: bool) -> Scalar:
    return SCALARS[("" if is_signed else "u") + _INTEGER_NAMES[max(bits, 8)]]


def with_component(shape: Type, scalar: Scalar) -> Type:
    """Returns `scalar`, as a vector if `shape` is one."""
    return Vector(scalar, shape.width) if isinstance(shape, Vector) else scalar


def decayed(operand: Qualified) -> Type:
    """Returns the type of an operand's value: an array gives a pointer to its first element."""
    type_ = operand.type
    if isinstance(type_, Array):
        return Pointer(type_.element, operand.space or Space.PRIVATE, operand.qualifiers)
    return type_.value if isinstance(type_, Atomic) else type_


def promoted(type_: Type) -> Type:
    """Returns the type after the integer promotions, which leave vectors alone."""
    if isinstance(type_, Enumeration):
        type_ = type_.underlying
    return INT if isinstance(type_, Scalar) and type_.bits < INT.bits and not type_.is_floating else type_


def arithmetic(left: Type, right: Type) -> Type:
    """Returns the type after the usual arithmetic conversions. A scalar takes the type of a vector."""
    if isinstance(left, Vector):
        return left
    if isinstance(right, Vector):
        return right
    left, right = promoted(left), promoted(right)
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return left if left is right else higher(left, right)
    return UNKNOWN


def higher(left: Scalar, right: Scalar) -> Scalar:
    """Returns the one that the other converts to."""
    return max(left, right, key=lambda s: (s.is_floating, s.bits, not s.is_signed, not s.has_address_size))


def relation(operands: Type) -> Type:
    """Returns the type of a comparison: `int`, or for vectors the signed integers of the same size."""
    if isinstance(operands, Vector):
        return Vector(integer(operands.element.bits, True), operands.width)
    return UNKNOWN if operands is UNKNOWN else INT


def common_pointer(left: Pointer, right: Pointer) -> Pointer:
    """Returns the type of a `?:` between two pointers."""
    spaces = {left.space, right.space}
    space = left.space if len(spaces) == 1 else Space.UNKNOWN if Space.UNKNOWN in spaces else Space.GENERIC
    target = VOID if VOID in (left.target, right.target) else _join(left.target, right.target)
    return Pointer(target, space, left.qualifiers | right.qualifiers)


def best_overloads(candidates: Sequence[Sequence[Type]], arguments: Sequence[Type]) -> list[int]:
    """Returns the indices of the parameter lists that a call may choose. With known types, that is one."""
    ranked: dict[int, list[int]] = {}
    for index, parameters in enumerate(candidates):
        ranks = list(map(_rank, arguments, parameters))
        if len(parameters) == len(arguments) and None not in ranks:
            ranked[index] = [rank or 0 for rank in ranks]
    if not all(each.is_known for index in ranked for each in (*arguments, *candidates[index])):
        return list(ranked)
    return [
        index for index, own in ranked.items() if not any(_beats(other, own) for other in ranked.values())
    ]


def _beats(ranks: list[int], others: list[int]) -> bool:
    return ranks != others and all(a <= b for a, b in zip(ranks, others, strict=True))


def _rank(argument: Type, parameter: Type) -> int | None:
    """Returns how far an argument is from a parameter, or None if it cannot be passed."""
    argument, parameter = _FIXED_SIZE.get(argument, argument), _FIXED_SIZE.get(parameter, parameter)
    if argument == parameter:
        return _EXACT
    if not argument.is_known or not parameter.is_known:
        return _CONVERSION
    if isinstance(argument, Vector):
        return None
    if component(argument) and component(parameter):
        is_widened = (argument, parameter) in ((FLOAT, DOUBLE), (HALF, FLOAT), (HALF, DOUBLE))
        is_promotion = is_widened or promoted(argument) is parameter
        return _SPLAT if isinstance(parameter, Vector) else _PROMOTION if is_promotion else _CONVERSION
    if isinstance(argument, Pointer) and isinstance(parameter, Pointer):
        spaces = {argument.space, parameter.space}
        if len(spaces) > 1 and Space.GENERIC not in spaces:
            return None
        return _PROMOTION if argument.target == parameter.target else _CONVERSION
    return _CONVERSION if component(argument) or type(argument) is type(parameter) is Record else None


def join(types: Iterable[Type]) -> Type:
    """Returns what is known of a type that may be any of `types`."""
    found = list(types)
    return reduce(_join, found) if found else UNKNOWN


def join_qualified(variants: Iterable[Qualified]) -> Qualified:
    return reduce(_join_qualified, variants)


def _join_qualified(a: Qualified, b: Qualified) -> Qualified:
    if a == b:
        return a
    space = a.space if a.space is b.space else Space.UNKNOWN
    qualifiers = _join_qualifiers(a.qualifiers, b.qualifiers)
    return Qualified(_join(a.type, b.type), space, qualifiers, _same(a.aligned, b.aligned))


def _join_qualifiers(a: Qualifier, b: Qualifier) -> Qualifier:
    """A promise counts if both make it, and `volatile` if either has it."""
    return (a & b) | ((a | b) & Qualifier.VOLATILE)


def _join(a: Type, b: Type) -> Type:
    if a == b:
        return a
    match a, b:
        case Vector(), Vector() if a.element is b.element:
            return Vector(a.element, None)
        case Array(), Array():
            return Array(_join(a.element, b.element), _same(a.length, b.length))
        case Pointer(), Pointer():
            # Records that point to themselves would be joined for ever.
            is_endless = a.target != b.target and _holds_record(a.target)
            target = UNKNOWN if is_endless else _join(a.target, b.target)
            space = _same(a.space, b.space) or Space.UNKNOWN
            return Pointer(target, space, _join_qualifiers(a.qualifiers, b.qualifiers))
        case Record(), Record() if a.is_union == b.is_union and a.fields and b.fields:
            return _join_records(a, b)
        case Signature(), Signature():
            return Signature(_join(a.result, b.result), _same(a.parameters, b.parameters))
    return UNKNOWN


def _holds_record(type_: Type) -> bool:
    return _holds_record(type_.element) if isinstance(type_, Array) else isinstance(type_, Record)


def _join_records(a: Record, b: Record) -> Record:
    fields = {name: each._replace(offset=None) for name, each in {**a.fields, **b.fields}.items()}
    for name in a.fields.keys() & b.fields.keys():
        ours, theirs = a.fields[name], b.fields[name]
        qualifiers = _join_qualifiers(ours.qualifiers, theirs.qualifiers)
        fields[name] = Field(_join(ours.type, theirs.type), qualifiers, _same(ours.offset, theirs.offset))
    layout = Layout(fields, _same(a.size, b.size), _same(a.alignment, b.alignment))
    return Record(a.tag, a.is_union).completed(layout)


def _same(a: _T, b: _T) -> _T | None:
    return a if a == b else None
