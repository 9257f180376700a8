"""Renders a scan. Each format has a module."""

from clport.scan.details import without_details
from clport.scan.formats import github, manifest, page, sarif, text
from clport.scan.model import Scan

_FORMATS = {
    "text": text.render,
    "json": manifest.render,
    "github": github.render,
    "sarif": sarif.render,
    "html": page.render,
}
_FOR_PEOPLE = ("text", "html")


def render(scan: Scan, name: str, is_verbose: bool = False) -> bytes:
    """Returns the report. Formats for programs have every note, and those for people if `is_verbose`."""
    return _FORMATS[name](scan if is_verbose or name not in _FOR_PEOPLE else without_details(scan)).encode()


def summary(scan: Scan, is_verbose: bool) -> str:
    return text.summary(scan if is_verbose else without_details(scan))
