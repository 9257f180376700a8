"""Leaves out of a scan the notes that people are shown only with `-v`."""

from collections.abc import Sequence
from dataclasses import replace

from clport.base.diagnostics import Diagnostic
from clport.scan.model import Scan, Source, Verdict


def without_details(scan: Scan) -> Scan:
    hidden: set[Diagnostic] = set()

    def kept(findings: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        hidden.update(each for each in findings if each.is_detail)
        return tuple(each for each in findings if not each.is_detail)

    def briefly(verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
        return {target: replace(each, remarks=kept(each.remarks)) for target, each in verdicts.items()}

    def source(whole: Source) -> Source:
        kernels = tuple(replace(each, verdicts=briefly(each.verdicts)) for each in whole.kernels)
        return replace(whole, verdicts=briefly(whole.verdicts), kernels=kernels)

    sources = list(map(source, scan.sources))
    hosts = [replace(each, findings=kept(each.findings)) for each in scan.hosts]
    return replace(scan, sources=sources, hosts=hosts, hidden_notes=len(hidden))
