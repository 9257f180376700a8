"""Renders a scan as SARIF 2.1.0, for code scanning services."""

from pathlib import Path
from urllib.parse import quote

from clport.base.diagnostics import Diagnostic
from clport.base.explanations import explanations
from clport.scan.formats import words
from clport.scan.model import Scan
from clport.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# Braces would be read as placeholders, and brackets as links.
_PLAIN = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})


def render(scan: Scan) -> str:
    findings = scan.findings
    codes = sorted({each.code for each in findings})
    results = [
        {
            "ruleId": found.code,
            "ruleIndex": codes.index(found.code),
            "level": found.severity,
            "message": {"text": words.message(scan, found, targets).translate(_PLAIN)},
            "locations": [{"physicalLocation": _location(found)}],
            "properties": {"targets": targets},
        }
        for found, targets in findings.items()
    ]
    run = {
        "tool": {"driver": {"name": "clport", "version": __version__, "rules": _rules(codes)}},
        "invocations": [{"executionSuccessful": scan.is_complete}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return words.as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rules(codes: list[str]) -> list[object]:
    pages = explanations()
    return [
        {
            "id": code,
            "shortDescription": {"text": pages[code].title},
            "help": {"text": pages[code].text, "markdown": pages[code].text},
        }
        for code in codes
    ]


def _location(found: Diagnostic) -> object:
    path = Path(found.file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {"region": {"startLine": found.line, "startColumn": found.column}} if found.line else {}
    return {"artifactLocation": {"uri": uri}, **region}
