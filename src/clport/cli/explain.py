"""`clport explain CODE`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from clport.base.explanations import explanations
from clport.cli.common import DONE, UsageError, write_lines

if TYPE_CHECKING:
    from clport.cli.common import Commands


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser("explain", help="give the long form of a diagnostic")
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as CP102; with none, list them all")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    pages = {code: f"{code}: {each.title}\n\n{each.text}" for code, each in explanations().items()}
    if arguments.code is None:
        write_lines(page.splitlines()[0] for page in pages.values())
    elif arguments.code.upper() in pages:
        write_lines([pages[arguments.code.upper()]])
    else:
        raise UsageError(f"{arguments.code!r} is not a diagnostic code; `clport explain` lists them")
    return DONE
