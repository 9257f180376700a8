"""`clport check PATH...`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from clport.cli.common import add_jobs, add_port_options, finder_of, progress, show, status_of
from clport.cli.summary import show_causes

if TYPE_CHECKING:
    from clport.cli.common import Commands


def add_parser(commands: Commands) -> None:
    summary = "fail on unportable code that is neither ported nor guarded"
    parser = commands.add_parser("check", help=summary, allow_abbrev=False)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a source or a folder")
    add_jobs(parser)
    add_port_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from clport.project.plan import check
    from clport.project.request import Request

    request = Request(
        arguments.paths, finder_of(arguments), force_exclude=arguments.force_exclude, jobs=arguments.jobs
    )
    with progress("Checking") as advance:
        found = check(request, advance)
    show(found)
    show_causes(found, arguments.verbose)
    return status_of(list(found))
