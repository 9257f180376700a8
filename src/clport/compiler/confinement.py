"""Finds what a source may include under a run's options, and the errors for what it may not."""

from collections.abc import Callable, Mapping
from pathlib import Path

from clport.base.diagnostics import Code, Diagnostic
from clport.base.source import Sources
from clport.catalog import extensions
from clport.options import Options
from clport.portfile import shared_shims, stamp
from clport.portfile.raw_strings import unwrap
from clport.syntax.bounds import Bounds
from clport.syntax.disk import BoundedDisk
from clport.syntax.preprocessor import Program
from clport.syntax.reach import Reach, reach

_COMPILERS = ("__", "CLK_", "CLPORT_")
"""The prefixes of the names that a compiler or the shims may define, whatever the host does."""
_LANGUAGE_PREFIXES = ("CL_VERSION_", "__OPENCL_")


def disk_for(name: str, options: Options) -> BoundedDisk:
    """Returns the files that the source `name` may include."""
    return BoundedDisk(Bounds(Path(name).parent, options.include_dirs, options.named_paths))


def reach_of(name: str, text: str, options: Options) -> Reach:
    """Returns what a source or its port may include on any device, with the defines that are given.

    As when porting, the compiler is taken to be one for OpenCL C that defines every `CL_VERSION_*`.
    """
    if "include" not in text:
        return Reach()
    defines = {**extensions.LANGUAGE_MACROS, **(options.defines or {})}
    return reach(_program(name, text, options, defines, lambda macro: _is_open(macro, options)))


def widest_reach_of(name: str, text: str, options: Options) -> Reach:
    """Returns what `reach_of` does, with the macros that tell the language and its version left open too.

    A mirror must build with a compiler of any version, an offline one, or one for C++ for OpenCL.
    """

    def is_open(macro: str) -> bool:
        return macro.startswith(_LANGUAGE_PREFIXES) or _is_open(macro, options)

    if "include" not in text:
        return Reach()
    return reach(_program(name, text, options, options.defines or {}, is_open), predefined=())


def default_reach_of(name: str, text: str, options: Options) -> Reach:
    """Returns what a source includes if neither its host nor its device defines more than is given."""
    defines = {**extensions.LANGUAGE_MACROS, **(options.defines or {})}
    return reach(_program(name, text, options, defines, lambda macro: False))


def _is_open(macro: str, options: Options) -> bool:
    if extensions.is_other_language(macro):
        return False
    return options.defines is None or extensions.is_device_macro(macro) or macro.startswith(_COMPILERS)


def _program(
    name: str, text: str, options: Options, defines: Mapping[str, str], is_open: Callable[[str], bool]
) -> Program:
    program = Program(name, unwrap(text)[0], defines, options.include_dirs, is_open)
    program.read = disk_for(name, options).read
    return program


def refusals(name: str, text: str, options: Options) -> tuple[Diagnostic, ...]:
    """Returns an error for each `#include` of a file that is out of bounds, if some build reaches it."""
    found = []
    for line, error in reach_of(name, text, options).outside.items():
        # `--shim-header` may have put a port's shims anywhere, and they hold nothing of the user's.
        if not (stamp.starts_in(line.text) and shared_shims.is_at(error.path)):
            at = Sources(line.file.name, line.file.text).locate(line.start - line.file.base)
            place = at.file, at.line, at.column, at.source_line
            message = f"clport does not read this file: {error}"
            found.append(Diagnostic(Code.INCLUDE.value, "error", message, error.advice, *place))
    return tuple(found)
