"""`clport devices`."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from clport.base.diagnostics import visible
from clport.cli.common import DONE, FAILED, write, write_lines

if TYPE_CHECKING:
    from clport.cli.common import Commands
    from clport.probe.listing import Listed


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser(
        "devices", help="list the devices that are present, test one, save its profile"
    )
    add = parser.add_argument
    add("--device", metavar="NAME", help="only this one: its number, gpu, cpu, or part of a name")
    add("--probe", action="store_true", help="run small kernels to test the built-ins that it claims")
    add(
        "--save",
        metavar="FILE",
        help="save its profile for --target (with no --device, the default device's)",
    )
    add("--format", choices=("text", "json"), default="text")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from clport.device import DeviceError
    from clport.probe import listing
    from clport.targets import storage

    try:
        devices, problems = _find(arguments)
    except DeviceError as error:
        devices, problems = [], [str(error)]
    if arguments.probe:
        devices = [_probed(each, problems) for each in devices]
    if arguments.format == "json":
        write_lines([listing.as_json(devices)])
    else:
        write_lines(map(visible, listing.as_text(devices)))
    for problem in problems:
        print(visible(f"clport: error: {problem}"), file=sys.stderr)
    if arguments.save is not None and not problems:
        write(storage.dumps(devices[0].profile).encode(), arguments.save)
    return FAILED if problems else DONE


def _find(arguments: argparse.Namespace) -> tuple[list[Listed], list[str]]:
    from clport.device import discovery
    from clport.probe.listing import Listed

    if arguments.device is None and arguments.save is not None:
        return [Listed(None, discovery.choose())], []
    survey = discovery.survey()
    if arguments.device is not None:
        found = discovery.pick(survey, arguments.device)
        return [Listed(survey.devices.index(found), found)], []
    problems = [*survey.failures] if survey.devices else [*survey.failures, discovery.NO_DEVICE]
    return [Listed(index, found) for index, found in enumerate(survey.devices)], problems


def _probed(device: Listed, problems: list[str]) -> Listed:
    from dataclasses import replace

    from clport.device import DeviceError
    from clport.probe import probe

    if sys.stderr.isatty():
        print(visible(f"probing {device.profile.name}"), file=sys.stderr)
    try:
        return replace(device, report=probe(device.found))
    except DeviceError as error:
        problems.append(str(error))
        return device
