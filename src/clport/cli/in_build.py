"""The flags of `rewrite` that serve a build system: depfiles, embedding, and the JSON report."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base import encoding, files
from clport.cli import outputs
from clport.cli.common import UsageError, write
from clport.cli.outputs import OneSource
from clport.integration import CMAKE_FOLDER, depfile, embedding
from clport.portfile.raw_strings import unwrap

if TYPE_CHECKING:
    from clport.api import Port
    from clport.options import Options
    from clport.project.changes import Plan
    from clport.project.request import Request
    from clport.project.settings import Finder


class PrintCMakeFolder(argparse.Action):
    """`--cmake-dir`, which like `--version` needs no command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(CMAKE_FOLDER.as_posix())
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("in a build").add_argument
    add("-MD", dest="depends", action="store_true", help="write a depfile: the output's name, ending in .d")
    add("-MF", dest="depfile", metavar="FILE", help="write the depfile here")
    add("-MT", dest="rules", action="append", metavar="TARGET", help="the depfile's target, as it is given")
    add("-MQ", dest="rules", action="append", metavar="TARGET", type=depfile.target, help="the same, escaped")
    add("-MP", dest="phonies", action="store_true", help="add an empty rule for each header")
    add("--embed", choices=embedding.FORMS, help="write the port as a header for C and C++")
    add("--embed-name", metavar="NAME", help="its variable (default: gemm_cl for gemm.cl)")
    add("--self-contained", action="store_true", help="write out the includes even if nothing is ported")
    add("--format", choices=("text", "json"), default="text", help="json: a report on standard output")


def check(arguments: argparse.Namespace, *, is_tree: bool) -> None:
    """Raises `UsageError`, before any work, for flags that do not go together."""
    has_file = arguments.output not in (None, "-", "/dev/stdout", "/dev/fd/1")
    is_json, has_depfile = arguments.format == "json", arguments.depends or arguments.depfile is not None
    if arguments.embed_name is not None:
        embedding.check_name(arguments.embed_name)
    refusals = {
        "--embed-name needs --embed": arguments.embed_name and not arguments.embed,
        "--embed and --self-contained are for one source with one output": is_tree and _is_flat(arguments),
        "-MT, -MQ and -MP need -MD or -MF": (arguments.rules or arguments.phonies) and not has_depfile,
        "-MF needs a name": arguments.depfile == "",
        "--check and --diff write nothing, not even a depfile": has_depfile and outputs.is_dry(arguments),
        "the depfile of a tree needs -MF, and -MT for the file that stands for the tree": (
            is_tree and has_depfile and not (arguments.depfile and arguments.rules)
        ),
        "a depfile needs -o, or both -MF and -MT": (
            has_depfile and not has_file and not (arguments.depfile and arguments.rules)
        ),
        "--diff and --format json both need standard output": is_json and arguments.diff,
        "--format json needs standard output; give the port a file with -o": (
            is_json and not (is_tree or has_file or arguments.check)
        ),
        "-MF - needs standard output to itself": (
            arguments.depfile == "-" and (is_json or not (is_tree or has_file))
        ),
    }
    for message, is_wrong in refusals.items():
        if is_wrong:
            raise UsageError(message)


def checked_source(source: OneSource, arguments: argparse.Namespace) -> OneSource:
    """Returns the source as these flags take it. What they make of it cannot be restored."""
    if not _is_flat(arguments):
        return source
    if unwrap(source.text)[1].tags:
        raise UsageError(f"{source.name} is C++ already, with raw strings; port it with -o alone")
    if source.is_the_output:
        is_ours = (files.contents(Path(arguments.output)) or b"").startswith(embedding.TITLE.encode())
        if not is_ours or arguments.paths[0] != "-":
            raise UsageError(f"{arguments.output} may be the source's only copy; choose another name for -o")
    return source._replace(is_the_output=False, form=encoding.Encoding() if arguments.embed else source.form)


def self_contained(port: Port, name: str, options: Options, arguments: argparse.Namespace) -> Port:
    """Returns the port with no `#include` left, if the flags ask for that."""
    if port.text is None or port._output or not _is_flat(arguments):
        return port
    from clport.integration.flattening import flattened

    text, found = flattened(name, port.text, options)
    kept = tuple(each for each in port.build_options if not each.startswith("-I"))
    return replace(port, text=text, diagnostics=port.diagnostics + found, build_options=kept)


def write_port(
    source: OneSource, port: Port, options: Options, finder: Finder, arguments: argparse.Namespace
) -> int:
    """Writes the port of one source in the form that is asked for, and its depfile. Returns the status."""
    assert port.text is not None
    text, path = port.text, Path(source.name)
    read = [Path(each.name) for each in port._sources.files if each.included_at] if port._sources else []
    if arguments.embed:
        name = arguments.embed_name or embedding.name_for(
            Path("source.cl") if source.name == "<stdin>" else path
        )
        text = embedding.header(text, name, arguments.embed, port.build_options, port.duties)
    if _is_flat(arguments) or _depfile_of(arguments):
        from clport.integration import prerequisites

        read += (e for e in prerequisites.headers_of(path, source.text, options) if not _is_same(e, path))
        # First, so that a failure leaves no new port beside an old depfile.
        _write_depfile(
            prerequisites.of_source(path, read, finder), [Path(arguments.output or "-")], arguments
        )
    return outputs.write_one(source, text, read, arguments)


def report_one(status: int, source: OneSource | str, port: Port, arguments: argparse.Namespace) -> None:
    """Prints the report of one source, or of the name that could not be read, if one is asked for."""
    if arguments.format != "json":
        return
    from clport.integration import report
    from clport.project.outcomes import Outcome

    path, found = Path(source if isinstance(source, str) else source.name), port.diagnostics
    outcome = Outcome(path, None, "failed", found)
    if port.text is not None and not isinstance(source, str):
        output = Path(arguments.output) if arguments.output not in (None, "-") else None
        is_ported = port._output is not None and port.text != source.text
        outcome = Outcome(
            path,
            output,
            "ported" if is_ported else "unchanged",
            found,
            port.text,
            port.build_options,
            port._remarks,
        )
    write(report.render(status, [outcome]), None)


def finish_tree(status: int, plan: Plan, request: Request, arguments: argparse.Namespace) -> None:
    """Writes the depfile and the report of a tree, if they are asked for."""
    if not _depfile_of(arguments) and arguments.format != "json":
        return
    from clport.integration import prerequisites, report

    outcomes = list(plan.outcomes())
    if _depfile_of(arguments) and not status:
        read = prerequisites.of_tree(request)
        _write_depfile(read, [each.output for each in outcomes if each.output], arguments)
    if arguments.format == "json":
        write(report.render(status, outcomes, plan.diagnostics), None)


def _is_flat(arguments: argparse.Namespace) -> bool:
    return bool(arguments.embed or arguments.self_contained)


def _depfile_of(arguments: argparse.Namespace) -> str | None:
    if arguments.depfile or not arguments.depends:
        return arguments.depfile or None
    return f"{os.path.splitext(arguments.output)[0]}.d"


def _write_depfile(read: Sequence[Path], written: Sequence[Path], arguments: argparse.Namespace) -> None:
    if not (name := _depfile_of(arguments)):
        return
    if any(_is_same(Path(name), each) for each in (*read, *written)):
        raise UsageError(f"{name} is a source or a port; choose another name for the depfile with -MF")
    targets = arguments.rules or [depfile.target(Path(arguments.output).as_posix())]
    # A port in place would depend on itself, which ninja refuses.
    listed = [each for each in dict.fromkeys(read) if arguments.rules or not _is_same(each, written[0])]
    is_one = len(arguments.paths) == 1
    phonies = [
        e for e in listed if arguments.phonies and not (is_one and _is_same(e, Path(arguments.paths[0])))
    ]
    write(depfile.render(targets, listed, phonies), None if name == "-" else name)


def _is_same(first: Path, second: Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
