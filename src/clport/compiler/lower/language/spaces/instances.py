"""Turns instances into edits. One of a template's keeps its text, with marks; the others are clones."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from clport.base.source import NEWLINE, File
from clport.compiler.analysis.spaces.instances import Inference, Instance, Key, key_as_written
from clport.compiler.analysis.spaces.templates import Template
from clport.compiler.edits import Conflict, Edit, Edits, Mark, TextEdit, Tier, after, before
from clport.compiler.lower.language.spaces.changes import Change, Changes, StuckError
from clport.compiler.lower.language.spaces.excerpts import Excerpts
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.division import enclosing_condition
from clport.compiler.variability.expansions import Expansions
from clport.syntax import tree
from clport.syntax.branches import Branches
from clport.syntax.conditions import Condition
from clport.syntax.outline import Item
from clport.syntax.tokens import Token

_REST_OF_LINE = re.compile(r"[ \t;]*(//[^\r\n]*(?<![\\ \t]))?[ \t]*(?=[\r\n]|\Z)")
_DIFFERS = "this pointer's address space differs among builds"


def edits_for(unit: Unit, inference: Inference, expansions: Expansions) -> Edits:
    """Raises `StuckError`."""
    return _Editor(unit, inference, expansions).edits


class _Editor:
    def __init__(self, unit: Unit, inference: Inference, expansions: Expansions) -> None:
        self.edits = Edits()
        self._unit, self._inference = unit, inference
        self._excerpts = Excerpts(unit, expansions)
        self._marked_macros: set[int] = set()
        """The uses of the macros whose bodies may get a mark, which a clone must not inherit."""
        self._added: defaultdict[tuple[bool, tuple[int, int]], list[File]] = defaultdict(list)
        self._ends: dict[tuple[bool, tuple[int, int]], Token] = {}
        versions: defaultdict[tuple[str, Key | None], list[Instance]] = defaultdict(list)
        for each in inference.instances:
            versions[
                each.template.name, each.key if self._is_clone(each.template, each.key) else None
            ].append(each)
        for (_, key), instances in sorted(versions.items(), key=lambda each: each[0][1] or ()):
            self._in_place(instances) if key is None else self._clone(instances)
        for (is_after, place), texts in self._added.items():
            self._add(self._ends[is_after, place], texts, is_after=is_after)
        self.edits.conflicts += self._excerpts.conflicts

    def _is_clone(self, template: Template, key: Key) -> bool:
        keys = [each for each in self._inference.keys[template.name] if len(each) == len(key)]
        written = key_as_written(template)
        return key != (written if written in keys else keys[0])

    def _changes(self, instance: Instance, *, is_plain: bool) -> Changes:
        return Changes(self._unit, instance, self._is_clone, is_plain=is_plain)

    def _merged(self, instances: list[Instance], *, is_plain: bool) -> list[Change]:
        """Returns the changes of all builds. Those that have a token must agree on it."""
        found = {each: {c.key: c for c in self._kept(each, is_plain=is_plain)} for each in instances}
        merged = {key: change for each in found.values() for key, change in each.items()}
        builds = [(each.template.items, own) for each, own in found.items()]
        if not is_plain and merged:
            builds += ((items, {}) for items in self._inference.unread(instances[0].template))
        for items, own in builds:
            if missing := [change for key, change in merged.items() if key not in own]:
                tokens = {
                    (each.place, at) for item in items for each in item.tokens for at in (-1, each.start)
                }
                if any(change.key[:2] in tokens for change in missing):
                    conflict = self._conflict(instances[0].template, missing[0].token)
                    having = {each.template for each, changes in found.items() if missing[0].key in changes}
                    self.edits.conflicts.append(conflict._replace(condition=self._cause(having, items)))
        return list(merged.values())

    def _cause(self, having: set[Template], others: list[Item]) -> Condition | None:
        """Returns the condition for an item that the templates with a change have, and `others` lack."""
        builds = self._inference.builds_of(having)
        places = {item.tokens[0].site for each in having for item in each.items}
        extra = places - {item.tokens[0].site for item in others}
        return enclosing_condition(self._unit, builds, extra)

    def _conflict(self, template: Template, token: Token) -> Conflict:
        item = max(
            template.items, key=lambda each: each.tokens[0].place <= token.place <= each.tokens[-1].place
        )
        return Conflict(_DIFFERS, item.tokens[0].site, after(item.tokens[-1]).offset)

    def _kept(self, instance: Instance, *, is_plain: bool) -> Iterator[Change]:
        """Yields an instance's changes, where the declarations that leave it are taken out."""
        changes = self._changes(instance, is_plain=is_plain)
        hoisted = changes.hoisted()
        for change in changes:
            if not any(each.first.place <= change.token.place <= each.last.place for each in hoisted):
                yield change
                if change.partner:
                    yield Change(change.partner, after=")", partner=change.partner)
        for node in hoisted:
            tokens, whole = _tokens_of(instance.template, node), (node.first, node.last)
            if before(node).is_inside_macro or after(node).is_inside_macro:
                yield from (Change(each, text="", fork=whole) for each in tokens[:-1])
            else:
                yield Change(node.first, text=";", last=node.last, fork=whole)

    def _in_place(self, instances: list[Instance]) -> None:
        for change in self._merged(instances, is_plain=False):
            token, use = change.token, change.token.invocation
            if change.fork:
                self._replace(change)
            elif change.is_outside:
                self.edits.tokens.append(Edit(before(token), None, (change.before,), changes_tokens=False))
            elif change.before or not change.partner:
                self._mark(change)
            if use and not change.is_outside and not use.start <= token.start < use.end:
                self._marked_macros.add(use.start)
        hoisted = {node.first.place: (each, node) for each in instances for node in self._hoisted(each)}
        for instance, node in hoisted.values():
            self._hoist(instance, node)

    def _mark(self, change: Change) -> None:
        if change.partner:
            tier = Tier.CONDITION if "NUMBER" in change.before else Tier.FLOW
            self.edits.marks.append(
                (Mark(change.token, change.before, tier=tier), Mark(change.partner, after=")", tier=tier))
            )
        else:
            self.edits.marks.append((Mark(change.token, change.before, change.after, change.text),))

    def _replace(self, change: Change) -> None:
        assert change.fork
        start, end = before(change.token), after(change.last or change.token)
        if change.text is None:
            self.edits.tokens.append(Edit(end, None, (change.after,)))
        else:
            self.edits.tokens.append(Edit(start, end, (change.text,)))
        self.edits.forks.append(change.fork)

    def _hoisted(self, instance: Instance) -> list[tree.Declaration]:
        return self._changes(instance, is_plain=True).hoisted()

    def _hoist(self, instance: Instance, node: tree.Declaration) -> None:
        template = instance.template
        item = max(template.items, key=lambda each: each.body)
        start, words = item.tokens[0].site, {each.text for each in _tokens_of(template, node)}
        inner = {name.text for each in template.declared if not each.is_moved for name in each.own_names}
        lines = self._unit.program.lines_between(start, node.first.site)
        inner.update(
            line.tokens[0].text for line in lines if line.name in ("define", "undef") and line.tokens
        )
        words.update(re.findall(r"\w+", self._unit.sources.text(node.first.site, after(node).offset)))
        own = (name.text for each in template.declared if each.declaration is node for name in each.own_names)
        if stuck := (words & inner).difference(own):
            raise StuckError(
                f"this declaration must leave its function, whose `{min(stuck)}` it names", node.first
            )
        changes = list(self._changes(instance, is_plain=True))
        text = self._excerpts.of(node.first, node.last, changes, self._marked_macros)
        branches = Branches(self._unit.program, self._unit.configurations)
        if not branches.go_together(start, node.first.site):
            self.edits.conflicts.append(
                Conflict("only some builds have this variable", start, node.first.site)
            )
        self._note(item.tokens[0], text, is_after=False)

    def _clone(self, instances: list[Instance]) -> None:
        changes = self._merged(instances, is_plain=True)
        items = {item.tokens[0].place: item for each in instances for item in each.template.items}
        for item in items.values():
            self._check_macros(item)
            text = self._excerpts.of(item.tokens[0], item.tokens[-1], changes, self._marked_macros)
            self._note(item.tokens[-1], text, is_after=True)

    def _check_macros(self, item: Item) -> None:
        """A clone follows its original, and so would see what that has redefined."""
        start, defined = item.tokens[0].site, set[str]()
        for line in self._unit.program.lines_between(start, after(item.tokens[-1]).offset):
            if (
                line.name in ("define", "undef")
                and line.tokens
                and (name := line.tokens[0].text) not in defined
            ):
                defined.add(name)
                is_used = re.search(rf"\b{re.escape(name)}\b", self._unit.sources.text(start, line.start))
                if line.name == "undef" and is_used:
                    raise StuckError(
                        f"this function needs a clone, and it changes the macro `{name}`", item.tokens[0]
                    )

    def _note(self, end: Token, text: File, *, is_after: bool) -> None:
        self._ends[is_after, end.place] = end
        self._added[is_after, end.place].append(text)

    def _add(self, end: Token, texts: list[File], *, is_after: bool) -> None:
        """Writes declarations beside an item, where only the compilers that take the port see them."""
        cut, sources = after(end) if is_after else before(end), self._unit.sources
        file = sources.file_at(cut.offset)
        rest = _REST_OF_LINE.match(file.text, cut.offset - file.base)
        line = file.line_start(cut.offset)
        pieces = ("#if !CLPORT_NATIVE\n", *(piece for each in texts for piece in (each, "\n")), "#endif")
        if not cut.is_inside_macro and is_after and rest:
            self.edits.text.append(TextEdit(file.base + rest.end(), file.base + rest.end(), ("\n", *pieces)))
        elif not cut.is_inside_macro and not is_after and not sources.text(line, cut.offset).strip():
            self.edits.text.append(TextEdit(line, line, (*pieces, "\n")))
        else:
            lines = "".join(f"\n{NEWLINE.sub(chr(10), each.text)}" for each in texts)
            self.edits.tokens.insert(0, Edit(cut, None, (lines + "\n",)))
            self.edits.forks.append((end, end))


def _tokens_of(template: Template, node: tree.Node) -> list[Token]:
    tokens = max(template.items, key=lambda each: each.body).tokens
    return [each for each in tokens if node.first.place <= each.place <= node.last.place]
