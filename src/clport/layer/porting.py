"""One program through the pipeline of `rewrite`, with its real build options as the configuration."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from clport import build_options, stamp
from clport.api import Port, port_source
from clport.catalog.extensions import HINT
from clport.diagnostics import Code, Diagnostic
from clport.layer import facts, plans, sightings, wire
from clport.layer.session import Session
from clport.layer.units import Unit
from clport.layer.verdicts import PORTED, REFUSED, UNTOUCHED, Verdict, notices, refusal
from clport.options import OptionError, Options
from clport.syntax.disk import Disk
from clport.targets import WARP, faults, storage, vendor_options
from clport.unport import OneWayError, unport

_PACK = 128
_NATIVE = re.compile(r"\bnative_(cos|sin|tan|exp(?:2|10)?|log(?:2|10)?|powr|r?sqrt)\b")
"""How rough these are on a stand-in says nothing of its target, so a simulation takes the exact ones."""
_OTHER_LANGUAGE = re.compile(rb"(^|\s)(-cmc|-x\s+(?!cl(\s|$))\S+|-cl-std=(cl)?c\+\+\S*)(\s|$)", re.IGNORECASE)
_SEEN_TO = (Code.DUTY.value, Code.PART_OF_PROGRAM.value)
"""The layer does the host's duties, and ports a function with its callers when they are linked."""


class Files(Disk):
    """The host's headers, and then the disk as it is, or as it was when the unit was built."""

    def __init__(self, unit: Unit, *, is_live: bool) -> None:
        self._unit, self._is_live = unit, is_live
        self._headers = {os.path.normpath(name): text for name, text in unit.headers.items()}
        self.seen: dict[bytes, bytes] = {}

    def _bytes_of(self, path: Path) -> bytes | None:
        name = os.fsencode(path)
        if (header := self._headers.get(os.path.normpath(name))) is not None:
            return header
        if name not in self.seen:
            self.seen[name] = sightings.of_file(
                (sightings.look if self._is_live else self._unit.files.get)(name)
            )
        return self.seen[name][1:] if self.seen[name] else None

    def has(self, path: Path) -> bool:
        return self._bytes_of(path) is not None

    def read(self, path: Path) -> str:
        return wire.as_text(self._bytes_of(path) or b"").removeprefix("\ufeff")


def port(unit: Unit, session: Session) -> tuple[Verdict, sightings.Sightings]:
    """Includes come from the disk as it is now."""
    if _OTHER_LANGUAGE.search(unit.options):
        return Verdict(UNTOUCHED, options=unit.options), {}
    try:
        options = options_for(unit, session)
    except OptionError as error:
        if not HINT.search(wire.as_text(unit.source + unit.options)):
            return Verdict(UNTOUCHED, options=unit.options), {}
        advice = "correct the options that the host builds with"
        return refusal(Diagnostic(Code.PREPROCESSING.value, "error", str(error), advice, unit.name)), {}
    files = Files(unit, is_live=True)
    return verdict_on(unit, options, files, session), files.seen


def variant(unit: Unit, name: str, session: Session) -> Verdict:
    """The program once more, for launches that its first port cannot take, or could take faster."""
    kind, *extents = name.split()
    options, files = options_for(unit, session), Files(unit, is_live=False)
    if kind == plans.PADDED:
        return verdict_on(unit, replace(options, non_uniform=True), files, session)
    x, y, z = map(int, extents)
    verdict = verdict_on(unit, replace(options, local_size=(x, y, z)), files, session)
    return Verdict(REFUSED) if verdict.kind == REFUSED else verdict  # the first port will do


def options_for(unit: Unit, session: Session) -> Options:
    """Raises `OptionError`."""
    options = replace(
        _aimed(session.profile, session.lowering),
        source_vendor=session.vendor,
        sub_group_size=session.sub_group_size,
        kernel_sizes=session.kernel_sizes,
        include_dirs=(Path(),) if unit.headers else (),
        optimize=session.optimize,
        is_presented=session.lowering != "auto",
        sizes_follow_rows=True,
    )
    return build_options.parse(wire.as_text(unit.options)).under(options)


@cache
def _aimed(saved: str, lowering: str) -> Options:
    """The profile's limits and fixes hold, also where the user chose the lowering."""
    profile = storage.loads(saved)
    has_warps = min(profile.sub_group_widths or [0]) >= WARP and lowering in ("nvidia", "local")
    options = Options(pack=min(_PACK, profile.max_work_group_size or 0) * has_warps).aimed_at(profile)
    if options.target == lowering or not options.fit:
        return options
    standard = max((profile.language or (2, 0))[0], 2) if lowering == "khr" else None
    fit = options.fit._replace(standard=standard)
    return replace(options, target=lowering, fit=fit, device_fixes=faults.needed_fixes(profile))


def verdict_on(unit: Unit, options: Options, files: Files, session: Session) -> Verdict:
    source = wire.as_text(unit.source)
    made = port_source(original(source), unit.name, options, files)
    found = [each for each in made.diagnostics if each.severity == "error" or each.code not in _SEEN_TO]
    log = wire.as_field("".join(f"{each}\n" for each in found))
    said = notices(str(each) for each in found if each.severity != "note")
    if made.text is None:
        return Verdict(REFUSED, log, notices=said)
    text = _confined(made, options) if session.is_simulated else made.text
    # The target's own options mean nothing to a device that stands in for it.
    kept = (each for each in made.build_options if not (session.is_simulated and vendor_options.row_of(each)))
    words = wire.as_field(" ".join(kept))
    kind, port_text = (UNTOUCHED, b"") if text == source else (PORTED, wire.as_field(text))
    return Verdict(kind, log, port_text, words, facts.table(made._jobs, options), said)


def original(source: str) -> str:
    """A host may ship ports. They are made anew for this device, unless the host does its part for them."""
    found = stamp.find(source)
    try:
        is_plain = found and found.is_intact and not Port(source, (), ()).duties
        return unport(source) if is_plain and found and "size" not in found.facts else source
    except OneWayError:
        return source


def _confined(made: Port, options: Options) -> str:
    from clport.verify.simulation import confined

    assert made.text is not None and options.profile
    rough = sorted(set(_NATIVE.findall(made.text)))
    exact = "".join(f"#undef native_{name}\n#define native_{name} {name}\n" for name in rough)
    return exact + confined(made.text, options.profile)
