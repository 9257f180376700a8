"""Renders a scan as JSON. `manifest.schema.json` describes it; within a version, nothing is removed."""

from dataclasses import asdict

from clport.base.diagnostics import Diagnostic
from clport.scan.formats import words
from clport.scan.model import Construct, Kernel, Place, Scan, Source, Use, Verdict
from clport.version import __version__

VERSION = 1


def render(scan: Scan) -> str:
    return words.as_json(
        {
            "version": VERSION,
            "clport": __version__,
            "targets": scan.targets,
            "files": [_source(each) for each in scan.sources],
            "host_findings": [_finding(each) for host in scan.hosts for each in host.findings],
        }
    )


def _source(source: Source) -> object:
    return {
        "path": source.path,
        "ported_for": source.ported_for,
        "requires": source.requires,
        "verdicts": {target: _verdict(each) for target, each in source.verdicts.items()},
        "kernels": [_kernel(each) for each in source.kernels],
        "other_uses": [_use(each) for each in source.other_uses],
        "other_language": [_construct(each) for each in source.other_constructs],
    }


def _kernel(kernel: Kernel) -> object:
    return {
        "name": kernel.name,
        "place": _place(kernel.place),
        "conditions": kernel.conditions,
        "requires": kernel.requires,
        "optional": kernel.optional,
        "sub_group_sizes": [asdict(each) for each in kernel.sizes],
        "uses": [_use(each) for each in kernel.uses],
        "language": [_construct(each) for each in kernel.constructs],
        "verdicts": {target: _verdict(each) for target, each in kernel.verdicts.items()},
    }


def _use(use: Use) -> object:
    return {
        "name": use.name,
        "kind": use.kind,
        "extensions": use.extensions,
        "place": _place(use.place),
        "spelled": _place(use.spelled),
        "through": use.through,
        "conditions": use.conditions,
        "compiled_by": use.compiled_by,
    }


def _construct(construct: Construct) -> object:
    return {"cause": construct.cause, "place": _place(construct.place), "targets": construct.targets}


def _verdict(verdict: Verdict) -> object:
    cost = verdict.cost
    return {
        "status": verdict.status,
        "blocked_elsewhere": verdict.blocked_elsewhere,
        "unanalysed": verdict.unanalysed,
        "port": cost
        and {
            "lowerings": cost.lowerings,
            "restructured": cost.restructured,
            "native_only": cost.native_only,
            "static_exchanges": cost.exchanges,
            "static_implied_exchanges": cost.implied_exchanges,
            "static_barriers": cost.barriers,
            "local_memory_bytes": cost.local_bytes,
        },
        "reasons": [_finding(each) for each in verdict.reasons],
        "remarks": [_finding(each) for each in verdict.remarks],
        "duties": [asdict(each) for each in verdict.duties],
    }


def _finding(found: Diagnostic) -> object:
    return {
        "code": found.code,
        "severity": found.severity,
        "message": found.message,
        "advice": found.advice,
        "place": _place(found),
    }


def _place(place: Place | Diagnostic) -> object:
    return {"file": place.file, "line": place.line, "column": place.column}
