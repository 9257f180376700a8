"""Renders a scan as one HTML page that needs nothing from the network.

Its style filters by verdict and by cause. Its one script, which holds nothing of the scan, adds a search.
"""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

import jinja2

from clport.base.causes import Cause
from clport.base.diagnostics import Diagnostic
from clport.base.explanations import explanations
from clport.scan import causes
from clport.scan.formats import words
from clport.scan.model import OUTCOMES, Kernel, Outcome, Scan, Source, Verdict
from clport.version import __version__

_NEEDS_WORK = ("blocked", "held", "partial")


class KernelRow(NamedTuple):
    kernel: Kernel
    findings: list[Diagnostic]
    tags: str
    """The classes that filters select it by."""


class FileRow(NamedTuple):
    source: Source
    kernels: list[KernelRow]
    findings: list[Diagnostic]
    """Those that none of its kernels shows."""
    own_tags: str
    worst: Outcome

    @property
    def tags(self) -> str:
        parts = self.own_tags, *(each.tags for each in self.kernels)
        return " ".join(sorted({tag for each in parts for tag in each.split()}))

    @property
    def is_open(self) -> bool:
        return self.worst in _NEEDS_WORK


def render(scan: Scan) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: words.visible(value) if type(value) is str else value,  # not our own markup
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script, ranked = _resource("page.js"), causes.ranked(scan)
    return environment.from_string(_resource("page.html.j2")).render(
        scan=scan,
        causes=causes,
        ranked=ranked,
        heaviest=max(map(causes.weight, ranked), default=1),
        tags=[*map(_tag, ranked), *(f"is-{each}" for each in OUTCOMES)],
        rows=sorted(map(_file_row, scan.sources), key=lambda row: OUTCOMES.index(row.worst)),
        explanations=explanations(),
        tag=_tag,
        words=words,
        style=_resource("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _file_row(source: Source) -> FileRow:
    kernels = []
    for kernel in sorted(source.kernels, key=lambda each: OUTCOMES.index(_worst(each.verdicts.values()))):
        found = causes.of_kernel(source, kernel)
        kernels.append(KernelRow(kernel, found, _tags(kernel.verdicts.values(), found)))
    shown = {each for row in kernels for each in row.findings}
    rest = [each for each in causes.of_file(source) if each not in shown]
    own_tags = _tags(() if kernels else source.verdicts.values(), rest)
    return FileRow(source, kernels, rest, own_tags, _worst(each for _, each in source.all_verdicts))


def _worst(verdicts: Iterable[Verdict]) -> Outcome:
    return min((each.outcome for each in verdicts), key=OUTCOMES.index, default=OUTCOMES[-1])


def _tags(verdicts: Iterable[Verdict], findings: Iterable[Diagnostic]) -> str:
    return " ".join(sorted({*(f"is-{each.outcome}" for each in verdicts), *map(_tag, findings)}))


def _tag(cause: Diagnostic | Cause[causes.Subject]) -> str:
    return f"{cause.code}-{cause.severity}"
