"""`clport rewrite PATH...`."""

from __future__ import annotations

import argparse
import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clport import api
from clport.base.diagnostics import Code, visible
from clport.cli import outputs
from clport.cli.common import (
    DONE,
    FAILED,
    USAGE,
    UsageError,
    add_jobs,
    add_port_options,
    finder_of,
    progress,
    show,
)
from clport.cli.summary import worth_showing
from clport.portfile import build_options

if TYPE_CHECKING:
    from clport.cli.common import Commands
    from clport.project.request import Request


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser("rewrite", help="port a source, or a tree of them", allow_abbrev=False)
    add = parser.add_argument
    outputs.add_arguments(parser, "port")
    add("--shim-header", type=Path, metavar="NAME", help="put the shims in one file that the ports include")
    add("--follow-includes", action="store_true", help="also port named files' headers and includers")
    add_jobs(parser)
    add_port_options(parser)
    add("--build-options", metavar="STRING", help="the host's build options, to port for and to translate")
    add("--verify", action="store_true", help="build the port of one source on a real device")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    is_tree = outputs.is_tree(arguments) or arguments.shim_header
    return _tree(arguments) if is_tree else _one(arguments)


def _tree(arguments: argparse.Namespace) -> int:
    from clport.project.plan import planner
    from clport.project.request import Request

    if arguments.verify:
        raise UsageError("--verify is for one source with one output")
    mirror = outputs.mirror_of(arguments, "ports")
    request = Request(
        [Path(each) for each in arguments.paths],
        finder_of(arguments),
        mirror,
        arguments.shim_header,
        arguments.force_exclude,
        arguments.follow_includes,
        is_check=outputs.is_dry(arguments),
        jobs=arguments.jobs,
    )
    with progress("Porting") as advance:
        plan = planner(request, advance)
    made = outputs.carry_out(plan, arguments, mirror)
    _show_tree_options(request, made.done > 0, arguments)
    return outputs.summarize(made, "ported", arguments)


def _show_options(options: tuple[str, ...], arguments: argparse.Namespace) -> None:
    """Prints the build options, if they hold anything but the macros and folders that the user gave."""
    if arguments.build_options or any(not each.startswith(("-D", "-I")) for each in options):
        print(visible(f"build with: {' '.join(options) or 'no options'}"), file=sys.stderr)


def _show_tree_options(request: Request, has_ports: bool, arguments: argparse.Namespace) -> None:
    """Prints one line of build options for all files, from the settings of the first path."""
    path = request.paths[0]
    options = request.finder.options_for(path / "*" if path.is_dir() else path)
    built = build_options.for_tree(options, has_ports, str(path))
    show(built.warnings)
    _show_options(built.options, arguments)


def _one(arguments: argparse.Namespace) -> int:
    if not (source := outputs.read_one(arguments)):
        return USAGE
    name, text = source.name, source.text
    settings = finder_of(arguments).settings_for(Path(name))
    if arguments.force_exclude and settings.exclude.match(Path(name)):
        port = api.Port(text, (), ())
    else:
        gc.set_threshold(0)  # the process ends with this port, so no collection would pay
        options = replace(settings.options_for(Path(name), text), is_in_place=source.is_the_output)
        port = api.port_source(text, name, replace(options, has_target=settings.target is not None))
    show(worth_showing(port.diagnostics, arguments.verbose))
    if port.text is None or (arguments.verify and port._sources and not _builds(port, name)):
        return FAILED
    _show_options(port.build_options, arguments)
    headers = [Path(each.name) for each in port._sources.files if each.included_at] if port._sources else []
    status = outputs.write_one(source, port.text, headers, arguments)
    is_stuck = any(each.code == Code.EDITED_PORT.value for each in port.diagnostics)
    return status or (FAILED if is_stuck and outputs.is_dry(arguments) else DONE)


def _builds(port: api.Port, name: str) -> bool:
    from clport.verify.build_check import verify_build

    device, errors = verify_build(port, name)
    show(errors)
    if not errors:
        print(f"{name}: the port builds on {device}", file=sys.stderr)
    return not errors
