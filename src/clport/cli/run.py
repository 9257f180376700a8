"""`clport run -- COMMAND...`."""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import stat
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base.diagnostics import visible
from clport.catalog.extensions import DEFAULT_VENDOR, VENDOR_MACROS
from clport.cli.common import UsageError
from clport.options import Options

if TYPE_CHECKING:
    from clport.cli.common import Commands
    from clport.layer.session import Session

_CANNOT_RUN, _NOT_FOUND = 126, 127  # as in a shell


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="run a program, and port its OpenCL sources as it builds them",
        usage="%(prog)s [options] -- COMMAND...",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--device", metavar="NAME", help="a part of its name, or its index (default: the first GPU)")
    add("--target", help="local, khr, nvidia, or a profile, which is simulated if no such device is present")
    add(
        "--as",
        dest="vendor",
        choices=VENDOR_MACROS,
        help="whose extensions the device lists (default: intel), and whom its name then mentions",
    )
    add("--as-gpu", action="store_true", help="present the device as a GPU")
    add("--vendor-id", action="store_true", help="present it under that vendor's name and id")
    add("--half", action="store_true", help="list an emulated cl_khr_fp16 for OpenVINO too")
    add(
        "--sub-group-size",
        action="append",
        default=[],
        type=_size,
        metavar="[KERNEL=]N",
        help="for kernels that state none",
    )
    add("--no-optimize", action="store_true", help="port each exchange on its own, and launch as asked")
    add("--capture", type=Path, metavar="DIR", help="save each program, its port and its launches")
    add("-q", "--quiet", action="store_true", help="show no progress, and leave diagnostics to the build log")
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Replaces this process with the command, which thus has clport's streams, signals and exit status."""
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UsageError("give the command to run, after `--`")
    if sys.platform != "linux":
        raise UsageError("`clport run` needs Linux")
    program = shutil.which(command[0])
    if program and _changes_user(program):
        raise UsageError(
            f"{program} is setuid or setgid, so it would drop the layer and nothing would be ported; "
            f"start clport under it instead, as in `sudo clport run -- COMMAND`"
        )
    variables = _environment_with_progress(arguments, program)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and the command would inherit that
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, variables)
    except (OSError, ValueError) as error:
        print(
            visible(f"clport: error: cannot run {command[0]}: {getattr(error, 'strerror', error)}"),
            file=sys.stderr,
        )
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN


def _changes_user(program: str) -> bool:
    """Returns whether a program starts under another user or group, and so ignores `LD_PRELOAD`."""
    status = os.stat(program)
    as_user = status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()
    return bool(as_user or (status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()))


def _environment_with_progress(arguments: argparse.Namespace, program: str | None) -> dict[str, str]:
    from clport.layer import progress

    os.environ.pop(progress.VARIABLE, None)  # that of an outer `clport run`
    pipe = None if arguments.quiet else progress.start()
    with progress.preparing(pipe):
        return _environment(arguments, program) | ({progress.VARIABLE: pipe} if pipe else {})


def _environment(arguments: argparse.Namespace, program: str | None) -> dict[str, str]:
    from clport.device.errors import DeviceError
    from clport.layer import environment, selection
    from clport.layer.presentation import DeviceIdentity

    sizes = dict(arguments.sub_group_size)
    size = sizes.pop("", None)
    Options(sub_group_size=size, kernel_sizes=sizes)  # checks them
    try:
        is_as_written = arguments.vendor in (None, DEFAULT_VENDOR) and not arguments.sub_group_size
        chosen = selection.choose(
            arguments.target, arguments.device, is_as_written=is_as_written, program=program
        )
        session = environment.session_for(
            chosen, arguments.vendor, size, sizes, optimize=not arguments.no_optimize
        )
        capture = str(arguments.capture.absolute()) if arguments.capture else None
        session = session._replace(capture=capture, is_quiet=arguments.quiet)
        vendor = arguments.vendor
        identity = DeviceIdentity(
            vendor or DEFAULT_VENDOR, arguments.as_gpu, arguments.vendor_id, bool(vendor), arguments.half
        )
        variables = environment.environment(chosen, session, identity)
    except DeviceError as error:
        raise UsageError(str(error)) from error
    if capture:
        _prepare_capture(session)
    if chosen.is_simulated and not arguments.quiet:
        note = f"clport: note: {chosen.device.profile.name} stands in for {chosen.target.name}"
        print(visible("; not simulated: ".join([note, *chosen.gaps])), file=sys.stderr, flush=True)
    return variables


def _prepare_capture(session: Session) -> None:
    from clport.layer.capture import Capture

    try:
        Capture(session).prepare()
    except OSError as error:
        raise UsageError(f"cannot capture to {session.capture}: {error.strerror}") from error


def _size(text: str) -> tuple[str, int]:
    kernel, _, size = text.rpartition("=")
    if not size.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not N or KERNEL=N")
    return kernel, int(size)
