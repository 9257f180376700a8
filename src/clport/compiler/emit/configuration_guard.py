"""Emits the configuration guard, which stops a build whose `-D` options differ from the port's."""

import zlib
from collections.abc import Sequence

from clport.catalog import extensions
from clport.compiler.emit import shims
from clport.compiler.sema import uses
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.conditions import integer_value

_BUILT_IN = ("true", "false", "__LINE__", "__FILE__", "CLPORT_NATIVE")


def guard(versions: Sequence[Unit], options: Options) -> str:
    """Returns the guard for the versions of one source."""
    program = versions[0].program
    builds = (build for unit in versions for build in unit.configurations)
    used = {
        macro.name for build in builds for macro, _ in build.uses if macro.line.file is program.command_line
    }
    conditions, integers, texts = [], [], []
    for head, value in (options.defines or {}).items():
        name = head.partition("(")[0]
        if name not in used:
            continue
        if name == head and integer_value(value.strip().removeprefix("-")) is not None:
            conditions.append(f"!defined({name}) || ({name}) != {value.strip()}")
            integers.append(name)
        else:
            conditions.append(f"!defined({name})")
            texts.append((name, head[len(name) :], " ".join(value.split())))
    conditions += (f"defined({name})" for name in taken_as_undefined(versions, options))
    if not conditions:
        return ""
    tag = f"{zlib.crc32(program.sources.main.text.encode(errors='replace')):08x}"
    return shims.render(
        "configuration_guard.cl.j2", conditions=conditions, integers=integers, texts=texts, tag=tag
    )


def taken_as_undefined(versions: Sequence[Unit], options: Options) -> list[str]:
    """Returns the macros that the source tests, and that the port holds only without."""
    tested = {name for unit in versions for name in uses.tested_macros(unit)}
    given = (head.partition("(")[0] for head in options.defines or {})
    tested.difference_update(given, options.supplied_macros, extensions.LANGUAGE_MACROS, _BUILT_IN)
    return [
        name
        for name in sorted(tested)
        if name.isidentifier() and not versions[0].program.is_open(name)
        if not options.hides(name) and not extensions.is_other_language(name)
    ]
