"""The preprocessor: one configuration of a source, with the origin of every token.

A macro is *open* when only the host or the device can say what it is. Conditions on open macros are
decided by the configuration's assumptions and recorded, so that `configurations.py` can try the other
side. In code, an open macro is just a name.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from clport.base import encoding, limits
from clport.base.caching import cached_property
from clport.base.source import NEWLINE, File, IncludeError, LimitError, SourceError, Sources
from clport.syntax.bounds import Bounds, OutsideError
from clport.syntax.conditions import Assumptions, Condition, ConditionParser, number
from clport.syntax.definitions import Definitions
from clport.syntax.disk import BoundedDisk
from clport.syntax.lines import ALTERNATIVES, CODE, OPENERS, Line, split_lines
from clport.syntax.macros import SPECIAL_MACROS, Expander, Macro, Precedent
from clport.syntax.outline import Outliner
from clport.syntax.repeats import Repeat, Repeats, read_repeat
from clport.syntax.tokens import NAME, NUMBER, STRING, Invocation, Token, new_token
from clport.syntax.tree import FunctionDefinition

_MACRO_NAME = re.compile(r"[ \t]+([A-Za-z_]\w*)(?=[ \t(]|\Z)")
_START = attrgetter("start")
ALWAYS_DEFINED = ("__OPENCL_VERSION__", "__OPENCL_C_VERSION__")
_IGNORED_DIRECTIVES = frozenset({"", "endif", "line", "warning", "ident"})

Constraints = tuple[tuple[Condition, bool], ...]
"""Conditions on open macros, each with the outcome that leads to some line."""


@dataclass(frozen=True)
class Branch:
    """One way through a conditional group. `line` is the `#endif` for the way that takes no branch."""

    line: Line
    constraints: Constraints
    end: int
    has_code: bool


@dataclass(eq=False)
class Configuration:
    assumed: Assumptions
    tokens: list[Token] = field(default_factory=list)
    code: list[Line] = field(default_factory=list)
    pragmas: list[Line] = field(default_factory=list)
    errors: list[tuple[Line, Constraints]] = field(default_factory=list)
    taken: list[Branch] = field(default_factory=list)
    skipped: list[Branch] = field(default_factory=list)
    """Only branches that other assumptions might take are listed, here and in `taken`."""
    definitions: dict[Macro, Constraints] = field(default_factory=dict)
    uses: dict[tuple[Macro, Constraints], None] = field(default_factory=dict)
    """Each macro that was expanded, with what led to its use."""
    outside_names: set[str] = field(default_factory=set)
    """Names that a condition tested and the source itself had not defined or undefined."""
    inclusions: set[File] = field(default_factory=set)
    """The included files that had any effect."""
    invocations: list[Invocation] = field(default_factory=list)
    guesses: dict[str, list[int]] = field(default_factory=dict)
    """Open macros that were pasted to form a macro's name, with the values that would form one."""
    choices: dict[Line, Line] = field(default_factory=dict)
    """For each `#if` that was reached, the directive whose branch was taken."""

    def has_code_at(self, offset: int) -> bool:
        index = bisect_right(self._code_in_order, offset, key=_START)
        return index > 0 and offset < self._code_in_order[index - 1].end

    @cached_property
    def _code_in_order(self) -> list[Line]:
        return sorted(self.code, key=_START)


class Program:
    """A source, its includes and its build options: what all configurations share."""

    def __init__(
        self,
        name: str,
        text: str,
        defines: Mapping[str, str],
        include_dirs: Sequence[Path] = (),
        is_open: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.sources = Sources(name, text)
        self.is_open = is_open
        self.include_dirs = include_dirs
        disk = BoundedDisk(Bounds(Path(name).parent, include_dirs))
        self.has_file: Callable[[Path], bool] = disk.has
        self.read: Callable[[Path], str] = disk.read
        self.includes: dict[tuple[int, Path], File] = {}
        self.macros: dict[int, Macro] = {}
        self.precedents: dict[Token, list[Precedent]] = {}
        """By the macro's name in the code. Configurations share the tokens of what they expand alike."""
        self.outline = Outliner()
        self.trees: dict[Hashable, FunctionDefinition] = {}
        """By the versions that were merged, and all else that parsing them depends on."""
        self.invocations: list[Invocation] = []
        self._lines: dict[File, list[Line]] = {}
        self.definitions = Definitions(self.sources, self.lines, self.macro)
        values = {**dict.fromkeys(SPECIAL_MACROS, ""), **defines}
        heads = (f"#define {key} {NEWLINE.sub(' ', value)}\n" for key, value in values.items())
        self.command_line = self.sources.add("<command line>", "".join(heads))

    def close(self) -> None:
        """Frees its tokens now. Their cycles would leave them all to the slow garbage collector."""
        for use in self.invocations:
            use.tokens = []
        vars(self).clear()

    def lines(self, file: File) -> list[Line]:
        if file not in self._lines:
            self._lines[file] = split_lines(file)
        return self._lines[file]

    def lines_between(self, start: int, end: int) -> list[Line]:
        """The lines that start in a range of one file."""
        lines = self.lines(self.sources.file_at(start))
        return lines[bisect_left(lines, start, key=_START) : bisect_left(lines, end, key=_START)]

    def directive_at(self, offset: int) -> Line | None:
        lines = self.lines(self.sources.file_at(offset))
        line = lines[bisect_left(lines, offset + 1, key=_START) - 1]
        return None if line.name == CODE else line

    def preprocess(self, assumed: Assumptions) -> Configuration:
        if len(self.sources.main.text) > limits.FILE_BYTES:
            raise LimitError(f"the source is larger than {limits.FILE_BYTES >> 20} MiB", 0)
        try:
            return _Run(self, assumed).finish()
        finally:
            for macro in self.macros.values():
                macro.disabled = False

    def macro(self, line: Line) -> Macro:
        if line.start not in self.macros:
            self.macros[line.start] = Macro(named_macro(line), line)
        return self.macros[line.start]

    def find_include(self, name: str, quoted: bool, line: Line) -> Path | None:
        folders = [Path(line.file.name).parent] * quoted + list(self.include_dirs)
        candidates = (folder / name.replace("\\", "/") for folder in folders)
        try:
            return next(filter(self.has_file, candidates), None)
        except (OSError, ValueError):
            return None

    def include(self, path: Path, line: Line) -> File:
        if (line.start, path) not in self.includes:
            if len(self.includes) >= limits.INCLUSIONS:
                raise LimitError(f"more than {limits.INCLUSIONS} files are included", line.start)
            try:
                text = self.read(path)
            except encoding.UnreadableError as error:
                advice = f"; {error.advice}" if isinstance(error, OutsideError) else ""
                raise IncludeError(f"cannot read `{path}`: {error}{advice}", line.start) from error
            if self.sources.files[-1].end - self.command_line.end + len(text) > limits.INCLUDED_BYTES:
                raise LimitError(f"more than {limits.INCLUDED_BYTES >> 20} MiB are included", line.start)
            self.includes[line.start, path] = self.sources.add(str(path), text, (line.start, line.end))
        return self.includes[line.start, path]


def included_name(tokens: list[Token]) -> tuple[str, bool] | None:
    """Returns the name that the tokens of an `#include` spell, and whether it is in quotes."""
    found = re.match(r'"([^"]+)"|<([^>]+)>', "".join(token.text for token in tokens))
    return (found[1] or found[2], bool(found[1])) if found else None


def named_macro(line: Line) -> str:
    """Returns the macro that a directive such as `#define` or `#ifdef` is about."""
    if found := _MACRO_NAME.match(line.text):
        return found[1]
    if not line.tokens or line.tokens[0].kind != NAME:
        raise SourceError(f"`#{line.name}` needs a macro name", line.start)
    return line.tokens[0].text


class _Run:
    def __init__(self, program: Program, assumed: Assumptions) -> None:
        self._program = program
        self._result = Configuration(assumed)
        megabytes = 1 + len(program.sources.main.text) // (1 << 20)
        self._expander = Expander(limits.EXPANDED_TOKENS * megabytes, self._special, self._guess)
        self._macros = self._expander.macros
        self._settled: set[str] = set()
        self._constraints: Constraints = ()
        self._once: set[Path] = set()
        self._including: list[Path] = []
        self._counter = 0
        self._repeats = Repeats(self._result.tokens)
        self._runs = self._all_runs()
        self._run: list[Token] = []
        self._position = 0
        self._macro_names: Iterator[int] = iter(())
        """Their positions in the run."""

    def finish(self) -> Configuration:
        out = self._result.tokens
        while self._position < len(self._run) or self._next_run():
            run, start = self._run, self._position
            position = next(self._macro_names, len(run))
            if position < start:  # a call took it as an argument
                continue
            out += run[start:position]
            self._position = position
            if position < len(run):
                self._position += 1
                out += self._use(run[position])
            if len(out) > limits.CONFIGURATION_TOKENS:
                message = f"the source has more than {limits.CONFIGURATION_TOKENS:,} tokens"
                raise LimitError(message, out[-1].site)
        self._repeats.close()
        del self._expander  # it refers back to this run, and so would keep the tokens alive
        return self._result

    def _use(self, name: Token) -> list[Token]:
        precedents = self._program.precedents.setdefault(name, [])
        for known in precedents:
            if self._expander.follow(known):
                self._position += known.length
                self._result.invocations.append(known.use)
                return known.use.tokens
        if repeat := self._repeat(name):
            self._position += repeat.length - 1
            self._result.invocations += repeat.head, repeat.tail
            return self._repeats.start(repeat)
        use, run, start = Invocation(name), self._run, self._position - 1
        expanded = self._expander.expand_use(use, name, self)
        if not use.macros:
            return [name]
        self._result.invocations.append(use)
        self._program.invocations.append(use)
        use.adopt(expanded)
        # A directive among the arguments may go another way in another configuration.
        if run is self._run and (precedent := self._expander.precedent(use, run[start : self._position])):
            precedents.append(precedent)
        return use.tokens

    def _repeat(self, name: Token) -> Repeat | None:
        if not self._repeats.may_start or not self.opens_call():
            return None
        repeat = read_repeat(
            self._written_from(name), self._expander, self._is_unknown, self._program.definitions
        )
        return repeat if repeat and self._position + repeat.length <= len(self._run) else None

    def _written_from(self, name: Token) -> Iterator[Token]:
        """The rest of the file's code, in all branches."""
        run = self._run
        yield from map(run.__getitem__, range(self._position - 1, len(run)))
        for line in self._program.lines_between(name.start, self._program.sources.file_at(name.start).end):
            if line.name == CODE and line.tokens is not run:
                yield from line.tokens

    def _is_unknown(self, name: str) -> bool:
        """Whether it is a macro that only the host can define."""
        is_unset = name.isupper() and name not in self._settled and name not in self._macros
        return is_unset and self._program.is_open(name)

    def opens_call(self) -> bool:
        # A directive between a name and its `(` ends the search, as in clang.
        return self._position < len(self._run) and self._run[self._position].text == "("

    def take(self) -> Token | None:
        use = self._expander.invocation
        assert use
        if self._position == len(self._run):
            file_at = self._program.sources.file_at
            if not self._next_run() or file_at(self._run[0].start) is not file_at(use.start):
                return None
        token = self._run[self._position]
        self._position += 1
        use.end = token.start + token.form.length
        return token

    def _next_run(self) -> bool:
        self._record_uses()
        self._run, self._position, macros = next(self._runs, []), 0, self._macros
        self._macro_names = iter([index for index, token in enumerate(self._run) if token.text in macros])
        return bool(self._run)

    def _record_uses(self) -> None:
        if used := self._expander.used:
            self._result.uses.update(dict.fromkeys([(macro, self._constraints) for macro in used]))
            used.clear()

    def _all_runs(self) -> Iterator[list[Token]]:
        yield from self._read(self._program.command_line)
        self._settled.clear()
        yield from self._read(self._program.sources.main)

    def _read(self, file: File) -> Iterator[list[Token]]:
        """Obeys the file's directives and yields its live code. The consumer expands it in between."""
        lines = self._program.lines(file)
        outer: list[Constraints] = []
        index = 0
        while index < len(lines):
            line = lines[index]
            if line.name == CODE:
                if line.tokens:
                    self._result.code.append(line)
                    yield line.tokens
            elif line.name == "define":
                macro = self._program.macro(line)
                self._macros[macro.name] = macro
                self._settled.add(macro.name)
                self._result.definitions[macro] = self._constraints
            elif line.name in OPENERS:
                outer.append(self._constraints)
                index = self._choose_branch(lines, index)
                self._result.choices[line] = lines[index]
                if lines[index].name == "endif":
                    self._constraints = outer.pop()
            elif line.name in ALTERNATIVES or line.name == "endif":
                while lines[index].name != "endif":
                    index = lines[index].next_branch
                self._constraints = outer.pop()
            else:
                yield from self._obey(line)
            index += 1

    def _obey(self, line: Line) -> Iterator[list[Token]]:
        if line.name == "undef":
            self._macros.pop(name := named_macro(line), None)
            self._settled.add(name)
        elif line.name == "include":
            yield from self._include(line)
        elif line.name == "pragma":
            self._result.pragmas.append(line)
            words = [token.text for token in line.tokens]
            if words == ["once"]:
                self._once.add(Path(line.file.name).resolve())
            elif words[:1] in (["push_macro"], ["pop_macro"]):
                raise SourceError(f"`#pragma {words[0]}` is not supported", line.start)
            else:
                yield [line.as_token]
        elif line.name == "error":
            self._result.errors.append((line, self._constraints))
        elif line.name not in _IGNORED_DIRECTIVES and not line.name.isdigit():
            raise SourceError(f"`#{line.name}` is not a directive", line.start)

    def _include(self, line: Line) -> Iterator[list[Token]]:
        tokens = line.tokens
        if tokens and tokens[0].kind == NAME:
            tokens = self._expander.expand_directive(tokens)
        if not (found := included_name(tokens)):
            raise IncludeError("this `#include` does not name a file", line.start)
        name, is_quoted = found
        path = self._program.find_include(name, is_quoted, line)
        if path is None:
            if not self._constraints:
                raise IncludeError(f"cannot find the included file `{name}`", line.start)
            # Shared headers include the host's own under a condition that no kernel build meets.
            self._result.errors.append((line, self._constraints))
            return
        real = path.resolve()
        if real in self._once:
            self._program.include(path, line)
            return
        if len(self._including) >= limits.INCLUDE_DEPTH:
            cause = "includes itself with no guard" if real in self._including else "is nested too deeply"
            raise IncludeError(f"`{name}` {cause}", line.start)
        file = self._program.include(path, line)
        lines_before = len(self._result.code), len(self._result.definitions), len(self._result.pragmas)
        settled_before = len(self._settled), len(self._macros)
        self._including.append(real)
        yield from self._read(file)
        self._including.pop()
        lines_after = len(self._result.code), len(self._result.definitions), len(self._result.pragmas)
        if lines_after != lines_before or settled_before != (len(self._settled), len(self._macros)):
            self._result.inclusions.add(file)

    def _choose_branch(self, lines: list[Line], index: int) -> int:
        """Returns the index of the directive whose branch is taken, and enters it."""
        chosen: tuple[int, Constraints] | None = None
        reached, group_has_code = self._constraints, False
        while True:
            line = lines[index]
            last = line.name in ("else", "endif")
            try:
                condition = number(1) if last else self._condition(lines, index)
            except SourceError as error:
                if chosen is None or isinstance(error, LimitError):
                    raise
                break  # a compiler never reads the conditions after the branch that it takes
            is_open = bool(condition.names())
            holds = bool(condition.value(self._result.assumed))
            constraints = (*reached, (condition, True)) if is_open else reached
            if len(constraints) > limits.OPEN_CONDITIONS:
                raise LimitError(f"more than {limits.OPEN_CONDITIONS} conditions lead here", line.start)
            takes = holds and chosen is None
            if takes:
                chosen = index, constraints
            if (is_open or holds) and len(constraints) > len(self._constraints):
                inside = lines[index + 1 : line.next_branch]
                has_code = group_has_code if line.name == "endif" else _has_code(inside)
                group_has_code |= has_code
                branch = Branch(line, constraints, lines[line.next_branch or index].start, has_code)
                (self._result.taken if takes else self._result.skipped).append(branch)
            if holds and not is_open:
                break
            reached = (*reached, (condition, False)) if is_open else reached
            index = line.next_branch
        self._record_uses()
        assert chosen
        index, self._constraints = chosen
        return index

    def _condition(self, lines: list[Line], index: int) -> Condition:
        line = lines[index]
        if line.name.endswith("def"):
            name = named_macro(line)
            if line.name == "ifndef" and name not in self._macros and completes_guard(name, lines[index + 1]):
                return number(1)
            leaf = self._lookup("defined", name)
            return Condition("!", (leaf,)) if line.name.endswith("ndef") else leaf
        tokens = self._expander.expand_directive(line.tokens)
        return ConditionParser(tokens, line.start, self._lookup).parse()

    def _lookup(self, operator: str, name: str) -> Condition:
        if name not in self._settled:
            self._result.outside_names.add(name)
        if name in self._macros:
            self._expander.used[self._macros[name]] = None
            return number(operator == "defined")
        if operator == "defined" and name in ALWAYS_DEFINED:
            return number(1)
        if name == "true":
            return number(operator == "value")
        if name not in self._settled and name != "false" and self._program.is_open(name):
            return Condition(operator, name=name)
        return number(0)

    def _guess(self, stem: str, name: str) -> str:
        """The number that an open macro stands for, where pasting it must give a macro of the source."""
        numbers = self._program.definitions.numbers_after(stem) if self._is_unknown(name) else []
        if not numbers or not self._expander.invocation:
            return name
        self._result.guesses[name] = numbers
        self._expander.invocation.is_guessed = True
        assumed = self._result.assumed.get(name)
        return str(assumed if assumed in numbers else numbers[0])

    def _special(self, name: Token, site: int) -> Token:
        file = self._program.sources.file_at(site)
        if name.text == "__FILE__":
            text = Path(file.name).name.replace("\n", "\\n")
            return new_token(STRING, f'"{text}"', name.start, name.end, name.spaced)
        value = file.line_index(site) + 1 if name.text == "__LINE__" else self._counter
        self._counter += name.text == "__COUNTER__"
        return new_token(NUMBER, str(value), name.start, name.end, name.spaced)


def completes_guard(name: str, line: Line) -> bool:
    """Whether `line` completes an include guard, which no host sets."""
    return line.name == "define" and [token.text for token in line.tokens] == [name]


def _has_code(lines: list[Line]) -> bool:
    """A branch that opens with `#error` is never built, whatever else it holds."""
    matters = (line for line in lines if line.name == "error" or line.name in OPENERS or _matters(line))
    first = next(matters, None)
    return first is not None and first.name != "error" and any(map(_matters, lines))


def _matters(line: Line) -> bool:
    if line.name == "pragma":
        return "OPENCL" not in line.text
    return line.name in ("define", "undef", "include") or (line.name == CODE and bool(line.tokens))
