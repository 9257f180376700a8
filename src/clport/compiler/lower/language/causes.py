"""Lists what in the language keeps a source from some compilers, for `scan` and `check` to name."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from clport.compiler.lower.language import (
    access_qualifiers,
    ambiguous_calls,
    generic_name,
    implicit_int,
    inline_order,
    later_builtins,
    misalignment,
    optional_features,
    own_names,
    reinterpreted_pointers,
    variadic_macros,
)
from clport.compiler.lower.language.spaces import triggers as spaces
from clport.compiler.lower.triggers import Trigger
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.tokens import Token


class Cause(NamedTuple):
    name: str
    """Its name in a manifest, which never changes."""
    phrase: str
    """The words that follow "has" in a report."""
    trigger: Trigger
    """The trigger of the pass that ports or refuses it. Its hint is off for a target that needs neither."""
    find: Callable[[Unit, Options], Iterable[Token]]
    """Returns a token for each place. It is asked once, for the first target whose hint is met."""


_ATOMICS = Cause("c11-atomics", "C11's atomics", later_builtins.ATOMICS, later_builtins.find_atomics)
_MISALIGNED = Cause(
    "misaligned-access", "an access that may be misaligned", misalignment.TRIGGER, misalignment.places
)

CAUSES: tuple[Cause, ...] = (
    # Address spaces and variables.
    Cause(
        "generic-pointer", "a pointer in the generic address space", spaces.TRIGGER, spaces.generic_pointers
    ),
    Cause("program-variable", "a program-scope or `static` variable", spaces.TRIGGER, spaces.variables),
    Cause(
        "private-parameter",
        "a private pointer that OpenCL C 2.0 takes for a generic one",
        spaces.NARROWING_TRIGGER,
        spaces.narrowings,
    ),
    #
    # Built-ins of OpenCL C 2.0.
    _ATOMICS,
    Cause(
        "later-built-in",
        "a built-in of OpenCL C 2.0",
        later_builtins.FUNCTIONS,
        later_builtins.find_functions,
    ),
    Cause("later-name", "a name that a later built-in takes", own_names.TRIGGER, own_names.find),
    #
    # Alignment.
    _MISALIGNED,
    #
    # Lenient code.
    Cause("ambiguous-call", "an ambiguous call", ambiguous_calls.TRIGGER, ambiguous_calls.find),
    Cause(
        "access-qualifier",
        "a stray access qualifier",
        access_qualifiers.TRIGGER,
        access_qualifiers.find,
    ),
    Cause("inline-after-type", "`inline` after a type", inline_order.TRIGGER, inline_order.find),
    Cause("implicit-int", "a declaration with no type", implicit_int.TRIGGER, implicit_int.find),
    Cause(
        "reinterpreted-pointer",
        "`as_long` of a pointer",
        reinterpreted_pointers.TRIGGER,
        reinterpreted_pointers.find,
    ),
    Cause("variadic-macro", "a variadic macro", variadic_macros.TRIGGER, variadic_macros.find),
    Cause("named-generic", "something named `generic`", generic_name.TRIGGER, generic_name.find),
    #
    # What has no port.
    *(Cause(each.name, each.phrase, each.trigger, each.find) for each in optional_features.FEATURES),
)

BUILD_FAILURES = tuple(
    each._replace(find=later_builtins.find_unguarded_atomics) if each is _ATOMICS else each
    for each in CAUSES
    if each is not _MISALIGNED
)
"""The causes for which some compiler refuses a source. Atomics under their feature's macro are none."""
