"""`clport restore PATH...`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base.diagnostics import has_error
from clport.cli import outputs
from clport.cli.common import FAILED, USAGE, show
from clport.project.settings import Finder, Layer

if TYPE_CHECKING:
    from clport.cli.common import Commands


def add_parser(commands: Commands) -> None:
    summary = "turn ports back into their originals, with any later edits"
    parser = commands.add_parser("restore", help=summary, allow_abbrev=False)
    outputs.add_arguments(parser, "original")
    add, settings = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    folders = "a folder to search for includes"
    add("-I", dest="include_dirs", action="append", default=[], type=Path, metavar="DIR", help=folders)
    settings("--config", type=Path, metavar="FILE", help="use these settings, and not the nearest")
    settings("--isolated", action="store_true", help="use no settings file")
    add("--force-exclude", action="store_true", help="apply the settings' excludes to named files too")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from clport.project import restore
    from clport.project.sources import Source

    flags = Layer("auto", include_dirs=tuple(arguments.include_dirs))
    finder = Finder(flags, arguments.config, arguments.isolated)
    is_tree = outputs.is_tree(arguments)
    if is_tree or outputs.is_onto_source(arguments):  # its headers must be restored with it
        mirror = outputs.mirror_of(arguments, "originals") if is_tree else None
        planner = restore.planner([*map(Path, arguments.paths)], finder, mirror, arguments.force_exclude)
        return outputs.summarize(outputs.carry_out(planner, arguments, mirror), "restored", arguments)
    source = outputs.read_one(arguments)
    if not isinstance(source, outputs.OneSource):
        return USAGE
    original, found = restore.original(source.name, source.text)
    show(found)
    if has_error(found):
        return FAILED
    path = Path(source.name)
    show(restore.headers_left_ported(Source(path, path, source.text), finder))
    return outputs.write_one(source, original, (), arguments)
