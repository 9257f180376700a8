"""Carries out, for a launch, the duties that a port gives its host."""

from collections.abc import Iterable
from dataclasses import replace

from clport.api import Port
from clport.device.jobs import Image, Launch
from clport.portfile.duties import BUFFER, PAD, Duty
from clport.portfile.launching import DutyError, fulfil
from clport.targets.images import Layout, parse_layout
from clport.verify.elements import Array
from clport.verify.launches import LaunchError, Packed
from clport.verify.signatures import Parameter, Signature


def for_port(launch: Launch, port: Port, packed: Packed | None = None) -> Launch:
    """Returns a launch of the original as a launch of its port. Raises `LaunchError`."""
    try:
        size, arguments = fulfil(
            port.duties, launch.kernel, launch.global_size, launch.local_size, launch.arguments, _image
        )
    except DutyError as error:
        raise LaunchError(str(error)) from error
    launch = replace(launch, global_size=size, arguments=arguments)
    if not packed:
        return launch
    offset = launch.offset and (*launch.offset, 0, 0)[:3]
    return replace(launch, global_size=packed.global_size, local_size=packed.local_size, offset=offset)


def as_original(signature: Signature, duties: Iterable[Duty]) -> Signature:
    """Returns the original's signature, given that of a port which no longer holds its original."""
    parameters = list(signature.parameters)
    for duty in (each for each in duties if each.kernel == signature.name):
        position, name = int(duty.facts.get("position", len(parameters) - 1)), duty.facts.get("argument", "")
        if not 0 <= position < len(parameters):
            continue  # the port was edited, and its launch will not fit
        if duty.kind == PAD:
            del parameters[position]
        elif duty.kind == BUFFER:
            parameters[position] = Parameter(name, parse_layout(duty.facts["size"]).type)
        else:
            parameters[position] = replace(parameters[position], name=name)
    return replace(signature, parameters=tuple(parameters))


def _image(given: object, layout: Layout, is_possible: bool) -> Image | Array:
    if not isinstance(given, Image) or Layout(tuple(given.size), given.order, given.channel) != layout:
        raise DutyError(f"the port was made for an image of {layout}")
    return given if is_possible else given.pixels
