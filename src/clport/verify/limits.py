"""Finds where a kernel or a launch exceeds a device's limits."""

from collections.abc import Iterator
from math import prod

from clport.device.jobs import Image, KernelFacts, Launch, LocalMemory
from clport.verify.builds import standard_of
from clport.verify.devices import Placement


def violations(placement: Placement, kernel: KernelFacts, launch: Launch | None) -> Iterator[str]:
    profile, arguments = placement.profile, launch.arguments if launch else ()
    memory = kernel.local_memory + sum(
        each.size_in_bytes for each in arguments if isinstance(each, LocalMemory)
    )
    if profile.local_memory and memory > profile.local_memory:
        yield f"it needs {memory} bytes of local memory, and {profile.name} has {profile.local_memory}"
    standard = standard_of(placement.options)
    if standard and profile.language and standard > max(profile.language, (1, 2)) and placement.is_simulated:
        yield "it is built as OpenCL C {}.{}, and {} has {}.{}".format(
            *standard, profile.name, *profile.language
        )
    yield from _work_group(
        placement, kernel, tuple((launch and launch.local_size) or kernel.required_size or ())
    )
    for image in (each for each in arguments if isinstance(each, Image)):
        yield from _image(placement, image)


def _work_group(placement: Placement, kernel: KernelFacts, size: tuple[int, ...]) -> Iterator[str]:
    profile, items = placement.profile, prod(size)
    extents = profile.max_work_item_sizes or ()
    if profile.max_work_group_size and items > profile.max_work_group_size:
        yield f"its work-group has {items} items, and {profile.name} allows {profile.max_work_group_size}"
    elif any(extent > most for extent, most in zip(size, extents, strict=False)):
        yield f"its work-group is {_shape(size)}, and {profile.name} allows {_shape(extents)}"
    elif items > kernel.max_work_group_size and not placement.is_simulated:
        yield f"its work-group has {items} items, and the driver allows it {kernel.max_work_group_size}"


def _image(placement: Placement, image: Image) -> Iterator[str]:
    name, images = placement.profile.name, placement.profile.images
    largest = {"2d": images.max_2d, "1d-buffer": images.max_buffer and (images.max_buffer,)}.get(image.kind)
    if images.is_supported is False:
        yield f"it takes an image, and {name} has none"
    elif largest and any(extent > most for extent, most in zip(image.size, largest, strict=True)):
        yield f"it takes an image of {_shape(image.size)} pixels, and {name} allows {_shape(largest)}"


def _shape(extents: tuple[int, ...]) -> str:
    return "x".join(map(str, extents))
