"""Where `rewrite` and `restore` put their results: `-o`, `--in-place`, `--diff` and `--check`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clport.base import encoding, files
from clport.base.diagnostics import Diagnostic, unreadable, visible
from clport.base.files import ChangedError, Expected
from clport.cli.common import DONE, FAILED, USAGE, UsageError, show, status_of, write
from clport.cli.summary import show_causes, worth_showing
from clport.portfile import stamp
from clport.portfile.checks import changed_meanwhile
from clport.project import changes
from clport.project.changes import Plan, Planner


class OneSource(NamedTuple):
    """The only source of a run, from a file or from standard input."""

    name: str
    text: str
    form: encoding.Encoding
    is_the_output: bool
    """Whether `-o` names the source itself, or a file from which standard input may have come."""


def add_arguments(parser: argparse.ArgumentParser, result: str) -> None:
    add, where = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("paths", nargs="+", metavar="PATH", help="a source, a folder, or - for standard input")
    where("-o", "--output", metavar="OUT", help=f"the {result}, or a mirror (default: standard output)")
    where("--in-place", action="store_true", help=f"replace the files with their {result}s")
    add("--diff", action="store_true", help="write nothing; print a patch, and exit with 1 if there is one")
    add("--check", action="store_true", help="write nothing; exit with 1 if a file would change")
    add("--stdin-filename", metavar="NAME", help="the name of standard input, for messages and includes")
    parser.set_defaults(verbose=False)


def is_dry(arguments: argparse.Namespace) -> bool:
    return bool(arguments.check or arguments.diff)


def is_tree(arguments: argparse.Namespace) -> bool:
    """Returns whether the run is over a tree, and not from one source to one output."""
    first, output = arguments.paths[0], arguments.output
    if output == "":
        raise UsageError("-o needs a name")
    if len(arguments.paths) > 1 or os.path.isdir(first) or arguments.in_place:
        return True
    if output is None:
        return first != "-" and is_dry(arguments)
    return os.path.isdir(output) or output.endswith(("/", os.sep))


def is_onto_source(arguments: argparse.Namespace) -> bool:
    """Returns whether `-o` names the one file that is read."""
    return arguments.paths[0] != "-" and _is_same(Path(arguments.paths[0]), _output_of(arguments))


def mirror_of(arguments: argparse.Namespace, results: str) -> Path | None:
    """Returns the folder that a tree's results go to, or None if they go in place."""
    if "-" in arguments.paths or arguments.output == "-":
        raise UsageError("- is for one source with one output")
    if not (is_dry(arguments) or arguments.in_place or arguments.output):
        raise UsageError(f"say where the {results} go: -o DIR, --in-place, --diff or --check")
    mirror = Path(arguments.output) if arguments.output else None
    if mirror and mirror.exists() and not mirror.is_dir():
        raise UsageError(f"{mirror} is not a folder")
    return mirror


def carry_out(planner: Planner, arguments: argparse.Namespace, mirror: Path | None) -> Plan:
    """Writes a tree's changes, or in a dry run shows them."""
    from clport.project.patch import patches

    try:
        plan = planner(()) if is_dry(arguments) else changes.carry_out(planner)
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}") from error
    show(worth_showing(plan.diagnostics, arguments.verbose))
    if arguments.diff:
        write(b"".join(patches(plan.changes, mirror or plan.base)), None)
    for each in plan.changes if arguments.check and not arguments.diff else ():
        verb = "remove" if each.data is None else "write"
        print(f"would {verb} {visible(str(each.path))}", file=sys.stderr)
    return plan


def summarize(plan: Plan, done: str, arguments: argparse.Namespace) -> int:
    """Prints the causes and the counts of a run over a tree, and returns its exit status."""
    show_causes(plan.affected, arguments.verbose)
    removed = sum(each.data is None for each in plan.changes)
    written = len(plan.changes) - removed
    writing, removing = ("to write", "to remove") if is_dry(arguments) else ("written", "removed")
    counts = f"{plan.done} {done}, {plan.unchanged} unchanged, {plan.failed} failed"
    counts += f"; {written} file{'s' * (written != 1)} {writing}" + f", {removed} {removing}" * bool(removed)
    print(counts, file=sys.stderr)
    return status_of(plan.diagnostics) or (FAILED if is_dry(arguments) and plan.changes else DONE)


def read_one(arguments: argparse.Namespace) -> OneSource | Diagnostic:
    """Returns the run's one source. Shows and returns the error if it cannot be read."""
    is_piped = arguments.paths[0] == "-"
    name = (arguments.stdin_filename or "<stdin>") if is_piped else arguments.paths[0]
    try:
        text, form = encoding.decode(sys.stdin.buffer.read()) if is_piped else encoding.read(Path(name))
    except encoding.UnreadableError as error:
        show([found := unreadable(name, error)])
        return found
    output = _output_of(arguments)
    is_the_output = _is_same(Path(name), output) or (is_piped and _may_hold_original(output))
    return OneSource(name, text, form, is_the_output)


def _may_hold_original(output: Path | None) -> bool:
    """Returns whether a file is there that is neither empty nor a one-way port, and may be the only copy."""
    if not output or not os.path.isfile(output):
        return False
    try:
        text = encoding.read(output)[0]
    except encoding.UnreadableError:
        return True
    found = stamp.find(text)
    return bool(text) and not (found and stamp.ONE_WAY in found.facts)


def write_one(source: OneSource, text: str, headers: Sequence[Path], arguments: argparse.Namespace) -> int:
    """Writes the result of one source, or in a dry run compares it. Returns the exit status."""
    data, output, read = source.form.encode(text), _output_of(arguments), source.form.encode(source.text)
    if is_dry(arguments):
        old = files.contents(output) if output else read
        if arguments.diff:
            from clport.project.patch import names, patch

            path = output or Path(source.name)
            write(patch(names([path], path.parent)[0], old, data), None)
        return FAILED if old != data else DONE
    if any(_is_same(each, output) for each in headers):
        raise UsageError(f"{output} is one of the sources; choose another name for -o")
    expected = Expected(read) if source.is_the_output and arguments.paths[0] != "-" else None
    try:
        write(data, str(output) if output else None, inputs=(Path(source.name), *headers), expected=expected)
    except ChangedError:
        show([changed_meanwhile(source.name)])
        return USAGE
    return DONE


def _output_of(arguments: argparse.Namespace) -> Path | None:
    return None if arguments.output in (None, "-") else Path(arguments.output)


def _is_same(path: Path, output: Path | None) -> bool:
    return output is not None and os.path.realpath(path) == os.path.realpath(output)
