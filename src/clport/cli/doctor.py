"""`clport doctor`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from clport.base.diagnostics import visible
from clport.cli.common import DONE, FAILED, UsageError, write_lines

if TYPE_CHECKING:
    from clport.cli.common import Commands


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser("doctor", help="find what is wrong with the OpenCL installation")
    parser.add_argument("--program", metavar="PATH", help="also show the library that this executable gets")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from clport.device import DeviceError
    from clport.doctor import describe, diagnose, examine

    try:
        installation = examine(arguments.program)
    except DeviceError as error:
        raise UsageError(str(error)) from error
    findings = diagnose(installation)
    write_lines(map(visible, describe(installation, findings).split("\n")))
    return FAILED if findings else DONE
