"""Reads the long form of each diagnostic code from `diagnostics.md`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Explanation(NamedTuple):
    title: str
    text: str


@cache
def explanations() -> Mapping[str, Explanation]:
    """Returns the explanations by code, in the page's order."""
    page = Path(__file__).with_name("diagnostics.md").read_text(encoding="utf-8")
    found = {}
    for section in page.split("\n## ")[1:]:
        heading, _, text = section.partition("\n")
        code, _, title = heading.partition(": ")
        found[code] = Explanation(title, text.strip())
    return found
