"""Moves `__local` and `__constant` variables to the top of their kernel, where OpenCL C wants them."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import add

from clport.base.diagnostics import Code, quoted
from clport.base.source import NEWLINE
from clport.catalog import marks
from clport.compiler.analysis import nested
from clport.compiler.analysis.hosts.host_uses import host_uses
from clport.compiler.analysis.nested import Nested
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edit, Edits, Mark, TextEdit, after, before
from clport.compiler.lower.checks.check_sites import CheckSites
from clport.compiler.lower.checks.mention_check import MentionCheck
from clport.compiler.lower.first_line import opening
from clport.compiler.lower.launch.entry import REST_OF_LINE
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Scalar
from clport.compiler.variability.expansions import indentation, spell
from clport.syntax import tree
from clport.syntax.branches import Enclosure
from clport.syntax.outline import Item
from clport.syntax.tokens import NAME, Token

TRIGGER = Trigger(lambda _: nested.Hint(), lambda unit, _: any(nested.find(unit)))

_Place = tuple[int, int]


class _StuckError(Exception):
    """Says why a declaration cannot be moved."""


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function, group in groupby(nested.find(context.unit), lambda each: each.function):
        found = list(group)
        if nested.may_be_kernel(function):
            edits.extend(_Hoister(context, found).edits)
            if context.options.vendor == "intel":  # its compiler refuses the original
                edits.needs.lacking.add("nested variables")
            continue
        is_always_built = len(function.variants) == len(context.unit.configurations)
        for each in found:
            message = f"only a kernel may declare `{each.variables[0].name}`, and `{function.name}` is none"
            advice = "declare it in the kernel, and pass a pointer to it"
            say = context.report.error if is_always_built else context.report.warning
            say(Code.NESTED_VARIABLE, each.declaration.first.shown_at, message, advice)
    edits.text = list(dict.fromkeys(edits.text))  # kernels whose heads differ by `#if` share a body
    return edits


class _Hoister:
    """Collects the edits that hoist one kernel's declarations."""

    def __init__(self, context: PassContext, found: list[Nested]) -> None:
        self.edits = Edits()
        self._context, self._sources = context, context.unit.sources
        self._symbols, self._items = found[0].symbols, found[0].function.items
        self._top = after(opening(self._items[0]))
        self._renamed: dict[_Place, str] = {}
        self._function, self._sites = found[0].function, CheckSites(context.unit)
        self._rename(list(dict.fromkeys(variable for each in found for variable in each.variables)))
        self.edits.text += self._sites.edits()
        moved: dict[str, None] = {}  # a declaration whose macros differ among builds is found for each
        for each in found:
            name, at = each.variables[0].name, each.declaration.first.shown_at
            try:
                moved["\n".join(self._moved(each))] = None
                self._remove(each.declaration)
            except _StuckError as why:
                message = f"`{name}` must be declared at the top of its kernel, and {why}"
                context.report.error(Code.NESTED_VARIABLE, at, message, "move it by hand")
            else:
                message = f"`{name}` is moved to the top of its kernel, as OpenCL C requires"
                advice = "move it in the original too, so that `auto` can give that to Intel's compiler"
                context.report.note(Code.NESTED_VARIABLE, at, message, advice)
        at, file = self._top.offset, self._sources.file_at(self._top.offset)
        rest = REST_OF_LINE.match(file.text, at - file.base)
        at = file.base + rest.end() if rest else at
        text = "\n".join(["", "#if !CLPORT_NATIVE", *moved, "#endif"]) + ("" if rest else "\n")
        self.edits.text.append(TextEdit(at, at, (text,)))

    def _rename(self, variables: list[Variable]) -> None:
        """A name that is also used outside its scope changes all through it. Inner scopes win."""
        found: dict[_Place, Mark] = {}
        for index, variable in enumerate(variables):
            inside = {token.place: token for item in self._items for token in _in_scope(item, variable)}
            uses = (
                token for item in self._items for token in _named(item, variable.name, 0, len(item.tokens))
            )
            is_hidden = any(each.name == variable.name for each in variables[:index])
            if is_hidden or any(token.place not in inside for token in uses):
                number = 1 + sum(each.name == variable.name for each in variables[:index])
                self.edits.needs.polyfills.add(f"inner:{number}")
                self._check_host_macros(variable)
                text = f"{marks.INNER.macro}{number}({variable.name})"
                found.update((place, Mark(token, replacement=text)) for place, token in inside.items())
        self._renamed = {place: mark.replacement or "" for place, mark in found.items()}
        self.edits.marks += ((mark,) for mark in found.values())

    def _check_host_macros(self, variable: Variable) -> None:
        scope = nested.holder(self._symbols, self._symbols.parent[variable.declarators[0]])
        macros = {each.first.text for each in self._symbols.host_names.intersection(tree.walk(scope))}
        calls = (each for each in tree.walk(scope) if isinstance(each, tree.Call))
        macros.update(
            each.first.text for each in calls if self._symbols.types.file.callees.of(each).may_assign
        )
        if macros:
            unit, check = self._context.unit, MentionCheck(names={variable.name})
            for use in host_uses(self._function, macros):
                check.spellings[self._sites.unless_own(use.token.text)].add(use.spelling)
            need = f"a_port_with_the_macro_that_names_{variable.name}"
            self._sites.add(self._sites.after(self._function, macros), check.spelled(unit, need))
            self.edits.needs.polyfills.add("lengths")
            message = f"`{variable.name}` is renamed, so a build stops if {quoted(macros)} names it"
            at = variable.declarators[0].first.shown_at
            self._context.report.warning(Code.HOST_MACROS, at, message, "give the host's -D options")

    def _moved(self, found: Nested) -> list[str]:
        """The declaration's new lines, under the conditions that it had."""
        node, start = found.declaration, found.declaration.first.site
        if not isinstance(nested.holder(self._symbols, node), tree.Block):
            raise _StuckError("it is part of another statement")
        if not all(map(nested.is_shared, found.variables)):
            raise _StuckError("its declaration has a pointer too")
        if self._top.is_inside_macro or self._sources.file_at(start) is not self._sources.file_at(
            self._top.offset
        ):
            raise _StuckError("that top is in a macro or in another file")
        outer = self._context.branches.around(self._top.offset)
        groups = [each for each in self._context.branches.around(start) if each not in outer]
        tests = [line for each in groups for line in self._directives_to(each)]
        text = self._spelled(node)
        self._check_macros(" ".join([*tests, text]), start)
        following = self._items[0].tokens[self._items[0].body + 1]
        return [*tests, indentation(self._sources, following.site) + text, *["#endif"] * len(groups)]

    def _directives_to(self, group: Enclosure) -> Iterator[str]:
        lines, line = self._context.unit.program.lines(group.opener.file), group.opener
        while line.start <= group.branch.start:
            yield f"#{line.name} {spell(line.tokens, self._sources)}".rstrip()
            line = lines[line.next_branch]

    def _spelled(self, node: tree.Node) -> str:
        """As it reads at the top: with new names, and with the values of the constants that it names."""
        tokens = self._tokens(node)
        if self._context.branches.between(node.first.site, after(node).offset):
            raise _StuckError("an `#if` divides a declaration")
        own = {each.name.place for each in getattr(node, "declarators", ()) if each.name}
        changes = {
            token: text
            for previous, token in zip([tokens[-1], *tokens], tokens, strict=False)
            if token.kind == NAME and previous.text not in (".", "->")
            if (text := self._renamed.get(token.place) if token.place in own else self._value(token))
        }
        cuts = [before(node), *(cut for each in changes for cut in (before(each), after(each))), after(node)]
        is_written = not any(cut.is_inside_macro for cut in cuts)
        uses = filter(None, (token.invocation for token in (changes if is_written else tokens)))
        self.edits.conflicts += filter(None, map(self._context.expansions.conflict_in, uses))
        if not is_written:
            runs = ((is_changed, list(run)) for is_changed, run in groupby(tokens, changes.__contains__))
            return " ".join(
                " ".join(map(changes.__getitem__, run)) if is_changed else spell(run, self._sources)
                for is_changed, run in runs
            )
        kept = (self._sources.text(a.offset, b.offset) for a, b in zip(cuts[::2], cuts[1::2], strict=True))
        return NEWLINE.sub("\n", "".join(map(add, kept, [*changes.values(), ""])))

    def _value(self, token: Token) -> str:
        """Empty for a name that means the same at the top."""
        if token.text not in self._inner_names():
            return ""
        names = (node for node in self._symbols.position if isinstance(node, tree.Name))
        name = next((each for each in names if each.first.place == token.place), None)
        variable = self._symbols.variables.get(name) if name else None
        if name and not variable and token.text in self._context.unit.global_names - self._inner_types():
            return ""
        values = [each.initializer for each in variable.declarators if each.initializer] if variable else []
        if not variable or not values or not _is_constant(variable):
            raise _StuckError(f"`{token.text}` is not known there")
        texts = set(map(self._spelled, values))
        if len(texts) > 1:
            sites = sorted(each.first.site for each in values)
            self.edits.conflicts.append(Conflict(f"`{token.text}` differs among builds", sites[0], sites[-1]))
        return f"(({variable.type})({texts.pop()}))"

    def _inner_names(self) -> set[str]:
        return {each.name for each in self._symbols.declared} | self._inner_types()

    def _inner_types(self) -> set[str]:
        """The kernel's own typedefs, tags and enumerators."""
        names: set[str] = set()
        for node in self._symbols.statements:
            if isinstance(node, tree.Declaration):
                words, enumerators = node.specifiers.words, node.specifiers.enumerators
                declarators = [*enumerators, *(node.declarators if "typedef" in words else ())]
                names.update(each.name.text for each in declarators if each.name)
                names.update(words[-1:] if node.specifiers.members or enumerators else ())
        return names - {"struct", "union", "enum"}

    def _tokens(self, node: tree.Node) -> list[Token]:
        for tokens in (item.tokens for item in self._items):
            if node.first in tokens and node.last in tokens:
                return tokens[tokens.index(node.first) : tokens.index(node.last) + 1]
        self.edits.conflicts.append(Conflict.at("this declaration differs among builds", node.first.site))
        raise _StuckError("it differs among builds")

    def _check_macros(self, text: str, start: int) -> None:
        """Each macro that `text` reaches must mean at the top what it means at `start`."""
        program = self._context.unit.program
        lines = program.lines_between(self._top.offset, start)
        if any(line.name == "include" for line in lines):
            raise _StuckError("a file is included in between")
        changed = {line.tokens[0].text for line in lines if line.name in ("define", "undef") and line.tokens}
        words, known = set(re.findall(r"\w+", text)), 0
        while changed and len(words) > known:
            known = len(words)
            bodies = [macro.line.text for macro in program.macros.values() if macro.name in words]
            words.update(re.findall(r"\w+", " ".join(bodies)))
        if words & changed:
            raise _StuckError(f"the macro `{min(words & changed)}` changes in between")

    def _remove(self, node: tree.Declaration) -> None:
        first, last = before(node), after(node)
        if first.is_inside_macro or last.is_inside_macro:
            self.edits.tokens.append(Edit(first, last, ()))
            return
        start, end, file = first.offset, last.offset, self._sources.file_at(first.offset)
        is_first = not self._sources.text(file.line_start(start), start).strip()
        rest = REST_OF_LINE.match(file.text, end - file.base)
        start, end = file.line_start(start) if is_first else start, file.base + rest.end() if rest else end
        self.edits.text.append(TextEdit(start, start, ("\n" * (not is_first) + "#if CLPORT_NATIVE\n",)))
        self.edits.text.append(TextEdit(end, end, ("\n#endif" + "\n" * (not rest),)))


def _is_constant(variable: Variable) -> bool:
    nodes = (node for each in variable.declarators for node in tree.walk(each))
    is_scalar = isinstance(variable.type, Scalar)
    is_fixed = not variable.writes and not variable.escapes
    return is_scalar and is_fixed and not any(isinstance(node, tree.Call) for node in nodes)


def _in_scope(item: Item, variable: Variable) -> Iterator[Token]:
    """Its name, from its declaration to the end of the block."""
    places = {each.name.place for each in variable.declarators if each.name}
    for start in (index for index in item.positions([variable.name]) if item.tokens[index].place in places):
        depth, end = 0, start
        while depth >= 0:
            end += 1
            depth += (item.texts[end] == "{") - (item.texts[end] == "}")
        yield from _named(item, variable.name, start, end)


def _named(item: Item, name: str, start: int, end: int) -> Iterator[Token]:
    found = (index for index in item.positions([name]) if start <= index < end)
    return (item.tokens[index] for index in found if item.texts[index - 1] not in (".", "->"))
