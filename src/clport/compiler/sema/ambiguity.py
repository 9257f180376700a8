"""Finds the calls of standard functions that clang finds ambiguous, and the overload that each is meant for.

That overload is the one of C's usual arithmetic conversions, as in a compiler that treats the built-ins as
operators. In a function that has no `double`, a literal such as `0.5` counts as a `float`, as it does for a
compiler without `double`.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from clport.catalog import standard
from clport.catalog.operations import Role, Rule
from clport.compiler.sema import calls
from clport.compiler.sema.conversions import best_overloads, higher, integer, promoted, with_component
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    NAMED,
    Scalar,
    Type,
    Vector,
    component,
    is_integer,
)
from clport.syntax import tree
from clport.syntax.tree import unwrapped

_EXPONENTS = ("ldexp", "pown", "rootn")
_SIGN_TESTS = ("any", "all")
_DECIDED = ("fract", "modf", "sincos", "cross")
"""A pointer or a vector always chooses their overload."""
_AT_ONE_WIDTH = ("add_sat", "sub_sat", "mad_sat", "mul_hi", "mad_hi")
"""Their result depends on the width at which they compute."""
_WITH_ONE_SIGN = ("hadd", "rhadd", "abs_diff", *_AT_ONE_WIDTH)
_SELECTING = ("min", "max", "fmin", "fmax", "clamp", "select", "step", "copysign")
"""They round nothing, so a literal that `float` holds gives the same value at either precision."""
_LOWER_BOUNDS = ("max", "clamp")


def _scalars(name: str, row: standard.Standard) -> Sequence[str]:
    if name in _SIGN_TESTS:
        return "char", "short", "int", "long"
    if re.match(r"vstore_half|vstorea_half\d", name):
        return "float", "double"
    is_generic = isinstance(row.returns, Rule) and row.returns not in (Rule.TARGET, Rule.SHUFFLED)
    has_values = any(each.role is Role.VALUE for each in row.operands)
    return row.scalars if is_generic and has_values and name not in _DECIDED else ()


OVERLOADED = {
    name: [each for each in map(NAMED.__getitem__, scalars) if isinstance(each, Scalar)]
    for name, row in standard.FUNCTIONS.items()
    if len(scalars := _scalars(name, row)) > 1
}
"""The functions whose calls can be ambiguous, each with the scalar types of its overloads."""


def _is_exact_as_float(node: tree.Node) -> bool:
    node = unwrapped(node)
    if isinstance(node, tree.Unary) and node.operator in ("+", "-"):
        return _is_exact_as_float(node.operand)
    try:
        value = float(node.first.text)
        return isinstance(node, tree.Literal) and struct.unpack("f", struct.pack("f", value)) == (value,)
    except (ValueError, OverflowError):
        return False


def _widens(own: Type, other: Type) -> bool:
    if not isinstance(own, Scalar) or own.is_floating or own is BOOL or own.has_address_size:
        return False
    return other in (FLOAT, DOUBLE) or (other == NAMED["long"] and own.bits < 64)


class Cast(NamedTuple):
    argument: int
    type: Type
    is_test: bool = False
    """Whether the argument only counts as zero or not, which a narrowing cast could change."""


class Resolution(NamedTuple):
    """How to make a call unambiguous."""

    casts: tuple[Cast, ...] = ()
    obstacle: str = ""
    """Why no overload is evidently meant, if none is."""


class _NoMeaningError(Exception):
    pass


class StandardCall:
    """This is a call of one of `OVERLOADED`."""

    def __init__(self, types: Types, call: tree.Call, name: str) -> None:
        self._types, self._call, self._name = types, call, name
        self._row = standard.FUNCTIONS[name]
        roles = [each.role for each in self._row.operands] or [Role.VALUE]
        is_whole = len(roles) == len(call.arguments)
        self._values = [index for index, role in enumerate(roles) if role is Role.VALUE and is_whole]
        self._has_companion = is_whole and name in (*_EXPONENTS, "select", "upsample")
        """Whether its last argument is an integer whose type follows from that of the values."""
        operands = [*self._values, *[len(roles) - 1] * self._has_companion]
        self._operands = {index: types.of_value(call.arguments[index]) for index in operands}

    @property
    def may_be_ambiguous(self) -> bool:
        """Whether it is ambiguous, or may be in one of the builds that give an operand different types."""
        if not self._values or (self._has_vector_value and self._name != "select"):
            return False
        return bool(self.unknown_operands) or self.is_ambiguous

    @property
    def unknown_operands(self) -> list[tree.Node]:
        return [self._call.arguments[at] for at, each in self._operands.items() if not each.is_known]

    @property
    def is_ambiguous(self) -> bool:
        given = list(self._operands.values())
        if not given or not all(each.is_known and component(each) for each in given):
            return False
        shape = self._shape
        if self._has_vector_value:
            return self._name == "select" and not isinstance(given[-1], Vector)
        if isinstance(shape, Vector):  # every overload would widen the values alike
            return len(best_overloads(self._overloads(shape), given)) > 1
        is_exact = not self._has_companion and len(set(given)) == 1 and given[0] in OVERLOADED[self._name]
        return not is_exact and len(best_overloads(self._overloads(shape), given)) > 1

    def resolve(self, has_double: bool) -> Resolution:
        """Chooses the overload of an ambiguous call, and gives the call its type.

        `has_double` says whether the function around it has any `double` but literals.
        """
        try:
            chosen = with_component(self._shape, scalar := self._choose(has_double))
        except _NoMeaningError as error:
            return Resolution(obstacle=str(error))
        casts = [Cast(index, chosen) for index in self._values if self._operands[index] != chosen]
        if self._has_companion:
            index, given = list(self._operands.items())[-1]
            wanted = [with_component(self._shape, each) for each in self._companions(scalar)]
            casts += [Cast(index, wanted[0], self._name == "select")] * (given not in wanted)
        if isinstance(rule := self._row.returns, Rule):
            self._types.settle(self._call, calls.from_generic(rule, chosen, scalar))
        return Resolution(tuple(casts))

    def is_served_by_model(self, resolution: Resolution | None, model: int, literal: int) -> bool:
        """Whether it suffices to give one operand the other's type, where that is `float` or `double`."""
        if sorted(self._operands) != sorted((model, literal)) or self._has_companion:
            return False
        type_ = self._operands[model]
        if resolution:
            return type_ in (FLOAT, DOUBLE) and resolution.casts == (Cast(literal, type_),)
        return type_ not in (FLOAT, DOUBLE) or type_ == self._operands[literal]

    def is_served_by_widening(self, resolution: Resolution | None) -> bool:
        """Whether it suffices that integers widen to a `long`, `float` or `double` beside them.

        One that stands alone widens to `float`. The device's compiler can do that, in `casts.cl.j2`.
        """
        given = list(self._operands.values())
        is_alone = len(given) == 1 and all(each.is_floating for each in OVERLOADED[self._name])
        is_plain = len(self._values) == len(self._call.arguments) and isinstance(self._row.returns, Rule)
        if not is_plain or not (is_alone or len(given) == 2):
            return False
        pairs = enumerate(zip(given, [FLOAT] if is_alone else given[::-1], strict=True))
        casts = tuple(Cast(index, other) for index, (own, other) in pairs if _widens(own, other))
        return not resolution or (resolution.casts == casts and not resolution.obstacle)

    def needs_only_a_real(self, resolution: Resolution | None) -> bool:
        """Whether it is ambiguous only if all its operands are integers, for which it has no overload."""
        is_real = all(each.is_floating for each in OVERLOADED[self._name])
        is_plain = len(self._values) == len(self._call.arguments) and isinstance(self._row.returns, Rule)
        return is_real and is_plain and (not resolution or all(map(is_integer, self._operands.values())))

    @property
    def _has_vector_value(self) -> bool:
        return any(isinstance(self._operands[index], Vector) for index in self._values)

    @property
    def _shape(self) -> Type:
        """A vector of the overloads' width, or a scalar."""
        if self._name.startswith("vstore"):
            return NAMED["float" + "".join(filter(str.isdigit, self._name))]
        return next((each for each in self._operands.values() if isinstance(each, Vector)), FLOAT)

    def _companions(self, scalar: Scalar) -> list[Scalar]:
        if self._name in _EXPONENTS:
            return [INT]
        return [integer(scalar.bits, True)] * (self._name == "select") + [integer(scalar.bits, False)]

    def _overloads(self, shape: Type) -> list[list[Type]]:
        found = []
        for scalar in OVERLOADED[self._name]:
            values = [with_component(shape, scalar)] * len(self._values)
            companions = self._companions(scalar) if self._has_companion else []
            found += [[*values, with_component(shape, each)] for each in companions] or [values]
        return found

    def _choose(self, has_double: bool) -> Scalar:
        if self._has_vector_value:
            raise _NoMeaningError(
                "a scalar condition may count by its sign, as a vector's does, or as a truth"
            )
        scalars = [self._scalar(index, has_double) for index in self._values]
        common, offered = reduce(higher, scalars), OVERLOADED[self._name]
        if all(each.is_floating for each in offered):
            if not common.is_floating or common not in offered:
                common = DOUBLE if has_double else FLOAT
        elif not common.is_floating:
            common = self._choose_integer(scalars)
        if self._name == "select" and isinstance(shape := self._shape, Vector):
            common = self._for_mask(common, shape.element)
        if not (common in offered or (common.has_address_size and integer(64, common.is_signed) in offered)):
            raise _NoMeaningError(f"it has no overload for `{common}`")
        return common

    def _scalar(self, index: int, has_double: bool) -> Scalar:
        scalar = component(self._operands[index])
        assert scalar
        is_exact = self._name in _SELECTING and _is_exact_as_float(self._call.arguments[index])
        is_single = scalar is DOUBLE and (is_exact or not has_double)
        return FLOAT if is_single else INT if scalar is BOOL else scalar

    def _choose_integer(self, scalars: list[Scalar]) -> Scalar:
        name, constants = self._name, [self._literal(index) for index in self._values]
        if name == "upsample" and isinstance(shape := self._shape, Vector):
            return integer(shape.element.bits, scalars[0].is_signed)
        if name in ("rotate", "upsample"):
            return scalars[0]  # the other operand counts only modulo this one's width
        if name == "nan":
            return integer(scalars[0].bits, False)
        variables = [each for each, value in zip(scalars, constants, strict=True) if value is None]
        if len(set(variables)) == 1 and variables[0].bits < INT.bits:
            fits = all(each is None or Types.converted(each, variables[0]) == each for each in constants)
            if fits and variables[0] in OVERLOADED[name]:
                return variables[0]
        common = reduce(higher, (component(promoted(each)) or each for each in scalars))
        if name in ("mul24", "mad24"):
            common = integer(INT.bits, common.is_signed)
        if name in _AT_ONE_WIDTH and any(each.bits != common.bits for each in variables):
            raise _NoMeaningError("its result depends on the width, in which its arguments differ")
        for position, (scalar, value) in enumerate(zip(scalars, constants, strict=True)):
            if scalar.is_signed and not common.is_signed and self._sign_matters(position, value):
                raise _NoMeaningError(f"a negative `{scalar}` would become a large `{common}`")
        return common

    def _sign_matters(self, position: int, constant: int | None) -> bool:
        """Whether a signed operand beside an unsigned one is meant to be negative at times."""
        if self._name in ("select", "bitselect") or self._operands[position] is BOOL:
            return False
        value = self._types.value(self._call.arguments[position]) if constant is None else constant
        if value is not None:
            return value < 0
        return self._name in _WITH_ONE_SIGN or (self._name in _LOWER_BOUNDS and position < 2)

    def _literal(self, index: int) -> int | None:
        """Returns the value of a constant whose type no cast or declaration chose."""
        node = unwrapped(self._call.arguments[index])
        is_typed = any(
            isinstance(each, tree.Cast) or each in self._types.variables for each in tree.walk(node)
        )
        return None if is_typed else self._types.value(node)

    def _for_mask(self, value: Scalar, mask: Scalar) -> Scalar:
        """Returns the elements that scalar values get under a vector condition, which has their width."""
        constants = [self._literal(index) for index in self._values]
        resized = integer(mask.bits, value.is_signed)
        if all(each is not None and Types.converted(each, resized) == each for each in constants):
            return resized
        if value.bits == mask.bits:
            return integer(64, value.is_signed) if value.has_address_size else value
        raise _NoMeaningError(f"its condition has elements of `{mask}`, which cannot select `{value}`")
