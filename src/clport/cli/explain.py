"""`clport explain CODE`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from clport.cli.common import DONE, UsageError, write_lines

if TYPE_CHECKING:
    from clport.cli.common import Commands


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser("explain", help="give the long form of a diagnostic")
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as CP102; with none, list them all")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    text = (Path(__file__).parents[1] / "base" / "diagnostics.md").read_text(encoding="utf-8")
    pages = {page.partition(":")[0]: page.strip() for page in text.split("\n## ")[1:]}
    if arguments.code is None:
        write_lines(page.splitlines()[0] for page in pages.values())
    elif arguments.code.upper() in pages:
        write_lines([pages[arguments.code.upper()]])
    else:
        raise UsageError(f"{arguments.code!r} is not a diagnostic code; `clport explain` lists them")
    return DONE
