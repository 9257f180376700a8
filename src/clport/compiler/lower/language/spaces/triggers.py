"""Says whether a source needs its address spaces written out, and where."""

from __future__ import annotations

import re
from collections.abc import Iterable

from clport.compiler.analysis.spaces.hint import HINT
from clport.compiler.analysis.spaces.instances import needs_of
from clport.compiler.lower.triggers import Trigger
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.tokens import Token
from clport.targets import TARGETS

_LATER_STANDARD = re.compile(r"-cl-std=CL[2-9]", re.IGNORECASE)


def generic_pointers(unit: Unit, _: Options) -> Iterable[Token]:
    return needs_of(unit).generic_pointers


def variables(unit: Unit, _: Options) -> Iterable[Token]:
    return needs_of(unit).variables


def narrowings(unit: Unit, _: Options) -> Iterable[Token]:
    return needs_of(unit).narrowings


def is_built_as_2_0(options: Options) -> bool:
    """Whether the host, or the target that its port is for, asks for OpenCL C 2.0 or later."""
    own = options.features.build_options if options.features else TARGETS[options.target].build_options
    return any(map(_LATER_STANDARD.match, (*own, *options.host_options)))


def _may_read_as_generic(options: Options) -> bool:
    """NVIDIA's compiler does so with no option, and only a profile can rule that compiler out."""
    return options.features is None or options.target == "nvidia" or is_built_as_2_0(options)


def _applies(unit: Unit, _: Options) -> bool:
    """A fragment with no function cannot show whether its variables are written."""
    return bool(unit.functions and (needs_of(unit).generic_pointers or needs_of(unit).variables))


TRIGGER = Trigger(lambda _: HINT, _applies)
NARROWING_TRIGGER = Trigger(
    lambda options: HINT if _may_read_as_generic(options) else None,
    lambda unit, _: bool(needs_of(unit).narrowings),
)
