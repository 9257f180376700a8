"""Renders a scan as one HTML page that needs no script and nothing from the network."""

from importlib.resources import files

import jinja2

from clport.scan.formats import words
from clport.scan.model import Scan
from clport.version import __version__


def render(scan: Scan) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: words.visible(value) if type(value) is str else value,  # not our own markup
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(scan=scan, words=words, version=__version__)
