"""Places the lines that check the host's macros when a port is built."""

import re
from collections.abc import Collection

from clport.base.caching import cached_property
from clport.compiler.edits import TextEdit
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.lines import Line
from clport.syntax.macros import plain_macro_name

_REST_OF_LINE = re.compile(r"[ \t;]*(?://[^\r\n]*(?<![\\ \t])[ \t]*)?(?:\r\n|\r|\n)")


def under(condition: str, lines: str) -> str:
    return f"#if {condition}\n{lines}\n#endif" if condition else lines


def assertion(need: str, test: str) -> str:
    """Returns a declaration that stops the build with `clport_needs_<need>` unless `test` holds.

    It may be repeated, since a host may join several copies of one template.
    """
    return f"void clport_check(char clport_needs_{need}[({test}) ? 1 : -1]);"


class CheckSites:
    """Collects checks. Each stands at file scope, where the macros mean what they do in its function."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._checks: dict[int, dict[str, None]] = {}
        self._markers: dict[Line, str] = {}

    @cached_property
    def _undefinitions(self) -> list[Line]:
        program = self._unit.program
        return [
            line for file in program.sources.files for line in program.lines(file) if line.name == "undef"
        ]

    def after(self, function: Function, names: Collection[str]) -> list[int]:
        """Returns the offsets at which to check some macros that a function uses."""
        main, start = self._unit.sources.main, function.item.tokens[0].site
        later = [line for line in self._undefinitions if not main.base <= line.start < start <= main.end]
        if not later:
            return [main.end]
        site = self._next_line(function)
        undefined = {
            plain_macro_name(line) for line in later if not main.base <= site <= line.start <= main.end
        }
        return [site] if undefined.isdisjoint(names) else [main.base, site]

    def undefined_in(self, function: Function) -> set[str]:
        """Returns the macros that an `#undef` may take away between a function's start and its checks."""
        start, (*_, site) = function.item.tokens[0].site, self.after(function, ())
        is_in_one_file = self._unit.sources.file_at(start) is self._unit.sources.file_at(site)
        lines = (line for line in self._undefinitions if start < line.start < site or not is_in_one_file)
        return set(map(plain_macro_name, lines))

    def _next_line(self, function: Function) -> int:
        """Returns the start of the line below a function, or the source's end if builds differ in it."""
        ends = {(item.tokens[-1].invocation or item.tokens[-1]).end for item in function.items}
        file = self._unit.sources.file_at(end := max(ends))
        rest = _REST_OF_LINE.match(file.text, end - file.base)
        is_one_of_many = any(item.tokens[-1].invocation for item in function.items)
        return (
            file.base + rest.end()
            if rest and len(ends) == 1 and not is_one_of_many
            else self._unit.sources.main.end
        )

    def unless_own(self, name: str) -> str:
        """Returns the condition that a macro is the host's, if the source may give it code of its own."""
        own = [each for each in self._unit.program.definitions.of(name) if each.mentions_code]
        marker = f"CLPORT_IN_SOURCE_{name}"
        written = (each.line for each in own if each.line.file is not self._unit.program.command_line)
        self._markers.update(dict.fromkeys(written, marker))
        return f"!defined({marker})" if own else ""

    def add(self, offsets: list[int], check: str) -> None:
        for offset in offsets:
            self._checks.setdefault(offset, {})[check] = None

    def edits(self) -> list[TextEdit]:
        main = self._unit.sources.main
        found = [TextEdit(line.end, line.end, (f"\n#define {name}",)) for line, name in self._markers.items()]
        for offset, checks in self._checks.items():
            text = "\n".join(["#if !CLPORT_NATIVE", *checks, "#endif"])
            is_mid_line = offset == main.end and not main.text.endswith(("\n", "\r"))
            found.append(TextEdit(offset, offset, ("\n" + text if is_mid_line else text + "\n",)))
        return found
