"""Renders a scan. Each format has a module."""

from clport.scan.formats import github, manifest, page, sarif, text
from clport.scan.model import Scan

_FORMATS = {
    "text": text.render,
    "json": manifest.render,
    "github": github.render,
    "sarif": sarif.render,
    "html": page.render,
}


def render(scan: Scan, name: str) -> bytes:
    return _FORMATS[name](scan).encode()
