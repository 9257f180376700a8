"""A kernel's sub-group size and work-group shape, as far as the source and the user say."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from clport.base.source import SourceError
from clport.catalog.extensions import QCOM_SIZE_ATTRIBUTE, QCOM_SIZES, SIZE_ATTRIBUTE
from clport.catalog.size_rule import SizeRule
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.conditions import Condition, ConditionParser
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.tokens import Token

Shape = tuple[int | None, int | None, int | None]
UNKNOWN_SHAPE: Shape = (None, None, None)


class Geometry(NamedTuple):
    size: int | None = None
    shape: Shape = UNKNOWN_SHAPE
    rule: SizeRule | None = None
    """The sizes that the launch chooses among. With one, `size` is None."""

    @property
    def narrowest(self) -> int | None:
        return self.rule.least if self.rule else self.size

    @property
    def widest(self) -> int | None:
        """The most that the size can be. Any other that it can be divides this."""
        return self.rule.most if self.rule else self.size

    @property
    def items(self) -> int | None:
        known = [extent for extent in self.shape if extent]
        return prod(known) if len(known) == 3 else None

    @property
    def is_one_sub_group(self) -> bool:
        return self.items is not None and self.size is not None and self.items <= self.size

    def stride(self, dimension: int) -> int | None:
        """Returns how far the linear id moves for each step along `dimension`."""
        earlier = [extent for extent in self.shape[:dimension] if extent]
        return prod(earlier) if len(earlier) == dimension else None

    def fixes(self, dimension: int) -> bool:
        """Whether all lanes of a sub-group have the same id along `dimension`."""
        stride = self.stride(dimension)
        return self.shape[dimension] == 1 or bool(stride and self.widest and stride % self.widest == 0)

    def runs_along(self, dimension: int) -> bool:
        """Whether each sub-group is consecutive ids along `dimension`, from a multiple of its size."""
        extent = self.shape[dimension]
        is_last = all(later == 1 for later in self.shape[dimension + 1 :])
        fills_rows = bool(extent and self.widest and extent % self.widest == 0)
        return self.stride(dimension) == 1 and (is_last or fills_rows)

    def common(self, other: Geometry) -> Geometry:
        x, y, z = (a if a == b else None for a, b in zip(self.shape, other.shape, strict=True))
        ends = [end for each in (self, other) for end in (each.narrowest, each.widest) if end]
        rule = SizeRule(min(ends), max(ends)) if len(ends) == 4 and (self.rule or other.rule) else None
        return Geometry(self.size if self.size == other.size else None, (x, y, z), rule)


@dataclass(frozen=True)
class Attributes:
    """What one configuration of a kernel states."""

    configuration: Configuration
    size_attribute: Token | None
    size: list[Token]
    shape: list[list[Token]]

    @property
    def is_named(self) -> bool:
        """Whether the size is Qualcomm's `"half"` or `"full"`."""
        return self.size_attribute is not None and QCOM_SIZE_ATTRIBUTE in self.size_attribute.text

    @property
    def number(self) -> int | None:
        """The sub-group size, or None if it is not known, or 0 for a name that Qualcomm does not define."""
        if self.is_named:
            return QCOM_SIZES.get("".join(token.text for token in self.size), 0)
        return integer(self.size)


def attributes(unit: Unit, kernel: Function) -> list[Attributes]:
    found = []
    for configuration, item in kernel.variants:
        heads = [
            item,
            *(each for each in unit.items[configuration] if not each.body and each.name == item.name),
        ]
        size = _first(heads, SIZE_ATTRIBUTE) or _first(heads, QCOM_SIZE_ATTRIBUTE)
        shape = _first(heads, "reqd_work_group_size")
        extents = shape[1] if shape and len(shape[1]) == 3 else []
        found.append(
            Attributes(configuration, size[0] if size else None, size[1][0] if size else [], extents)
        )
    return found


def _first(heads: list[Item], name: str) -> tuple[Token, list[list[Token]]] | None:
    return next(filter(None, (head.attribute(name) for head in heads)), None)


def geometry(stated: list[Attributes], assumed: SizeRule | None, default_shape: Shape) -> Geometry:
    """Returns what holds in every configuration. The user's shape counts only if none has its own."""
    if any(each.shape for each in stated):
        default_shape = UNKNOWN_SHAPE
    found = []
    for each in stated:
        x, y, z = map(integer, each.shape) if each.shape else default_shape
        if each.size or not assumed:
            found.append(Geometry(each.number, (x, y, z)))
        else:
            found.append(Geometry(assumed.constant, (x, y, z), None if assumed.constant else assumed))
    result = found[0]
    for other in found[1:]:
        result = result.common(other)
    return result


def integer(tokens: list[Token]) -> int | None:
    try:
        condition = ConditionParser(tokens, 0, lambda operator, name: Condition(operator, name=name)).parse()
    except SourceError:
        return None
    return None if condition.names() else condition.value({})
