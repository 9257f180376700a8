"""`clport rewrite FILE`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clport import api
from clport.cli.common import DONE, FAILED, USAGE, UsageError, add_port_options, defines_of, show
from clport.diagnostics import Code, Diagnostic
from clport.files import write_atomically
from clport.options import OptionError
from clport.syntax import encoding

if TYPE_CHECKING:
    from clport.cli.common import Commands


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser("rewrite", help="port a source", allow_abbrev=False)
    parser.add_argument("file", metavar="FILE", help="the source, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="where to write the port (default: standard output)"
    )
    add_port_options(parser)
    parser.add_argument(
        "--stdin-filename", metavar="NAME", help="the name of standard input, for messages and includes"
    )
    parser.add_argument("--verify", action="store_true", help="build the port on a real device")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    name = (arguments.stdin_filename or "<stdin>") if arguments.file == "-" else arguments.file
    try:
        text, form = (
            encoding.decode(sys.stdin.buffer.read()) if arguments.file == "-" else encoding.read(Path(name))
        )
    except encoding.UnreadableError as error:
        show(
            [
                Diagnostic(
                    Code.UNREADABLE.value,
                    "error",
                    f"cannot read it: {error}",
                    "give an OpenCL C source",
                    name,
                )
            ]
        )
        return USAGE
    try:
        port = api.rewrite(
            text,
            filename=name,
            target=arguments.target or "auto",
            defines=defines_of(arguments),
            include_dirs=arguments.include_dirs,
            sub_group_size=arguments.sub_group_size,
            local_size=arguments.local_size,
            local_memory=arguments.local_memory,
        )
    except OptionError as error:
        raise UsageError(error) from error
    show(port.diagnostics)
    if port.text is None or (arguments.verify and not _builds(port, name)):
        return FAILED
    _write(form.encode(port.text), arguments.output)
    return DONE


def _builds(port: api.Port, name: str) -> bool:
    from clport.verification import verify_build

    device, errors = verify_build(port, name)
    show(errors)
    if not errors:
        print(f"{name}: the port builds on {device}", file=sys.stderr)
    return not errors


def _write(data: bytes, output: str | None) -> None:
    try:
        if output is None or output == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            write_atomically(Path(output), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write {output or 'the output'}: {error.strerror}") from error
