"""Renders a scan as workflow commands, which GitHub Actions shows as annotations."""

from pathlib import PurePath

from clport.scan.formats import words
from clport.scan.model import Scan

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = {**_DATA, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(scan: Scan) -> str:
    lines = []
    for found, targets in scan.findings.items():
        file = words.visible(PurePath(found.file).as_posix().translate(_PROPERTY))
        place = f",line={found.line},col={found.column}" if found.line else ""
        message = words.message(scan, found, targets).translate(_DATA)
        lines.append(f"::{_LEVELS[found.severity]} file={file}{place},title=clport {found.code}::{message}\n")
    return "".join(lines)
