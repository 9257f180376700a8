"""`clport scan PATH...`."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clport.cli.common import (
    DONE,
    FAILED,
    USAGE,
    UsageError,
    add_jobs,
    add_port_options,
    finder_of,
    progress,
    write,
)

if TYPE_CHECKING:
    from clport.cli.common import Commands

FORMATS = ("text", "json", "github", "sarif", "html")


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser(
        "scan",
        help="report what kernels need, and what blocks them",
        description="Changes nothing. With no target here or in the settings, it reports on every target.",
        allow_abbrev=False,
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="kernels, host code, or folders")
    parser.add_argument("--format", choices=FORMATS, default="text", help="of the report (default: text)")
    parser.add_argument("-o", "--output", metavar="OUT", help="where to write it (default: standard output)")
    add_port_options(parser)
    add_jobs(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from clport.scan.formats import render, summary
    from clport.scan.tree import files_read, scan

    finder = finder_of(arguments)
    with progress("Scanning") as advance:
        found = scan(
            arguments.paths,
            finder,
            force_exclude=arguments.force_exclude,
            jobs=arguments.jobs,
            progress=advance,
        )
    report = render(found, arguments.format, arguments.verbose)
    output = None if arguments.output == "-" else arguments.output
    inputs = files_read(found, finder, [*arguments.paths, Path(output)]) if output else ()
    if output and os.path.exists(output) and os.path.realpath(output) in map(os.path.realpath, inputs):
        raise UsageError(f"the report would overwrite {output}, which was scanned")
    write(report, output, inputs=inputs)
    if output and sys.stderr.isatty():
        sys.stderr.write(summary(found, arguments.verbose))
    return USAGE if not found.is_complete else FAILED if found.is_blocked else DONE
