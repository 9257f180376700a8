"""Reconciles the options `images` and `specialize` with the duties that a port has."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from clport.base.diagnostics import Code, Diagnostic
from clport.options import Options
from clport.portfile.duties import BUFFER, IMAGE, VALUE, Duty


def as_before(options: Options, earlier: Sequence[Duty]) -> Options:
    """Returns the options, with the images and values of an earlier port that the user does not repeat."""
    images, values, kept = dict(options.images), dict(options.specialize), set[str]()
    for duty in earlier:
        facts = duty.facts
        names = _names(duty)
        if duty.kind == VALUE and values.keys().isdisjoint(names):
            values[names[0]] = facts.get("value", "")
        elif duty.kind in (IMAGE, BUFFER) and images.keys().isdisjoint(names):
            images[names[0]] = f"{facts.get('size')}:{facts.get('format')}"
            kept.update(names[:1] if duty.kind == IMAGE else ())
    return replace(options, images=images, kept_images=frozenset(kept), specialize=values)


def unmatched(file: str, asked: Iterable[Options], duties: Iterable[Duty]) -> tuple[Diagnostic, ...]:
    """Returns a warning for each name in `images` or `specialize` that gave no duty."""
    matched = {name for duty in duties for name in _names(duty)}
    names = {name for options in asked for name in (*options.images, *options.specialize)}
    advice = "correct the name; for a port, give the option with its original"
    return tuple(
        Diagnostic(
            Code.UNKNOWN_PARAMETER.value, "warning", f"`{name}` names no kernel's parameter", advice, file
        )
        for name in sorted(names - matched)
    )


def _names(duty: Duty) -> tuple[str, str]:
    argument = duty.facts.get("argument", "")
    return f"{duty.kernel}.{argument}", argument
