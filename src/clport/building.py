"""`clport.build`: ports a source for the devices of a pyopencl context, and builds it there."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clport.api import Port, rewrite
from clport.base import arguments
from clport.base.diagnostics import Diagnostic
from clport.options import Options
from clport.portfile.build_options import build_option, parse
from clport.portfile.raw_strings import unwrap
from clport.target_lookup import loaded_pyopencl, resolve

if TYPE_CHECKING:
    import pyopencl as cl


class BuildError(Exception):
    """A source could not be ported, or a driver refused its port."""

    def __init__(self, diagnostics: Iterable[Diagnostic], log: str = "") -> None:
        self.diagnostics = tuple(diagnostics)
        self.log = log
        """What the driver said, if it came to that."""
        super().__init__(self.diagnostics, log)

    def __str__(self) -> str:
        return "\n".join(str(each) for each in self.diagnostics if each.severity == "error")


def build(
    context: cl.Context,
    source: str,
    options: str | Sequence[str] | None = None,
    *,
    filename: str | os.PathLike[str] = "<source>",
    sub_group_size: int | None = None,
    kernel_sizes: Mapping[str, int] | None = None,
    local_size: tuple[int, int, int] | None = None,
    source_vendor: str | None = None,
    strict: bool = False,
    optimize: bool = True,
) -> cl.Program:
    """Returns what `pyopencl.Program(context, source).build(options)` would on the source's own device.

    Each device of the context gets a port for itself, and for exactly the `-D` and `-I` of `options`. The
    keywords are those of `rewrite`. Raises `BuildError`, or `ValueError` for a wrong argument. The port's
    warnings go to `warnings.warn`.
    """
    if not (pyopencl := loaded_pyopencl()) or not isinstance(context, pyopencl.Context):
        raise arguments.wrong("context", "a pyopencl.Context", context)
    name, devices = arguments.file_name("filename", filename), context.devices
    # pyopencl adds the last two to every build, so the port must see them.
    own_headers = build_option("-I", str(Path(pyopencl.__file__ or "").with_name("cl")))
    words = " ".join([_joined(options), own_headers, os.environ.get("PYOPENCL_BUILD_OPTIONS", "")])
    profiles = [resolve(each) for each in devices]
    ports = {
        profile: rewrite(
            source,
            filename=name,
            target=profile,
            build_options=words,
            sub_group_size=sub_group_size,
            kernel_sizes=kernel_sizes,
            local_size=local_size,
            source_vendor=source_vendor,
            strict=strict,
            optimize=optimize,
        )
        for profile in dict.fromkeys(profiles)
    }
    found = dict.fromkeys(each for port in ports.values() for each in port.diagnostics)
    if not all(port.ok for port in ports.values()):
        raise BuildError(found)
    for each in found:
        if each.severity == "warning":
            warnings.warn(str(each), stacklevel=2)
    if len({(port.text, port.build_options) for port in ports.values()}) == 1:
        return _built(context, ports[profiles[0]], name)
    return _from_binaries(context, [ports[each] for each in profiles], name)


def _joined(options: object) -> str:
    """Returns the options as one string. In a list, a value with spaces may follow its flag unquoted."""
    if options is None or isinstance(options, str):
        return options or ""
    words = arguments.items("options", options, arguments.text)
    return " ".join(
        f'"{word}"' if flag in ("-D", "-I") and " " in word and '"' not in word else word
        for flag, word in zip(("", *words), words, strict=False)
    )


def _from_binaries(context: cl.Context, ports: Sequence[Port], name: str) -> cl.Program:
    """Returns one program with a port for each device. A program has one source, but a binary for each."""
    import pyopencl as cl

    devices, binaries = context.devices, []
    for device, port in zip(devices, ports, strict=True):
        alone = cl.Context([device])  # held here, since some drivers' programs do not keep it alive
        built: Any = _built(alone, port, name)
        binaries += built.get_info(cl.program_info.BINARIES)
        del built
    program: cl.Program = cl.Program(context, devices, binaries).build()
    return program


def _built(context: cl.Context, port: Port, name: str) -> cl.Program:
    import pyopencl as cl

    from clport.device import processor

    assert port.text is not None
    for device in context.devices:
        processor.name_if_unknown(device)
    code, options = unwrap(port.text)[0], list(port.build_options)
    if port._output is None:
        code, options = _with_headers(code, options, name)
    text = code.encode(errors="surrogateescape")
    try:
        program: cl.Program = cl.Program(context, text).build(options)
    except cl.Error as error:
        raise _refusal(context, port, name, code, options, str(error)) from error
    return program


def _with_headers(code: str, options: list[str], name: str) -> tuple[str, list[str]]:
    """Returns a source that still has its includes, and its options, such that a driver finds them."""
    options = [build_option("-I", str(Path(name).absolute().parent)), *options]
    if any(each.startswith('-I "') for each in options):  # PoCL takes no folder with a space in its name
        from clport.integration.flattening import flattened

        flat, _ = flattened(name, code, parse(" ".join(options)).under(Options()))
        if flat is not None:
            return flat, [each for each in options if not each.startswith("-I")]
    return code, options


def _refusal(
    context: cl.Context, port: Port, name: str, code: str, options: list[str], log: str
) -> BuildError:
    """Returns the error for a driver's log, with its messages at the lines of the original."""
    import pyopencl as cl

    from clport.device import BuildResult, DriverMessage
    from clport.device.logs import parse_build_log
    from clport.verify.build_check import build_errors, by_lines_as_written

    device = context.devices[0].name.strip()

    def failure(code: str, log: str) -> BuildResult:
        messages = parse_build_log(log, code.encode(errors="surrogateescape"))
        if not any(each.severity == "error" for each in messages):
            messages += (DriverMessage("error", log),)
        return BuildResult(False, device, log, messages)

    def build_again(code: str) -> BuildResult:
        try:
            cl.Program(context, code.encode(errors="surrogateescape")).build(options)
        except cl.Error as error:
            return failure(code, str(error))
        return BuildResult(True, device, "", ())

    result = by_lines_as_written(failure(code, log), code, build_again)
    return BuildError((*port.diagnostics, *build_errors(port, result, name)), log)
