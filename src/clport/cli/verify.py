"""`clport verify PATH...`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base.diagnostics import visible
from clport.cli.common import (
    DONE,
    FAILED,
    USAGE,
    UsageError,
    add_port_options,
    finder_of,
    progress,
    show,
    write,
)
from clport.cli.summary import show_causes, worth_showing
from clport.targets import TARGETS

if TYPE_CHECKING:
    from clport.cli.common import Commands
    from clport.verify.expectations import ReferenceMode

FORMATS = ("table", "json", "junit")
_EXIT = {"passed": DONE, "failed": FAILED, "error": USAGE}


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser(
        "verify",
        help="port, then check the port on a device",
        description="Level 1: it builds within the target's limits. 2: it matches the original."
        " 3: Oclgrind finds no fault.",
        allow_abbrev=False,
    )
    add, mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="an original, a port, or a folder of them")
    add("--level", type=int, choices=(1, 2, 3), help="demand this level, and go no higher")
    add("--port", type=Path, metavar="PORT", help="check this port of PATH, or mirror of it, as it is")
    mode("--init", action="store_true", help="check nothing; draft a launch file beside each source")
    mode("--record", action="store_true", help="first store the reference's results beside each source")
    mode(
        "--recorded", action="store_true", help="compare with recorded results, even if there is a reference"
    )
    add("--export", type=Path, metavar="DIR", help="run no port; write a C program that does, and its data")
    add("--timeout", type=float, metavar="SECONDS", help="for each launch (default: the launch's, or 60)")
    add("--format", choices=FORMATS, help="of the report (default: table)")
    add("-o", "--output", metavar="OUT", help="where to write it (default: standard output)")
    add_port_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from clport.verify import verify
    from clport.verify.formats import render

    device = None
    if arguments.device and _target(arguments) in TARGETS:  # no profile to choose, so it says where to run
        device, arguments.device = arguments.device, None
    if arguments.export is not None:
        return _export(arguments, device)
    if arguments.init:
        return _init(arguments)
    output = None if arguments.output == "-" else arguments.output
    if output and Path(output).suffix.lower() in (".cl", ".clh", ".ocl", ".opencl", ".toml", ".npy", ".npz"):
        raise UsageError(
            f"-o names the report, and {output} looks like an input; `clport rewrite` writes ports"
        )
    with progress("Verifying") as advance:
        report = verify(
            arguments.paths,
            finder_of(arguments),
            level=arguments.level,
            port=arguments.port,
            reference=_reference(arguments),
            device=device,
            timeout=arguments.timeout,
            force_exclude=arguments.force_exclude,
            progress=advance,
        )
    show(worth_showing(report.diagnostics, arguments.verbose))
    write(render(report, arguments.format or "table"), output, inputs=report.inputs)
    if len({each.file for each in report.results}) > 1:
        show_causes(report.affected, arguments.verbose)
    return _EXIT[report.status]


def _export(arguments: argparse.Namespace, device: str | None) -> int:
    from clport.verify.export import export

    if device:
        raise UsageError("the exported program chooses the device; give --device to it")
    if arguments.init or arguments.format or arguments.output:
        raise UsageError("--export writes a folder, and takes no --init, --format or -o")
    with progress("Exporting") as advance:
        report = export(
            arguments.paths,
            arguments.export,
            finder_of(arguments),
            level=arguments.level,
            port=arguments.port,
            reference=_reference(arguments),
            timeout=arguments.timeout,
            force_exclude=arguments.force_exclude,
            progress=advance,
        )
    show(worth_showing(report.diagnostics, arguments.verbose))
    for each in report.results:
        if each.level == 1 and each.status == "passed" and arguments.level != 1:
            name = f"{each.file} {each.title}".rstrip()
            print(visible(f"{name}: stays at level 1: {each.reason}"), file=sys.stderr)
    compared = sum(each.level == 2 for each in report.results)
    summary = f"launches to compare: {compared}; {arguments.export / 'README.txt'} says how"
    print(visible(f"wrote {arguments.export}; {summary}"), file=sys.stderr)
    return _EXIT[report.status]


def _reference(arguments: argparse.Namespace) -> ReferenceMode:
    return "record" if arguments.record else "recorded" if arguments.recorded else "auto"


def _target(arguments: argparse.Namespace) -> str:
    given: str | None = arguments.target
    return given or finder_of(arguments).settings_for(arguments.paths[0] / "_").base.target or "auto"


def _init(arguments: argparse.Namespace) -> int:
    from clport.verify import draft_launches

    written, found = draft_launches(
        arguments.paths, finder_of(arguments), force_exclude=arguments.force_exclude
    )
    show(found)
    for path in written:
        print(visible(f"wrote {path}"), file=sys.stderr)
    return USAGE if any(each.severity == "error" for each in found) else DONE
