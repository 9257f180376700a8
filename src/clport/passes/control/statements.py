"""Converts the statements of one function. Each method returns the mask that holds after its statement."""

from __future__ import annotations

from clport.analysis.uniformity import Level
from clport.edits.model import ConfigurationError, Edit, Layout, Piece, after, before, copy
from clport.passes.control.counters import counter_of, values_of
from clport.passes.control.expressions import Lowering, Mask, Pieces, as_argument, narrowed
from clport.passes.control.gotos import Gotos, Repeat
from clport.passes.control.meetings import Meetings, UnsupportedFlowError
from clport.passes.control.plain import PlainStatements, jump_macro
from clport.passes.control.speculation import Speculation
from clport.syntax import tree
from clport.syntax.tree import Node, options


class Statements:
    def __init__(self, meetings: Meetings, gotos: Gotos | None) -> None:
        """With `gotos`, labels become flags too."""
        self.speculation = Speculation(meetings)
        self.returns_early = False
        self.repeats: list[Repeat] = gotos.repeats() if gotos else []
        self._meetings = meetings
        self._body = meetings.body
        self._symbols = meetings.body.symbols
        self._gotos = gotos
        self._plain = PlainStatements(meetings, self._converted_jump)
        self._converted: set[Node] = set(gotos.jumps) if gotos else set()
        """The loops, switches and labels whose jumps are flags."""
        self._entered: set[Node] = {
            outer for label in self._converted for outer in self._body.ancestors(label)
        }
        """Constructs with such a label inside, which all must therefore enter."""
        self._escapes: dict[Node, list[tree.Jump]] = {}
        for jump, target in self._body.targets.items():
            if isinstance(jump, tree.Jump):
                self._note_escape(jump, target)
        self._kept = {item for repeat in self.repeats for item in self._repeated(repeat)}

    def _note_escape(self, jump: tree.Jump, target: Node) -> None:
        around_target = set(self._body.ancestors(target)) if isinstance(target, tree.Label) else set()
        for node in (jump, *self._body.ancestors(jump)):
            if node is target or node in around_target:
                break
            self._escapes.setdefault(node, []).append(jump)

    def _repeated(self, repeat: Repeat) -> list[Node]:
        """The declarations that run again for work-items that are already past them."""
        siblings = self._symbols.parent[repeat.first].children()
        items = siblings[siblings.index(repeat.first) : siblings.index(repeat.last) + 1]
        found: list[Node] = [each for item in items for each in _declarations(item)]
        self.speculation.forbidden.update(
            v for each in found for d in each.children() if (v := self._symbols.variables.get(d))
        )
        return found

    def sequence(self, items: list[Node], mask: Mask, later: bool, is_scope: bool = True) -> Mask:
        """`later` says whether an exchange can follow the last item."""
        meetings = self._meetings
        last_meeting = max((i for i, item in enumerate(items) if self._is_structural(item)), default=-1)
        run: list[Node] = []
        repeating: list[tuple[Repeat, Edit]] = []
        for index, item in enumerate(items):
            if self._gotos and item is self._gotos.first_item:
                self._flush(run, mask)
                mask = self._enter(item, mask, Level.LANE)
            follows = later or index < last_meeting
            # A declaration can go inside a guard only if the guard lasts to the end of its scope.
            declares = bool(_declarations(item)) and not (is_scope and self._is_one_run(items[index:]))
            if (
                self._is_structural(item)
                or declares
                or (run and not self._plain.continues_run(run[-1], item))
            ):
                self._flush(run, mask)
            repeating += [self._open_repeat(repeat) for repeat in self.repeats if repeat.first is item]
            if item in meetings.setting.synced:
                self._sync(item)
            if item in meetings or declares:
                mask = self._statement(item, mask, follows)
            else:
                run.append(item)
                if jumps := self._jumps_to_convert(item, mask, follows):
                    self._plain.emit(run, jumps, mask is not None)
                    run.clear()
                    mask = self._after(item, mask, jumps)
            while repeating and repeating[-1][0].last is item:
                self._flush(run, mask)
                meetings.outcome.edits.append(repeating.pop()[1])
        self._flush(run, mask)
        return mask

    def _is_structural(self, item: Node) -> bool:
        return item in self._meetings or item in self._meetings.setting.synced

    def _is_one_run(self, items: list[Node]) -> bool:
        if any(self._is_structural(item) for item in items) or any(
            item in self._escapes for item in items[:-1]
        ):
            return False
        return all(map(self._plain.continues_run, items, items[1:]))

    def _flush(self, run: list[Node], mask: Mask) -> None:
        if run and mask is not None:
            self._plain.emit(run, [], True)
        run.clear()

    def _open_repeat(self, repeat: Repeat) -> tuple[Repeat, Edit]:
        opening: Pieces = [f"CLPORT_REPEAT({repeat.label})", Layout.LINE]
        closing: Pieces = [Layout.LINE, f"CLPORT_END_REPEAT({repeat.label})"]
        return repeat, self._meetings.surround(repeat.first, repeat.last, opening, closing)

    def _sync(self, item: Node) -> None:
        gap: Piece = Layout.LINE if self._meetings.setting.expansions.starts_line(item.first) else " "
        self._meetings.outcome.edits.append(
            Edit(before(item), None, ("CLPORT_SYNC", gap), changes_tokens=False)
        )

    def _jumps_to_convert(self, item: Node, mask: Mask, later: bool) -> list[tree.Jump]:
        jumps = self._escapes.get(item, [])
        returns = [jump for jump in jumps if jump.keyword.text == "return"]
        converts_returns = later and (mask is not None or any(map(self._meetings.diverges, returns)))
        return [
            j
            for j in jumps
            if (converts_returns if j in returns else self._body.targets[j] in self._converted)
        ]

    def _converted_jump(self, jump: tree.Jump, value: Pieces | None = None) -> Pieces:
        if jump.keyword.text == "return":
            self.returns_early = True
            if (
                jump.value
                and "void" in self._body.function.specifiers.words
                and len(self._body.function.declarator.derivations) == 1
            ):
                raise UnsupportedFlowError("a function that returns nothing returns an expression", jump)
        return jump_macro(jump, value or ([copy(jump.value)] if jump.value else []))

    def _enter(self, node: Node, mask: Mask, level: Level) -> Level:
        if mask is None:
            self.speculation.region = self._meetings.position[node]
        return narrowed(mask, level)

    def _after(self, node: Node, mask: Mask, jumps: list[tree.Jump]) -> Mask:
        level = self._meetings.setting.uniformity.level
        return self._enter(node, mask, max(map(level, jumps))) if jumps else mask

    def _nested(self, body: Node, mask: Mask, later: bool, needs_braces: bool = True) -> Mask:
        """The body of a branch or loop, which may turn into several statements."""
        if isinstance(body, tree.Block) and body in self._meetings:
            return self.sequence(body.items, mask, later)
        edits = self._meetings.outcome.edits
        count = len(edits)
        mask = self.sequence([body], mask, later)
        is_one = isinstance(body, tree.ExpressionStatement) and body in self._meetings
        is_one &= body not in self._meetings.setting.synced and not self._meetings.is_barrier(body)
        if (
            needs_braces
            and len(edits) > count
            and not (is_one and edits[-1].pieces[0] != "if (clport_live) ")
        ):
            inner, edits[count:] = edits[count:], []
            gap: Piece = Layout.LINE if self._meetings.setting.expansions.starts_line(body.first) else " "
            closing = self._meetings.surround(body, body, ["{", gap], [gap, "}"])
            edits += [*inner, closing]
        return mask

    def _statement(self, node: Node, mask: Mask, later: bool) -> Mask:
        match node:
            case tree.Block():
                return self.sequence(node.items, mask, later)
            case tree.Choice():
                return self._choice(node, mask, later)
            case tree.If():
                return self._if(node, mask, later)
            case tree.Loop():
                return self._loop(node, mask, later)
            case tree.Switch():
                return self._switch(node, mask, later)
            case tree.Label():
                self._label(node)
                return self.sequence([node.statement], mask, later, is_scope=False)
            case tree.Jump():
                return self._jump(node, mask, later)
        if self._jumps_to_convert(node, mask, True):
            raise UnsupportedFlowError(
                "this jumps out of an expression, before an exchange", self._escapes[node][0]
            )
        if isinstance(node, tree.Declaration):
            self._declaration(node, mask)
        elif self._meetings.is_barrier(node):
            if mask is not None:
                self._meetings.insert(before(node), "if (CLPORT_AT_BARRIER) ")
        else:
            self._expression_statement(node, mask)
        return mask

    def _choice(self, choice: tree.Choice, mask: Mask, later: bool) -> Mask:
        """Options that are written in one place have to agree on their edits."""
        edits, speculation = self._meetings.outcome.edits, self.speculation
        count, shared, was_off = len(edits), set(speculation.shared), speculation.is_off
        try:
            return self._options(choice, mask, later)
        except ConfigurationError:
            if was_off or mask is None:
                raise
        # What is a constant in one build may be the host's expression in another.
        del edits[count:]
        speculation.shared, speculation.is_off = shared, True
        result = self._options(choice, mask, later)
        speculation.is_off = False
        return result

    def _options(self, choice: tree.Choice, mask: Mask, later: bool) -> Mask:
        edits = self._meetings.outcome.edits
        made: dict[tuple[int, int], list[object]] = {}
        result = mask
        for option in choice.options:
            count = len(edits)
            if (following := self.sequence([option], mask, later, is_scope=False)) is not None:
                result = narrowed(result, following)
            keys: list[object] = [edit.key for edit in edits[count:]]
            if option.first.place in made:
                del edits[count:]
            if made.setdefault(option.first.place, keys) != keys:
                raise ConfigurationError(
                    "a statement that has to change differs among builds",
                    option.first.site,
                    after(option).offset,
                )
        return result

    def _lowering(self) -> Lowering:
        return Lowering(self._meetings, self.speculation, self._statement_expression)

    def _statement_expression(self, block: tree.Block, mask: Mask, is_value: bool) -> None:
        last = block.items[-1]
        if (
            is_value
            and isinstance(last, tree.ExpressionStatement)
            and last.expression
            and last not in self._meetings.setting.synced
        ):
            self.sequence(block.items[:-1], mask, True, is_scope=False)
            self._value(last.expression, mask)
        else:
            self.sequence(block.items, mask, True)

    def _lowered(self, node: Node, mask: Mask) -> Pieces:
        """A full expression as one that all may evaluate."""
        results = []
        for option in options(node):
            lowering = self._lowering()
            if mask is None and not lowering.splits(option):
                lowering.visit_blocks(option, True)
                results.append(list[Piece]([copy(option)]))
                continue
            value = lowering.value(option, mask)
            results.append(_braced([*lowering.steps, [*value, ";"]], "({", "})") if lowering.steps else value)
        if len({Edit(before(node), None, tuple(each)).key for each in results}) > 1:
            if all(each == [copy(option)] for each, option in zip(results, options(node), strict=True)):
                return [copy(node)]
            if node in self._meetings or len({(before(o).key, after(o).key) for o in options(node)}) > 1:
                raise ConfigurationError(
                    "an expression that has to change differs among builds",
                    node.first.site,
                    after(node).offset,
                )
            return ["CLPORT_WHEN((", copy(node), "))"]
        return results[0]

    def _replace(self, node: Node, pieces: Pieces) -> None:
        if pieces != [copy(node)] and pieces != [copy(options(node)[0])]:
            self._meetings.replace(before(node), after(node), *pieces)

    def _value(self, node: Node, mask: Mask) -> None:
        self._replace(node, self._lowered(node, mask))

    def _effect_steps(self, node: Node, mask: Mask) -> list[Pieces] | None:
        """None if the expression stays as it is."""
        if (
            len(options(node)) > 1
            and (mask is not None or any(map(self._lowering().splits, options(node))))
            and node in self._meetings
        ):
            raise ConfigurationError(
                "an expression that has to change differs among builds", node.first.site, after(node).offset
            )
        lowering = self._lowering()
        if mask is None and not lowering.splits(node):
            lowering.visit_blocks(node, False)
            return None
        lowering.effect(node, mask)
        return None if lowering.steps == [[copy(node), ";"]] else lowering.steps

    def _expression_statement(self, statement: Node, mask: Mask) -> None:
        for expression in statement.children():
            if steps := self._effect_steps(expression, mask):
                self._meetings.replace(
                    before(expression),
                    after(statement),
                    *(steps[0] if len(steps) == 1 else _braced(steps, "{", "}")),
                )

    def _effect(self, node: Node, mask: Mask, prefix: str = "") -> None:
        """An expression that is evaluated for what it does, where no statement can stand."""
        if node not in self._meetings and mask is not None:
            self._replace(node, [prefix, "CLPORT_DO(", *as_argument(node, [copy(node)]), ")"])
        elif steps := self._effect_steps(node, mask):
            self._replace(node, [prefix, *_braced([*steps, ["(void)0;"]], "({", "})")])
        elif prefix:
            self._meetings.insert(before(node), prefix)

    def _declaration(self, declaration: tree.Declaration, mask: Mask) -> None:
        for declarator in declaration.declarators:
            variable, value = self._symbols.variables.get(declarator), declarator.initializer
            if variable is None or value is None or not variable.is_private:
                continue
            if declaration in self._kept:
                if isinstance(value, tree.Elements):
                    raise UnsupportedFlowError("a `goto` jumps back over this braced initializer", declarator)
                kept = as_argument(value, self._lowered(value, mask))
                self._replace(value, [f"CLPORT_KEEP({variable.name}, ", *kept, ")"])
                continue
            if mask is not None and variable.definition and self.speculation.is_current(value):
                self.speculation.shared.add(variable)
            pending = [value]
            while pending:
                part = pending.pop()
                if isinstance(part, tree.Elements):
                    pending += reversed(part.items)
                else:
                    self._value(part, mask)

    def _jump(self, jump: tree.Jump, mask: Mask, later: bool) -> Mask:
        """A backward `goto`, or a `return` whose value has an exchange."""
        is_last = self._body.function.body.items[-1] is jump and not self.returns_early
        stays = self._body.targets[jump] not in self._converted if jump.label else mask is None or is_last
        if stays:
            if jump.value:
                self._value(jump.value, mask)
            return mask
        macro = self._converted_jump(jump, self._lowered(jump.value, mask) if jump.value else None)
        self._meetings.replace(before(jump.keyword), after(jump), *macro, ";")
        return self._after(jump, mask, [jump])

    def _stays(self, node: tree.If | tree.Switch, mask: Mask) -> bool:
        if mask is None:
            return not self._meetings.diverges(node.condition)
        # PoCL 3 miscompiles a branch with barriers inside a converted loop, unless it folds away.
        is_safe = self._meetings.setting.tolerated > Level.GROUP or self.speculation.is_fixed(node.condition)
        return is_safe and node not in self._entered and self.speculation.is_steady(node.condition)

    def _open(self, node: tree.If | tree.Switch, mask: Mask) -> Edit:
        """Turns `if` or `switch` into its macro, and returns the edit that ends it."""
        name = node.keyword.text.upper()
        closing = self._meetings.surround(node, node, [], [Layout.LINE, f"CLPORT_END_{name}"])
        self._meetings.replace(before(node.keyword), after(node.keyword), f"CLPORT_{name}")
        self._replace(node.condition, as_argument(node.condition, self._lowered(node.condition, mask)))
        return closing

    def _level(self, *nodes: Node | None) -> Level:
        return max(self._meetings.setting.uniformity.level(node) if node else Level.GROUP for node in nodes)

    def _left_by(self, node: Node, mask: Mask, level: Level) -> Mask:
        """The mask after a converted construct: it lasts only if some jump out of it became a flag."""
        jumps = self._escapes.get(node, [])
        flags = [
            j
            for j in jumps
            if self._body.targets[j] in self._converted or (j.keyword.text == "return" and self.returns_early)
        ]
        return narrowed(mask, max(level, self._level(*flags))) if flags else mask

    def _if(self, node: tree.If, mask: Mask, later: bool) -> Mask:
        meetings = self._meetings
        arms = [arm for arm in (node.then, node.otherwise) if arm]
        has_exchange = any(map(self._is_structural, arms))
        if (has_exchange and self._stays(node, mask)) or (
            not has_exchange and mask is None and not self._jumps_to_convert(node, mask, later)
        ):
            self._value(node.condition, mask)
            masks = [each for arm in arms if (each := self._nested(arm, mask, later)) is not None]
            return max(masks, default=None)
        closing = self._open(node, mask)
        inner = self._enter(node, mask, self._level(node.condition))
        self._nested(node.then, inner, later or any(map(self._is_structural, arms[1:])), needs_braces=False)
        if node.else_keyword and node.otherwise:
            meetings.require_together(before(node), before(node.else_keyword))
            meetings.replace(before(node.else_keyword), after(node.else_keyword), "CLPORT_ELSE")
            self._nested(node.otherwise, inner, later, needs_braces=False)
        meetings.outcome.edits.append(closing)
        return self._left_by(node, mask, inner)

    def _own_jumps(self, node: tree.Loop | tree.Switch) -> list[tree.Jump]:
        """The jumps that decide whether work-items stay together in `node`."""
        jumps = self._escapes.get(node.body, [])
        if isinstance(node, tree.Switch) or not isinstance(node.body, tree.Block):
            return jumps
        items = node.body.items
        tail = items[max((i + 1 for i, item in enumerate(items) if self._is_structural(item)), default=0) :]
        harmless = {j for item in tail for j in self._escapes.get(item, []) if j.keyword.text == "continue"}
        return [jump for jump in jumps if jump not in harmless]

    def _switch(self, node: tree.Switch, mask: Mask, later: bool) -> Mask:
        jumps = self._own_jumps(node)
        # PoCL 3 miscompiles barriers in a `switch`, even one that all take together.
        is_safe = self._meetings.setting.tolerated > Level.GROUP or self.speculation.is_fixed(node.condition)
        is_uniform = mask is None and self._stays(node, mask) and not any(map(self._meetings.diverges, jumps))
        if is_uniform and (is_safe or node in self._escapes):
            self._value(node.condition, mask)
            self._nested(node.body, mask, True)
            return None
        closing = self._open(node, mask)
        self._converted.add(node)
        for label in self._cases(node):
            self._meetings.add(label)
            inside = self._body.ancestors(label)
            for outer in inside[: inside.index(node)]:
                if isinstance(outer, tree.Loop) and outer.keyword.text != "do":
                    raise UnsupportedFlowError(f"this `case` is inside a `{outer.keyword.text}` loop", label)
                self._entered.add(outer)
        inner = self._enter(node, mask, self._level(node.condition, *jumps))
        self._nested(node.body, inner, True, needs_braces=False)
        self._meetings.outcome.edits.append(closing)
        return self._left_by(node, mask, inner)

    def _cases(self, switch: Node) -> list[tree.Label]:
        return [
            n for n, target in self._body.targets.items() if target is switch and isinstance(n, tree.Label)
        ]

    def _label(self, label: tree.Label) -> None:
        owner = self._body.targets[label] if label.is_case else label
        if owner not in self._converted:
            return
        pieces: Pieces
        if not label.is_case:
            pieces = [f"CLPORT_LABEL({label.keyword.text})"]
        elif label.values:
            pieces = ["CLPORT_CASE(", *_matches(label), ")"]
        else:
            cases = self._cases(owner)
            pieces = ["CLPORT_CASE(true"]
            for case in cases[cases.index(label) + 1 :]:
                self._meetings.require_together(before(label), before(case))
                pieces += [" && !", *_matches(case)]
            pieces = [*pieces, ")"] if len(pieces) > 1 else ["CLPORT_DEFAULT"]
        self._meetings.replace(before(label.keyword), after(label.colon), *pieces)

    def _loop(self, loop: tree.Loop, mask: Mask, later: bool) -> Mask:
        meetings = self._meetings
        jumps = self._own_jumps(loop)
        repeats_exchange = any(
            part in meetings for part in (loop.condition, loop.step)
        ) or self._is_structural(loop.body)
        if mask is None and not (
            self._jumps_to_convert(loop, None, later or repeats_exchange)
            or (repeats_exchange and any(map(meetings.diverges, (loop.condition, *jumps))))
        ):
            self._start(loop, None)
            if loop.condition:
                self._value(loop.condition, None)
            if loop.step:
                self._effect(loop.step, None)
            self._nested(loop.body, None, later or repeats_exchange)
            return None
        if mask is not None and self._counted(loop, mask):
            return mask
        closing = meetings.surround(
            loop, loop, ["CLPORT_LOOP", Layout.LINE], [Layout.LINE, "CLPORT_END_LOOP"]
        )
        self._converted.add(loop)
        self._start(loop, mask)
        inner = self._enter(loop, mask, self._level(loop.condition, *self._escapes.get(loop.body, [])))
        counter = None if self._gotos else counter_of(loop, self._symbols)
        counts = counter and loop.step not in meetings and all(map(self.speculation.use, counter.operands))
        if counter and counts and all(map(self.speculation.is_current, (counter.start, *counter.operands))):
            self.speculation.shared.add(counter.variable)
        self._vote(loop, inner)
        if loop.step and counts:
            meetings.insert(before(loop.step), "CLPORT_REJOIN, ")
        elif loop.step:
            self._effect(loop.step, inner, "CLPORT_REJOIN, ")
        self._nested(loop.body, inner, True)
        meetings.outcome.edits.append(closing)
        return self._left_by(loop, mask, inner)

    def _start(self, loop: tree.Loop, mask: Mask) -> None:
        for start in options(loop.start) if loop.start else ():
            if isinstance(start, tree.Declaration):
                self._declaration(start, mask)
            for expression in start.children() if isinstance(start, tree.ExpressionStatement) else ():
                self._effect(expression, mask)

    def _vote(self, loop: tree.Loop, mask: Level) -> None:
        """Keeps the loop turning while any work-item is in it, or waits for a label inside."""
        waiting = (
            "".join(f" | CLPORT_ANY(clport_to_{name})" for name in self._gotos.entering(loop))
            if self._gotos
            else ""
        )
        if loop.condition:
            test = as_argument(loop.condition, self._lowered(loop.condition, mask))
            self._replace(loop.condition, ["CLPORT_WHILE(", *test, ")" + waiting])
        elif loop.start:
            self._meetings.insert(after(loop.start), " CLPORT_WHILE(true)" + waiting)

    def _counted(self, loop: tree.Loop, mask: Level) -> bool:
        """Leaves the loop's head alone if idle work-items can count along."""
        speculation = self.speculation
        counter = counter_of(loop, self._symbols)
        if not counter or not loop.condition or loop.body in self._escapes or loop in self._entered:
            return False
        speculation.shared.add(counter.variable)
        parts = [counter.start, loop.condition, *counter.operands]
        if not all(map(speculation.is_steady, parts)):
            speculation.shared.discard(counter.variable)
            return False
        speculation.ranges[counter.variable] = range(-1, 0)
        is_bounded = all(map(speculation.is_constant, parts))
        speculation.ranges[counter.variable] = values_of(loop, counter, self._symbols) or range(-1, 0)
        if not is_bounded:
            del speculation.ranges[counter.variable]
        # With nobody live, the guard that kept a bound sane is gone, and the loop might never end.
        if not is_bounded:
            self._meetings.insert(before(loop), "if (CLPORT_ANY(clport_live))", Layout.LINE)
        self._nested(loop.body, mask, True)
        return True


def _declarations(item: Node) -> list[tree.Declaration]:
    """What `item` declares in the scope that holds it."""
    if isinstance(item, tree.Choice | tree.Label):
        return [each for child in item.children() for each in _declarations(child)]
    return [item] if isinstance(item, tree.Declaration) else []


def _matches(case: tree.Label) -> Pieces:
    if len(case.values) == 1:
        return ["CLPORT_KEY_IS(", copy(case.values[0]), ")"]
    return ["CLPORT_KEY_IN(", copy(case.values[0]), ", ", copy(case.values[1]), ")"]


def _braced(steps: list[Pieces], opening: str, closing: str) -> Pieces:
    lines = [piece for step in steps for piece in (Layout.LINE, *step)]
    return [opening, Layout.INDENT, *lines, Layout.DEDENT, Layout.LINE, closing]
