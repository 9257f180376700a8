"""`clport rewrite PATH...`."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clport import api, build_options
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
    status_of,
    write,
)
from clport.diagnostics import Code, unreadable, visible
from clport.files import Change, write_together
from clport.syntax import encoding

if TYPE_CHECKING:
    from clport.cli.common import Commands
    from clport.project.plan import Request


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser("rewrite", help="port a source, or a tree of them", allow_abbrev=False)
    add, where = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("paths", nargs="+", metavar="PATH", help="a source, a folder, or - for standard input")
    where("-o", "--output", metavar="OUT", help="the port, or a tree's mirror (default: standard output)")
    where("--in-place", action="store_true", help="replace the sources with their ports")
    add("--diff", action="store_true", help="write nothing; print a patch, and exit with 1 if there is one")
    add("--check", action="store_true", help="write nothing; exit with 1 if a file would change")
    add("--shim-header", type=Path, metavar="NAME", help="put the shims in one file that the ports include")
    add("--follow-includes", action="store_true", help="also port named files' headers and includers")
    add_jobs(parser)
    add_port_options(parser)
    add("--build-options", metavar="STRING", help="the host's build options, to port for and to translate")
    add("--stdin-filename", metavar="NAME", help="the name of standard input, for messages and includes")
    add("--verify", action="store_true", help="build the port of one source on a real device")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    first, output = arguments.paths[0], arguments.output
    if output == "":
        raise UsageError("-o needs a name")
    is_tree = len(arguments.paths) > 1 or os.path.isdir(first) or arguments.in_place or arguments.shim_header
    if output is None:
        is_tree = is_tree or (first != "-" and (arguments.check or arguments.diff))
    else:
        is_tree = is_tree or os.path.isdir(output) or output.endswith(("/", os.sep))
    return _tree(arguments) if is_tree else _one(arguments, first)


def _tree(arguments: argparse.Namespace) -> int:
    from clport.project.plan import Request, plan

    is_dry = arguments.check or arguments.diff
    if "-" in arguments.paths or arguments.output == "-" or arguments.verify:
        raise UsageError("- and --verify are for one source with one output")
    if not (is_dry or arguments.in_place or arguments.output):
        raise UsageError("say where the ports go: -o DIR, --in-place, --diff or --check")
    mirror = Path(arguments.output) if arguments.output else None
    if mirror and mirror.exists() and not mirror.is_dir():
        raise UsageError(f"{mirror} is not a folder")
    request = Request(
        [Path(each) for each in arguments.paths],
        finder_of(arguments),
        mirror,
        arguments.shim_header,
        arguments.force_exclude,
        arguments.follow_includes,
        is_check=is_dry,
        jobs=arguments.jobs,
    )
    with progress("Porting") as advance:
        made = plan(request, advance)
    show(made.diagnostics)
    if is_dry:
        _show_changes(made.changes, arguments.diff, mirror or made.base)
    else:
        try:
            write_together(made.changes, make_folders=True)
        except OSError as error:
            raise UsageError(f"cannot write {error.filename}: {error.strerror}") from error
    _show_tree_options(request, made.ported > 0, arguments)
    written = (
        f"{len(made.changes)} file{'s' * (len(made.changes) != 1)} {'to write' if is_dry else 'written'}"
    )
    print(
        f"{made.ported} ported, {made.unchanged} unchanged, {made.failed} failed; {written}", file=sys.stderr
    )
    return status_of(made.diagnostics) or (FAILED if is_dry and made.changes else DONE)


def _show_options(options: tuple[str, ...], arguments: argparse.Namespace) -> None:
    """If they hold anything but the macros and folders that the user gave."""
    if arguments.build_options or any(not each.startswith(("-D", "-I")) for each in options):
        print(visible(f"build with: {' '.join(options) or 'no options'}"), file=sys.stderr)


def _show_tree_options(request: Request, has_ports: bool, arguments: argparse.Namespace) -> None:
    """One line stands for all files, so it has what the settings give the first path."""
    path = request.paths[0]
    options = request.finder.options_for(path / "*" if path.is_dir() else path)
    built = build_options.for_tree(options, has_ports, str(path))
    show(built.warnings)
    _show_options(built.options, arguments)


def _show_changes(changes: list[Change], as_patch: bool, top: Path) -> None:
    from clport.project.patch import patches

    if as_patch:
        write(b"".join(patches(changes, top)), None)
    else:
        print(
            *(f"would write {visible(str(each.path))}\n" for each in changes), sep="", end="", file=sys.stderr
        )


def _one(arguments: argparse.Namespace, given: str) -> int:
    name = (arguments.stdin_filename or "<stdin>") if given == "-" else given
    try:
        text, form = encoding.decode(sys.stdin.buffer.read()) if given == "-" else encoding.read(Path(name))
    except encoding.UnreadableError as error:
        show([unreadable(name, error)])
        return USAGE
    settings = finder_of(arguments).settings_for(Path(name))
    if arguments.force_exclude and settings.exclude.match(Path(name)):
        port = api.Port(text, (), ())
    else:
        port = api.port_source(text, name, settings.options_for(Path(name), text))
    show(port.diagnostics)
    if port.text is None or (arguments.verify and port._sources and not _builds(port, name)):
        return FAILED
    _show_options(port.build_options, arguments)
    data, output = form.encode(port.text), None if arguments.output == "-" else arguments.output
    if not (arguments.check or arguments.diff):
        write(data, output)
        return DONE
    old = Change(Path(output), data).old if output else form.encode(text)
    if arguments.diff:
        from clport.project.patch import names, patch

        path = Path(output or name)
        write(patch(names([path], path.parent)[0], old, data), None)
    is_stuck = any(each.code == Code.EDITED_PORT.value for each in port.diagnostics)
    return FAILED if old != data or is_stuck else DONE


def _builds(port: api.Port, name: str) -> bool:
    from clport.verification import verify_build

    device, errors = verify_build(port, name)
    show(errors)
    if not errors:
        print(f"{name}: the port builds on {device}", file=sys.stderr)
    return not errors
