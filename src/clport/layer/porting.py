"""Ports one program as `rewrite` would, with its real build options as the configuration."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from clport.api import port_source
from clport.base.diagnostics import Code, Diagnostic
from clport.base.errors import OptionError
from clport.catalog.extensions import HINT
from clport.layer import dependencies, facts, plans, shipped, wire
from clport.layer.session import Session
from clport.layer.units import Unit
from clport.layer.verdicts import PORTED, REFUSED, UNTOUCHED, Verdict, notices, refusal
from clport.options import Options
from clport.portfile import build_options
from clport.syntax.disk import Disk
from clport.targets import choice, faults, storage, vendor_options

_PACK = 128
_START = "#line 1 // What stands above is for this device only.\n"
_OTHER_LANGUAGE = re.compile(rb"(^|\s)(-cmc|-x\s+(?!cl(\s|$))\S+|-cl-std=(cl)?c\+\+\S*)(\s|$)", re.IGNORECASE)
_HANDLED_BY_LAYER = (Code.DUTY.value, Code.PART_OF_PROGRAM.value)
_ONLY_LOGGED = (Code.SLOW_PORT.value,)
"""The warnings that only a kernel's author can act on."""


class Files(Disk):
    """Includes are sought in the host's headers, and then on the disk.

    That is the disk as it is now if `is_live`, and otherwise as it was when the unit was built.
    """

    def __init__(self, unit: Unit, *, is_live: bool) -> None:
        self._unit, self._is_live = unit, is_live
        self._headers = {os.path.normpath(name): text for name, text in unit.headers.items()}
        self.seen: dict[bytes, bytes] = {}

    def _bytes_of(self, path: Path) -> bytes | None:
        name = os.fsencode(path)
        if (header := self._headers.get(os.path.normpath(name))) is not None:
            return header
        if name not in self.seen:
            self.seen[name] = dependencies.state_of(
                (dependencies.read_file if self._is_live else self._unit.files.get)(name)
            )
        return self.seen[name][1:] if self.seen[name] else None

    def has(self, path: Path) -> bool:
        return self._bytes_of(path) is not None

    def read(self, path: Path) -> str:
        return wire.as_text(self._bytes_of(path) or b"").removeprefix("\ufeff")


def port(unit: Unit, session: Session) -> tuple[Verdict, dependencies.FileStates]:
    """Returns the verdict on a unit, and the state of each path that it looked at on the disk."""
    if _OTHER_LANGUAGE.search(unit.options):
        return Verdict(UNTOUCHED, options=unit.options), {}
    try:
        options = options_for(unit, session)
    except OptionError as error:
        text = wire.as_text(unit.source + unit.options)
        if not HINT.search(text) and not re.search("include|-imacros", text):  # a header may hold anything
            return Verdict(UNTOUCHED, options=unit.options), {}
        advice = "correct the options that the host builds with"
        return refusal(Diagnostic(Code.PREPROCESSING.value, "error", str(error), advice, unit.name)), {}
    files = Files(unit, is_live=True)
    return verdict_on(unit, options, files, session), files.seen


def variant(unit: Unit, name: str, session: Session) -> Verdict:
    """Ports a program again, for launches that its first port cannot take, or could take faster."""
    kind, *extents = name.split()
    options, files = options_for(unit, session), Files(unit, is_live=False)
    if kind == plans.PADDED:
        return verdict_on(unit, replace(options, non_uniform=True), files, session)
    x, y, z = map(int, extents)
    verdict = verdict_on(unit, replace(options, local_size=(x, y, z)), files, session)
    return Verdict(REFUSED) if verdict.kind == REFUSED else verdict  # the first port will do


def options_for(unit: Unit, session: Session) -> Options:
    """Returns the session's options with the unit's build options applied. Raises `OptionError`."""
    options = replace(
        _target_options(session.profile, session.lowering),
        source_vendor=session.vendor,
        sub_group_size=session.sub_group_size,
        kernel_sizes=session.kernel_sizes,
        include_dirs=(Path(),) if unit.headers else (),
        optimize=session.optimize,
        is_presented=session.lowering != "auto",
        is_simulated=session.is_simulated,
    )
    return build_options.parse(wire.as_text(unit.options)).under(options)


@cache
def _target_options(saved: str, lowering: str) -> Options:
    """Returns the options for a saved profile. Its limits and fixes hold whoever chose the lowering."""
    profile = storage.loads(saved)
    has_warps = choice.has_warps(profile, lowering)
    options = Options(pack=min(_PACK, profile.max_work_group_size or 0) * has_warps).aimed_at(profile)
    if options.target == lowering or not options.features:
        return options
    standard = max((profile.language or (2, 0))[0], 2) if lowering == "khr" else None
    features = options.features._replace(standard=standard)
    return replace(options, target=lowering, features=features, device_fixes=faults.needed_fixes(profile))


def verdict_on(unit: Unit, options: Options, files: Files, session: Session) -> Verdict:
    source = wire.as_text(unit.source)
    sizes = shipped.sizes(source, options, files)
    chosen = shipped.chosen_sizes(source, sizes, options, files)
    options = replace(options, kernel_sizes={**chosen, **options.kernel_sizes})
    made = port_source(shipped.original(source), unit.name, options, files)
    found = [each for each in made.diagnostics if not _is_handled_by_layer(each)]
    log = wire.as_field("".join(f"{each}\n" for each in found))
    said = notices(str(each) for each in found if each.severity != "note" and each.code not in _ONLY_LOGGED)
    if made.text is None:
        return Verdict(REFUSED, log, notices=said)
    text = _for_device(made.text, options, session)
    # The target's own options mean nothing to a device that stands in for it.
    kept = (each for each in made.build_options if not (session.is_simulated and vendor_options.row_of(each)))
    words = wire.as_field(" ".join(kept))
    kind, port_text = (UNTOUCHED, b"") if text == source else (PORTED, wire.as_field(text))
    return Verdict(
        kind, log, port_text, words, facts.table(made._plans, options, {} if made._plans else sizes), said
    )


def without_prelude(text: bytes) -> bytes:
    """Returns a verdict's text without the lines that were put before it for this device alone."""
    return text.split(_START.encode(), 1)[-1]


def _is_handled_by_layer(found: Diagnostic) -> bool:
    """Returns whether a warning or a note asks for something that the layer does itself.

    The layer does the host's duties, pads launches, and ports a function with its callers at the link.
    """
    is_about_padding = vendor_options.NON_UNIFORM.loss in found.message
    return found.severity != "error" and (found.code in _HANDLED_BY_LAYER or is_about_padding)


def _for_device(text: str, options: Options, session: Session) -> str:
    if not (session.is_simulated or session.has_wrong_ids):
        return text
    from clport.verify import corrections, simulation

    head = corrections.TRUE_IDS * session.has_wrong_ids
    if not session.is_simulated:
        return head + _START + text
    assert options.profile
    head += corrections.exact_functions(re.findall(r"\bnative_\w+", text))
    return head + simulation.confined(_START + text, options.profile)
