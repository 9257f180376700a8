"""`clport rewrite PATH...`."""

from __future__ import annotations

import argparse
import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base.diagnostics import Code, Diagnostic, visible
from clport.cli import in_build, outputs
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
    from collections.abc import Iterable

    from clport.api import Port
    from clport.cli.common import Commands
    from clport.compiler.remarks import Remark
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
    add("--remarks", action="store_true", help="say which optimisations each exchange got, or why not")
    in_build.add_arguments(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    is_tree = outputs.is_tree(arguments) or arguments.shim_header
    in_build.check(arguments, is_tree=bool(is_tree))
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
        with_remarks=arguments.remarks,
    )
    with progress("Porting") as advance:
        plan = planner(request, advance)
    made = outputs.carry_out(plan, arguments, mirror)
    if arguments.remarks:
        _show_remarks(remark for each in made.outcomes() for remark in each.remarks)
    _show_tree_options(request, made.done > 0, arguments)
    status = outputs.summarize(made, "ported", arguments)
    in_build.finish_tree(status, made, request, arguments)
    return status


def _show_remarks(remarks: Iterable[Remark]) -> None:
    """Prints each line once, though a macro or a header may give it for many exchanges."""
    sys.stderr.writelines(f"{line}\n" for line in dict.fromkeys(map(str, remarks)))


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
    from clport import api

    source = outputs.read_one(arguments)
    if isinstance(source, Diagnostic):
        in_build.report_one(USAGE, source.file, api.Port(None, (source,), ()), arguments)
        return USAGE
    source, finder = in_build.checked_source(source, arguments), finder_of(arguments)
    name, text = source.name, source.text
    settings = finder.settings_for(Path(name))
    options = replace(settings.options_for(Path(name), text), is_in_place=source.is_the_output)
    if arguments.force_exclude and settings.exclude.match(Path(name)):
        port = api.Port(text, (), ())
    else:
        gc.set_threshold(0)  # the process ends with this port, so no collection would pay
        aimed = replace(options, has_target=settings.target is not None)
        port = api.port_source(text, name, aimed, with_remarks=arguments.remarks)
    made, port = port, in_build.self_contained(port, name, options, arguments)
    show(worth_showing(port.diagnostics, arguments.verbose))
    _show_remarks(port._remarks)
    if arguments.verify and port.ok and port._sources and (errors := _build_errors(made, name)):
        port = replace(port, text=None, diagnostics=port.diagnostics + errors)
    status = FAILED
    if port.ok:
        _show_options(port.build_options, arguments)
        status = in_build.write_port(source, port, options, finder, arguments)
    is_stuck = any(each.code == Code.EDITED_PORT.value for each in port.diagnostics)
    status = status or (FAILED if is_stuck and outputs.is_dry(arguments) else DONE)
    in_build.report_one(status, source, port, arguments)
    return status


def _build_errors(port: Port, name: str) -> tuple[Diagnostic, ...]:
    from clport.verify.build_check import verify_build

    device, errors = verify_build(port, name)
    show(errors)
    if not errors:
        print(f"{name}: the port builds on {device}", file=sys.stderr)
    return errors
