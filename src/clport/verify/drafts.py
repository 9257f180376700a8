"""Drafts launch files from kernels' signatures."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from math import prod
from pathlib import Path

from clport.base import arguments
from clport.base.diagnostics import Code, Diagnostic, Severity, unreadable
from clport.base.files import Change, ChangedError, Expected, write_one
from clport.device.jobs import LocalMemory, Sampler
from clport.options import Options
from clport.project.settings import Finder, Layer
from clport.project.sources import Source, SourceCache
from clport.verify import launch_file, originals
from clport.verify.builds import Build
from clport.verify.elements import IMAGE_DIMENSIONS, TYPES, image_type
from clport.verify.inputs import programs
from clport.verify.launches import (
    Argument,
    Buffer,
    Conditions,
    Image,
    Launch,
    LaunchError,
    LaunchFile,
    Scalar,
    Seeded,
)
from clport.verify.signatures import Parameter, Signature

_HEAD = "# A draft: the sizes and values are guesses. Make them what the host uses.\n"
_LOCAL_SIZE = (64,)
_GROUPS = 2
_ELEMENTS = 1 << 16
_IMAGE_KINDS = {image_type(kind): kind for kind in IMAGE_DIMENSIONS}


def draft_launches(
    paths: Iterable[str | os.PathLike[str]], finder: Finder | None = None, *, force_exclude: bool = False
) -> tuple[list[Path], list[Diagnostic]]:
    """Writes a launch file beside each source that has none. Returns their paths, and the diagnostics."""
    finder, written, found = (
        Finder() if finder is None else arguments.instance("finder", finder, Finder),
        [],
        list[Diagnostic](),
    )
    given = list(arguments.items("paths", paths, arguments.path))
    force_exclude = arguments.flag("force_exclude", force_exclude)
    cache = SourceCache(False, given)
    for source in (cache.found(each.path, finder) for each in programs(given, finder, force_exclude)):
        path = launch_file.path_for(source.path)
        try:
            options = replace(finder.options_for(source.path, source.text), named_paths=cache.named_paths)
            text = _HEAD + launch_file.dumps(_draft(source, options, finder.settings_for(source.path).flags))
            if os.path.lexists(path):
                raise FileExistsError(path)
            inputs = tuple(cache.files_behind(source, options))
            write_one(Change(path, text.encode(), inputs=inputs, expected=Expected(None)))
            written.append(path)
        except originals.RefusedError as error:
            found += error.diagnostics
        except LaunchError as error:
            found.append(_finding("error", source.path, str(error), "give the host's -D options"))
        except (FileExistsError, ChangedError):
            found.append(
                _finding("warning", path, "it exists, and is left as it is", "delete it for a new draft")
            )
        except OSError as error:
            found.append(_finding("error", path, f"cannot write it: {error.strerror}", "check its folder"))
    return written, found


def _finding(severity: Severity, path: Path, message: str, advice: str) -> Diagnostic:
    return Diagnostic(Code.BAD_LAUNCH.value, severity, message, advice, str(path))


def _draft(source: Source, options: Options, flags: Layer) -> LaunchFile:
    """Only the flags' defines are written: a copy of the settings' would hide later changes to them."""
    if source.fault:
        raise originals.RefusedError((unreadable(str(source.path), source.fault),))
    kernels = originals.read(source, Build(options)).kernels
    if not kernels:
        raise LaunchError("it has no kernel with these defines")
    launches = tuple(_launch(each, options) for each in kernels.values())
    defines = flags.over(Options()).defines
    return LaunchFile(launches, Conditions((defines,) if defines else ()))


def _launch(kernel: Signature, options: Options) -> Launch:
    local_size = kernel.required_size or options.local_size or _LOCAL_SIZE
    while local_size[1:] and local_size[-1] == 1:
        local_size = local_size[:-1]
    global_size = tuple(extent * _GROUPS for extent in local_size)
    arguments: dict[str | int, Argument] = {
        each.name: _argument(each, global_size, prod(local_size)) for each in kernel.parameters
    }
    return Launch(kernel.name, global_size, local_size, arguments)


def _argument(parameter: Parameter, global_size: tuple[int, ...], items: int) -> Argument:
    """Returns a guess at an argument. Integers are small enough to index even a square matrix."""
    element = TYPES.get(parameter.type)
    is_integer = element is not None and element.dtype.kind != "f"
    largest = min(global_size[0], 127 if element and element.dtype.itemsize == 1 else 256)
    if parameter.space == "local":
        return LocalMemory(items * (element.dtype.itemsize * element.slots if element else 64))
    if parameter.space:
        count = 1024 if parameter.space == "constant" else _ELEMENTS
        return Buffer(
            count, Seeded(range=(0, largest) if is_integer else None), parameter.type if element else None
        )
    if parameter.type == "sampler_t":
        return Sampler("clamp_to_edge")
    if kind := _IMAGE_KINDS.get(parameter.type):
        return Image(kind, (max(global_size[0], 256), 64, 4)[: IMAGE_DIMENSIONS[kind]])
    if not element:
        return Scalar(bytes(4))
    return Scalar((0 if "offset" in parameter.name.lower() else largest) if is_integer else 0.5)
