"""The sub-group size of a kernel that states none."""

from __future__ import annotations

from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.catalog.size_rule import SizeRule
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, attributes, geometry
from clport.compiler.sema.unit import Function, Unit
from clport.options import Options
from clport.syntax.preprocessor import Program


def assumed_sizes(program: Program, options: Options) -> dict[str, SizeRule]:
    """Returns `assumed_size` for each kernel that uses sub-groups. Raises `SourceError`."""
    unit = Unit(program, DEVICE_DEFAULTS)
    return {each.name: assumed_size(unit, each, options) for each in unit.kernels if each.uses_sub_groups}


def assumed_size(unit: Unit, kernel: Function, options: Options) -> SizeRule:
    """Returns the size that a kernel gets in the builds that state none."""
    if given := options.size_for(kernel.name):
        return SizeRule.of(given)
    stated = attributes(unit, kernel)
    unsized = [each for each in stated if not each.size] or stated
    given_shape = UNKNOWN_SHAPE if any(each.shape for each in stated) else options.local_size
    return options.size_rule.within(geometry(unsized, None, given_shape or UNKNOWN_SHAPE).shape)
