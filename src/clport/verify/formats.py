"""Renders a report as a table, as JSON or as JUnit XML."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from xml.etree import ElementTree

from clport.base.diagnostics import visible
from clport.verify.results import Report, Result

JSON_VERSION = 1
_LEVELS = {1: "builds", 2: "matches the original", 3: "matches, and Oclgrind finds nothing"}


def render(report: Report, form: str) -> bytes:
    return {"table": _table, "json": _json, "junit": _junit}[form](report).encode()


def _table(report: Report) -> str:
    rows = [("File", "Kernel", "Level", "Result", "Why no higher")]
    rows += [(e.file, e.title or "-", str(e.level), e.status, e.reason) for e in report.results]
    widths = [max(len(visible(row[column])) for row in rows) for column in range(5)]
    lines = [
        "  ".join(visible(cell).ljust(n) for cell, n in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    remarks: dict[str, list[str]] = {}
    for result in report.results:
        for remark in _remarks(result):
            remarks.setdefault(remark, []).append(result.file)
    files = {each.file for each in report.results}
    lines += ["", *(visible(remark + _scope(set(some), files)) for remark, some in remarks.items())]
    return "\n".join([*lines, _totals(report.results), ""])


def _remarks(result: Result) -> list[str]:
    place = f"simulated {result.simulated}, on {result.device}" if result.simulated else result.device
    facts = {"Device": place, "Reference": result.reference}
    return [f"{name}: {text}" for name, text in facts.items() if text] + [
        f"Note: {each}" for each in result.notes
    ]


def _scope(some: set[str], files: set[str]) -> str:
    if some == files:
        return ""
    return f" ({', '.join(sorted(some))})" if len(some) <= 3 else f" ({len(some)} files)"


def _totals(results: Sequence[Result]) -> str:
    levels = Counter(each.level for each in results if each.status == "passed")
    statuses = Counter(each.status for each in results)
    passed = [
        f"{count} passed at level {n} ({_LEVELS[n]})" for n, count in sorted(levels.items(), reverse=True)
    ]
    unchecked = [f"{statuses['error']} could not be checked"] * bool(statuses["error"])
    return "; ".join([*(passed or ["0 passed"]), f"{statuses['failed']} failed", *unchecked])


def _json(report: Report) -> str:
    results = [
        {
            **{
                name: getattr(each, name)
                for name in ("file", "kernel", "launch", "defines", "status", "level")
            },
            **{name: getattr(each, name) or None for name in ("reason", "device", "simulated", "reference")},
            "notes": each.notes,
            "mismatches": list(map(asdict, each.mismatches)),
            "diagnostics": list(map(asdict, each.diagnostics)),
        }
        for each in report.results
    ]
    return json.dumps({"version": JSON_VERSION, "status": report.status, "results": results}, indent=1) + "\n"


def _junit(report: Report) -> str:
    root = ElementTree.Element("testsuites", {"name": "clport verify", **_counts(report.results)})
    for file, group in groupby(report.results, key=lambda each: visible(each.file)):
        results = list(group)
        suite = ElementTree.SubElement(root, "testsuite", {"name": file, **_counts(results)})
        for result in results:
            case = ElementTree.SubElement(
                suite, "testcase", classname=file, name=visible(result.title) or file
            )
            if result.status != "passed":
                errors = [each for each in result.diagnostics if each.severity == "error"]
                tag = "failure" if result.status == "failed" else "error"
                fault = ElementTree.SubElement(case, tag, message=visible(result.reason))
                fault.text = _xml_text(list(map(str, errors)))
            level = f"Level {result.level}" + f": {result.reason}" * bool(result.reason)
            ElementTree.SubElement(case, "system-out").text = _xml_text([level, *_remarks(result)])
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _counts(results: Sequence[Result]) -> dict[str, str]:
    statuses = Counter(each.status for each in results)
    return {"tests": str(len(results)), "failures": str(statuses["failed"]), "errors": str(statuses["error"])}


def _xml_text(texts: list[str]) -> str:
    """Returns the texts as lines with control characters spelled out, since XML cannot hold most of them."""
    return "\n".join(visible(line.expandtabs(4)) for text in texts for line in text.split("\n"))
