"""The `clport` command. One file a sub-command; none has logic that the library lacks."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout

from clport.base.diagnostics import internal, visible
from clport.base.errors import OptionError
from clport.cli import check, devices, doctor, explain, restore, rewrite, run, scan, verify
from clport.cli.common import FAILED, INTERRUPTED, USAGE, UsageError, show, write_lines
from clport.cli.in_build import PrintCMakeFolder
from clport.cli.stopping import Stopped, unwinding
from clport.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command line, by default the process's own, and returns the exit status."""
    if sys.stderr is None:  # it is closed, and `print` would put the messages among the results
        sys.stderr = io.StringIO()
    try:
        with unwinding():
            return _run(sys.argv[1:] if arguments is None else arguments)
    except Stopped as stop:
        if stop.number != signal.SIGINT:
            signal.raise_signal(stop.number)
        if arguments is None:
            os._exit(128 + stop.number)  # Python would wait for threads that wait for a driver or a worker
        return 128 + stop.number
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        if arguments is None:
            gc.freeze()  # or Python would search all that is cached for cycles, several times, as it exits


def _run(arguments: Sequence[str]) -> int:
    try:
        parsed = _parse(arguments)
        gc.set_threshold(2_000_000, 50, 100)  # tokens and nodes are many, and live until the port is done
        status: int = parsed.run(parsed)
    except (UsageError, OptionError) as error:
        print(visible(f"clport: error: {error}"), file=sys.stderr)
        return USAGE
    except BrokenPipeError:
        return FAILED
    except Exception as error:
        from clport.device import bindings

        if isinstance(error, ModuleNotFoundError) and error.name in bindings.MODULES:
            print(f"clport: error: {bindings.MISSING}", file=sys.stderr)
        elif os.environ.get("CLPORT_TRACEBACK"):
            raise
        else:
            show([internal("clport", error)])
        return USAGE
    return status


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="clport", description="Ports OpenCL C kernels written for one vendor's sub-groups to any device."
    )
    parser.add_argument("--version", action="version", version=f"clport {__version__}")
    parser.add_argument(
        "--cmake-dir", action=PrintCMakeFolder, nargs=0, help="print the folder of clport's CMake package"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (rewrite, restore, run, check, scan, verify, devices, doctor, explain):
        command.add_parser(commands)
    printed = io.StringIO()  # argparse ignores a failure to write --help or --version
    try:
        with redirect_stdout(printed):
            return parser.parse_args(_joined(arguments))
    finally:
        write_lines(printed.getvalue().splitlines())


def _joined(arguments: Sequence[str]) -> list[str]:
    """Returns the arguments with `--build-options` joined to its value, which may look like a flag."""
    words: Iterator[str] = iter(arguments)
    return [
        f"{word}={value}" if word == "--build-options" and (value := next(words, None)) is not None else word
        for word in words
    ]
