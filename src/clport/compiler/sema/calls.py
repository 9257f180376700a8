"""The type of a call: overload resolution for the unit's functions, and the catalog's rules for built-ins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clport.catalog import arithmetic
from clport.catalog.builtins import Builtin
from clport.catalog.matrices import PRODUCTS, Overload
from clport.catalog.operations import Operand, Result, Role, Rule
from clport.compiler.sema.callees import Callee
from clport.compiler.sema.conversions import best_overloads, integer, join, relation, with_component
from clport.compiler.sema.types import (
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    NAMED,
    UNKNOWN,
    Atomic,
    Opaque,
    Pointer,
    Scalar,
    Signature,
    Space,
    Type,
    Vector,
    component,
)
from clport.compiler.sema.unit import Function
from clport.syntax import tree

if TYPE_CHECKING:
    from clport.compiler.sema.expressions import Types

_FLOATING = {each.bits: each for each in (HALF, FLOAT, DOUBLE)}


def result(types: Types, call: tree.Call) -> Type:
    callee = types.file.callees.of(call)
    if call.callee.first in types.file.open_tokens:
        return UNKNOWN
    if callee.builtins:
        return join(_of_builtin(types, call, each) for each in callee.builtins)
    signatures = _signatures(types, call, callee)
    if len(signatures) == 1 and not callee.standard:
        return signatures[0].result
    chosen = _chosen(types, call, signatures) if signatures else []
    results = [each.result for each in chosen]
    if (row := callee.standard) and not any(_is_exact(types, call, each) for each in chosen):
        standard = _by_rule(types, call, row.returns, row.operands, row.scalars)
        if standard is not UNKNOWN and not callee.functions:
            return standard
        results.append(standard)
    return join(results)


def _of_builtin(types: Types, call: tree.Call, row: Builtin) -> Type:
    if row.returns is Rule.PRODUCT:
        return join(NAMED[each.sum] for each in product_overloads(types, call, row))
    return _by_rule(types, call, row.returns, row.operands, row.scalars)


def product_overloads(types: Types, call: tree.Call, row: Builtin) -> list[Overload]:
    """Returns the overloads of a matrix product that a call may choose."""
    return fitting_overloads(types, call, row) or PRODUCTS[row.name].overloads


def fitting_overloads(types: Types, call: tree.Call, row: Builtin) -> list[Overload]:
    """Returns none if the arguments fit no overload."""
    overloads = PRODUCTS[row.name].overloads
    lists = [[NAMED[name] for name in each.parameters] for each in overloads]
    chosen = best_overloads(lists, [types.of_value(each) for each in call.arguments])
    return [overloads[index] for index in chosen]


def _signatures(types: Types, call: tree.Call, callee: Callee) -> list[Signature]:
    """Returns those of the unit's definitions, or else of a prototype, a block or a vendor's function."""
    if callee.functions:
        return [each for function in callee.functions for each in types.file.signatures(function)]
    if row := arithmetic.FUNCTIONS.get(callee.name):
        widths = arithmetic.WIDTHS if row.is_componentwise else ("",)
        overloads = ([NAMED[name + width] for name in each] for each in row.overloads for width in widths)
        return [Signature(returned, tuple(parameters)) for returned, *parameters in overloads]
    declared = UNKNOWN if callee.standard else types.of(call.callee)
    declared = declared.target if isinstance(declared, Pointer) else declared
    return [declared] if isinstance(declared, Signature) else []


def overloads_called(types: Types, call: tree.Call) -> list[Function]:
    """Returns those of the unit's functions that a call may reach, given its arguments' types."""
    callee = types.file.callees.of(call)
    chosen = _chosen(types, call, _signatures(types, call, callee)) if callee.functions else []
    found = [each for each in callee.functions if any(one in chosen for one in types.file.signatures(each))]
    return found or callee.functions


def _chosen(types: Types, call: tree.Call, signatures: list[Signature]) -> list[Signature]:
    arguments = [types.of_value(each) for each in call.arguments]
    lists = [
        [UNKNOWN] * len(arguments) if each.parameters is None else each.parameters for each in signatures
    ]
    return [signatures[index] for index in best_overloads(lists, arguments)]


def _is_exact(types: Types, call: tree.Call, signature: Signature) -> bool:
    arguments = tuple(map(types.of_value, call.arguments))
    return signature.parameters == arguments and all(each.is_known for each in arguments)


def _by_rule(
    types: Types, call: tree.Call, rule: Result, operands: Sequence[Operand], scalars: Sequence[str]
) -> Type:
    if isinstance(rule, str):
        return NAMED[rule]
    if not call.arguments or len(call.arguments) < len(operands):
        return UNKNOWN
    pairs = list(zip(operands, call.arguments, strict=False))
    match rule:
        case Rule.TARGET:
            operand, pointer = next(pair for pair in pairs if pair[0].role is Role.POINTER)
            return _loaded(types.pointer(pointer).target, operand.elements)
        case Rule.IN_SPACE:
            source, name = types.pointer(call.arguments[0]), types.file.callees.of(call).name
            return Pointer(source.target, Space(name.removeprefix("to_")), source.qualifiers)
        case Rule.PIXEL | Rule.DIMENSIONS:
            return _of_image(rule, types.of(call.arguments[0]))
        case Rule.NAMED:
            return types.of(call.arguments[-1])
    values = [types.of_value(argument) for operand, argument in pairs if operand.role is Role.VALUE]
    generic = _generic(values, scalars)
    if rule is Rule.SHUFFLED:
        mask = types.of(call.arguments[-1])
        width = mask.width if isinstance(mask, Vector) else None
        return Vector(generic.element, width) if isinstance(generic, Vector) else UNKNOWN
    scalar = component(generic)
    return from_generic(rule, generic, scalar) if scalar else UNKNOWN


def _generic(values: list[Type], scalars: Sequence[str]) -> Type:
    """Returns the type of the overload that the `VALUE` operands choose."""
    if vector := next((each for each in values if isinstance(each, Vector)), None):
        return vector
    if not values or not all(map(component, values)):
        return UNKNOWN
    if len(set(values)) == 1 and repr(values[0]) in scalars:
        return values[0]
    candidates = [[NAMED[name]] * len(values) for name in scalars]
    return join(candidates[index][0] for index in best_overloads(candidates, values))


def from_generic(rule: Rule, generic: Type, scalar: Scalar) -> Type:
    """Returns the result of the overload for `generic`, which is made of `scalar`."""
    match rule:
        case Rule.SAME:
            return generic
        case Rule.ELEMENT:
            return scalar
        case Rule.RELATION:
            return relation(generic)
        case Rule.INT:
            return with_component(generic, INT)
        case Rule.UNSIGNED:
            return with_component(generic, integer(scalar.bits, False))
        case Rule.WIDER if scalar.bits < 64:
            return with_component(generic, integer(2 * scalar.bits, scalar.is_signed))
        case Rule.FLOATING if scalar.bits in _FLOATING:
            return with_component(generic, _FLOATING[scalar.bits])
    return UNKNOWN


def _loaded(target: Type, elements: int | None) -> Type:
    if elements == 1:
        return target.value if isinstance(target, Atomic) else target
    return Vector(target, elements) if isinstance(target, Scalar) else UNKNOWN


def _of_image(rule: Rule, image: Type) -> Type:
    if not isinstance(image, Opaque):
        return UNKNOWN
    if rule is Rule.PIXEL:
        return FLOAT if "depth" in image.name else Vector(FLOAT, 4)
    return Vector(INT, 4 if image.name == "image3d_t" else 2)
