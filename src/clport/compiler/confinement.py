"""What a source may include under a run's options, and the errors for what it may not."""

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
"""How the names start that a compiler or the shims may define, whatever the host does."""


def disk_for(name: str, options: Options) -> BoundedDisk:
    """Returns the files that the source `name` may include."""
    return BoundedDisk(Bounds(Path(name).parent, options.include_dirs, options.named_paths))


def reach_of(name: str, text: str, options: Options) -> Reach:
    """Returns what a source or its port may include on any device, with the defines that are given."""

    def is_open(macro: str) -> bool:
        if extensions.is_other_language(macro):
            return False
        return options.defines is None or extensions.is_device_macro(macro) or macro.startswith(_COMPILERS)

    if "include" not in text:
        return Reach()
    defines = {**extensions.LANGUAGE_MACROS, **(options.defines or {})}
    program = Program(name, unwrap(text)[0], defines, options.include_dirs, is_open)
    program.read = disk_for(name, options).read
    return reach(program)


def refusals(name: str, text: str, options: Options) -> tuple[Diagnostic, ...]:
    """Returns an error for each `#include` of a file that is out of bounds, if some build reaches it."""
    found = []
    for line, error in reach_of(name, text, options).outside.items():
        # `--shim-header` may have put a port's shims anywhere, and they hold nothing of the user's.
        if not (stamp.find(line.text) and shared_shims.is_at(error.path)):
            at = Sources(line.file.name, line.file.text).locate(line.start - line.file.base)
            place = at.file, at.line, at.column, at.source_line
            message = f"clport does not read this file: {error}"
            found.append(Diagnostic(Code.INCLUDE.value, "error", message, error.advice, *place))
    return tuple(found)
