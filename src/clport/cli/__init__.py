"""The `clport` command. One file a sub-command; none has logic that the library lacks."""

import argparse
import gc
import os
import sys
from collections.abc import Iterator, Sequence

from clport.cli import check, devices, doctor, explain, rewrite, run, scan, verify
from clport.cli.common import FAILED, INTERRUPTED, USAGE, UsageError, show
from clport.diagnostics import internal, visible
from clport.options import OptionError
from clport.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="clport", description="Ports OpenCL C kernels written for one vendor's sub-groups to any device."
    )
    parser.add_argument("--version", action="version", version=f"clport {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (rewrite, run, check, scan, verify, devices, doctor, explain):
        command.add_parser(commands)
    parsed = parser.parse_args(_joined(sys.argv[1:] if arguments is None else arguments))
    gc.set_threshold(2_000_000, 50, 100)  # tokens and nodes are many, and live until the port is done
    try:
        status: int = parsed.run(parsed)
        sys.stdout.flush()
    except (UsageError, OptionError) as error:
        print(visible(f"clport: error: {error}"), file=sys.stderr)
        return USAGE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if os.environ.get("CLPORT_TRACEBACK"):
            raise
        show([internal("clport", error)])
        return USAGE
    return status


def _joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value of `--build-options "-DN=4"` for a flag."""
    words: Iterator[str] = iter(arguments)
    return [
        f"{word}={value}" if word == "--build-options" and (value := next(words, None)) is not None else word
        for word in words
    ]
