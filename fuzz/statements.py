"""Random statements. Each maker returns its statements and the scope that follows them."""

import random
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count

from . import tree as t
from .expressions import LANE, Expressions, binary
from .payloads import BLOCKS
from .scope import Exit, Level, Scope, Variable

Made = tuple[list[t.Statement], Scope]
MAX_DEPTH = 4
BREAK, CONTINUE = t.Jump("break"), t.Jump("continue")


def block_of(*statements: t.Statement) -> t.Block:
    return t.Block(statements)


def declare(name: str, value: t.Expression) -> t.Declare:
    return t.Declare((t.Declarator(name, (value,)),))


def counted(name: str, bound: t.Expression | int, *body: t.Statement) -> t.Loop:
    test = binary("<", t.Var(name), bound)
    return t.Loop("for", test, block_of(*body), declare(name, t.Const(0)), t.Increment(name, prefix=True))


def mixed(first: t.Expression, variables: Iterable[Variable]) -> t.Expression:
    for variable in variables:
        elements = [t.Element(variable.name, t.Const(i)) for i in range(variable.length)]
        for part in elements or [t.Var(variable.name)]:
            first = binary("+", binary("*", first, 31), part)
    return first


class Statements(Expressions):
    first_returning_level = Level.SUB_GROUP
    members: tuple[t.Member, ...] = ()

    def __init__(self, rng: random.Random, launch: t.Launch):
        super().__init__(rng, launch)
        self.slots = count(1)
        self.labels = count()
        self.goto_weight = self.rng.choice((0, 0, 0, 1.5))

    def helper_control(self) -> Level:
        return self.pick({Level.GROUP: 1, Level.SUB_GROUP: 6, Level.CLUSTER: 1.5, Level.LANE: 0.5})

    def opening(self, scope: Scope) -> Made:
        """The statements that set up what the rest of the kernel uses."""
        return [], scope

    def closing(self, scope: Scope) -> Made:
        """The statements before the kernel's last store."""
        return [], scope

    def more_parameters(self, scope: Scope) -> tuple[dict[str, str], Scope]:
        """More fields of a `Helper`, and the scope of its body."""
        return {}, scope

    def full(self, scope: Scope, level: Level = Level.LANE, sparing: str = "") -> t.Expression:
        return self.value(self.with_effect(scope, sparing), level, self.rng.choice((1, 1, 2)))

    def branch_on(self, scope: Scope, level: Level) -> tuple[t.Expression, Scope, Scope]:
        condition, *arms = self.condition(self.with_effect(scope), level, self.rng.choice((0, 0, 1)))
        return condition, *(replace(arm, effect=None) for arm in arms)

    def sequence(self, scope: Scope, length: int) -> Made:
        statements: list[t.Statement] = []
        for _ in range(length):
            made, scope = self.statement(scope)
            statements += made
            if scope.function.statements_left <= 0:
                break
        return statements, scope

    def block(self, scope: Scope, length: int = 0) -> t.Block:
        length = length or self.rng.choice((1, 1, 2, 2, 3))
        if scope.takes_arguments and self.chance(0.4):
            return block_of(t.StatementArgument(self.block(replace(scope, takes_arguments=False), length)))
        statements, end = self.sequence(replace(scope, depth=scope.depth + 1), length)
        return block_of(*statements, *self.sunk(end, scope.variables))

    def sunk(self, scope: Scope, survivors: Iterable[Variable]) -> list[t.Statement]:
        """Folds the variables that are about to die into the sink, so that they reach the output."""
        sink = scope.function.sink
        dying = [variable for variable in scope.variables if variable not in survivors]
        return [t.Evaluate(t.Assign(sink, "", mixed(t.Var(sink), dying)))] if dying else []

    def leaving(self, scope: Scope) -> list[t.Statement]:
        """The statements that end the function, with every variable reaching the output."""
        function = scope.function
        everything = mixed(t.Var(function.sink), [v for v in scope.variables if v.name != function.sink])
        if function.is_kernel:
            return [t.Store(0, "", everything), t.Return()]
        if function.slot:
            return [t.Store(function.slot, "+", everything), t.Return()]
        if function.result is None:
            return [t.Evaluate(t.Assign(function.sink, "", everything)), t.Return()]
        if function.result == Level.SUB_GROUP:
            return [t.Return(self.exchange("reduce_add", [everything]))]
        return [t.Return(everything)]

    def statement(self, scope: Scope) -> Made:
        function = scope.function
        function.statements_left -= 1
        nests = (scope.depth < MAX_DEPTH and function.statements_left > 0) * 1.5 / (1 + scope.depth / 2)
        can_meet = scope.control <= Level.SUB_GROUP
        wants_exchange = can_meet and self.exchanges_left > 0
        makers: dict[Callable[[Scope], Made], float] = {
            self.assignment: 4,
            self.declaration: 2,
            self.store: 0.7,
            self.atomic: 0.5,
            self.block_write: 0.5 * (can_meet and self.all_full and function.is_kernel),
            self.pass_round: 0.6 * wants_exchange + 0.8 * (scope.control == Level.GROUP),
            self.barrier: 0.15 * wants_exchange + 0.3 * (scope.control == Level.GROUP),
            self.shuffle_among_first_lanes: 0.3 * wants_exchange,
            self.call_statement: 3 * bool(self.callable_from(scope, Level.LANE, as_statement=True)),
            self.jump: 4 * bool(self.exits_from(scope)),
            self.early_return: (1.0 if function.is_kernel else 2.5) * self.can_return(scope),
            self.branch: 3 * nests,
            self.loop: 3 * nests,
            self.switch: 1 * nests,
            self.forward_goto: self.goto_weight * nests * scope.labels_allowed,
            self.backward_goto: self.goto_weight * nests * scope.labels_allowed * 0.7,
            self.macro_statement: self.macro_weight * nests,
            self.macro_used_twice: self.macro_weight * nests * 0.25,
            self.by_mode: self.macro_weight * nests * 0.4 * (not scope.in_macro),
        }
        return self.pick(makers)(scope)

    def update(self, scope: Scope) -> t.Assign:
        variable = self.rng.choice(scope.writable())
        value = self.full(scope, variable.level, sparing=variable.name)
        index = binary("%", self.query(variable.level), variable.length) if variable.length else None
        if index is None and self.chance(0.3):
            return t.Assign(variable.name, "", binary("+", binary("*", t.Var(variable.name), 5), value))
        return t.Assign(variable.name, self.rng.choice("+-^"), value, index)

    def sink(self, scope: Scope, value: t.Expression) -> t.Statement:
        sink = scope.function.sink
        return t.Evaluate(t.Assign(sink, "", binary("+", binary("*", t.Var(sink), 5), value)))

    def assignment(self, scope: Scope) -> Made:
        return [t.Evaluate(self.update(scope))], scope

    def fresh_name(self, scope: Scope, prefix: str) -> str:
        """Sibling blocks get the same names, as in real code."""
        taken = {variable.name for variable in scope.variables}
        return next(name for i in count() if (name := f"{prefix}{i}") not in taken)

    def declaration(self, scope: Scope) -> Made:
        const, declarators = self.chance(0.4), []
        for _ in range(self.rng.choice((1, 1, 1, 2))):
            name = self.fresh_name(scope, "v")
            level = self.divergence(scope) if self.chance(0.5) else Level.LANE
            length = self.rng.choice((0, 0, 0, 0, 0, 2, 3))
            if length:
                values = self.operands(self.with_effect(scope), [level] * length, 1)
            elif const and self.chance(0.3):  # often 0, so it makes a good guard
                values = [binary("%", self.full(scope, level), 3)]
            else:  # one that starts uniform may still diverge later
                values = [self.full(scope, Level.GROUP if not const and self.chance(0.25) else level)]
            declarators.append(t.Declarator(name, tuple(values), length))
            scope = scope.declaring(Variable(name, level, not const, length))
        return [t.Declare(tuple(declarators), const)], scope

    def shadowing(self, scope: Scope) -> t.Block:
        """A block that declares again a name from outside it, if there is one."""
        outer = [variable.name for variable in scope.variables if variable.name.startswith("v")]
        return self.block(scope.hiding(self.rng.choice(outer)) if outer and self.chance(0.3) else scope)

    def store(self, scope: Scope) -> Made:
        # Two calls of a helper may run in either order, so what it stores must commute.
        op = self.rng.choice(("", "+")) if scope.function.is_kernel and scope.depth <= 1 else "+"
        return [t.Store(next(self.slots), op, self.full(scope))], scope

    def atomic(self, scope: Scope) -> Made:
        return [
            t.Atomic(self.rng.choice(list(t.ATOMIC_CELLS)), self.rng.randrange(4), self.full(scope))
        ], scope

    def block_write(self, scope: Scope) -> Made:
        return [t.BlockWrite(next(self.slots), self.rng.choice(list(BLOCKS)), self.full(scope))], scope

    def meets_whole_group(self, scope: Scope) -> bool:
        whole_group = scope.control == Level.GROUP and self.chance(0.7)
        self.exchanges_left -= not whole_group
        return whole_group

    def barrier(self, scope: Scope) -> Made:
        return [t.Barrier(self.meets_whole_group(scope))], scope

    def pass_round(self, scope: Scope) -> Made:
        whole_group = self.meets_whole_group(scope)
        distance = self.rng.randint(1, 2 * self.launch.sub_group_size)
        return [t.PassRound(whole_group, scope.function.sink, self.full(scope), distance)], scope

    def shuffle_among_first_lanes(self, scope: Scope) -> Made:
        self.exchanges_left -= 1
        width = self.launch.sub_group_size
        lanes = self.rng.randint(1, self.launch.group_items % width or width - 1)
        data, index = self.operands(scope.under(Level.LANE), [Level.LANE] * 2, 1)
        add = t.Assign(scope.function.sink, "+", self.exchange("shuffle", [data], binary("%", index, lanes)))
        return [t.If(binary("<", LANE, lanes), block_of(t.Evaluate(add)))], scope

    def call_statement(self, scope: Scope) -> Made:
        signature = self.rng.choice(self.callable_from(scope, Level.LANE, as_statement=True))
        pointee = self.rng.choice([v for v in scope.writable() if self.may_be_pointee(v)])
        call = self.call_of(signature, replace(scope, effect=pointee), self.rng.randint(0, 1))
        if signature.helper.returns_value:
            return [t.Store(next(self.slots), "+", call)], scope
        return [t.Evaluate(call)], scope

    def exits_from(self, scope: Scope) -> list[Exit]:
        return [way for way in scope.exits if scope.control <= way.level]

    def leave_if(self, scope: Scope, level: Level, statements: list[t.Statement]) -> Made:
        condition, _, stayed = self.branch_on(scope, level)
        *before, last = statements
        if scope.depth <= 1 or self.chance(0.5):
            made = [t.If(condition, block_of(*before, last))]
        else:
            made = [*before, t.If(condition, block_of(last))]
        return made, stayed

    def jump(self, scope: Scope) -> Made:
        way = self.rng.choice(self.exits_from(scope))
        return self.leave_if(scope, way.level, [*self.sunk(scope, way.survivors), way.jump])

    def can_return(self, scope: Scope) -> bool:
        return scope.may_return is not None and scope.control <= scope.may_return

    def early_return(self, scope: Scope) -> Made:
        level = min(max(self.divergence(scope), scope.control, self.first_returning_level), scope.may_return)
        made = self.leave_if(scope, level, self.leaving_early(scope.under(level)))
        scope.function.returned = max(scope.function.returned, level)
        return made

    def leaving_early(self, scope: Scope) -> list[t.Statement]:
        return self.leaving(scope)

    def branch(self, scope: Scope) -> Made:
        level = self.divergence(scope)
        condition, holds, fails = self.branch_on(scope, level)
        if self.macro_weight and not scope.in_macro and self.chance(0.12):
            condition = t.ByMode(condition, self.test(scope, level, 1))
            holds = fails = scope.under(level)
        then = self.shadowing(holds)
        return [t.If(condition, then, self.block(fails) if self.chance(0.4) else None)], scope

    def bound(self, scope: Scope) -> t.Expression:
        """At most 4, whatever it does each time that it is evaluated."""
        value = self.value(self.with_effect(scope), scope.control, self.rng.choice((0, 0, 1)))
        return binary("%", value, 4) if self.chance(0.4) else binary("+", binary("%", value, 3), 2)

    def loop(self, scope: Scope) -> Made:
        head = scope.under(self.divergence(scope)).repeating()
        name = self.fresh_name(scope, "i")
        counter, bound = t.Var(name), self.bound(head)
        counting = head.declaring(Variable(name, head.control, writable=False))
        inside = counting.allowing(BREAK).allowing(CONTINUE)
        form = self.pick({"for": 4, "guarded": 2, "endless": 1, "while": 2, "do": 2})
        if form in ("while", "do"):
            condition = binary("<", t.Increment(name, prefix=form == "do"), bound)
            if self.chance(0.25):
                condition = t.Sequenced("&&", condition, self.test(counting, head.control, 1))
            return [block_of(declare(name, t.Const(0)), t.Loop(form, condition, self.block(inside)))], scope
        first = binary("&", self.value(scope, head.control, 1), 1) if self.chance(0.3) else t.Const(0)
        step: t.Expression = t.Increment(name, prefix=True)
        if self.chance(0.15):
            step = t.Assign(name, "+", binary("+", binary("&", self.value(counting, head.control, 1), 1), 1))
        elif self.chance(0.2):
            step = t.Sequenced(",", step, self.update(counting))
        if form == "endless":
            stop = t.If(binary(">=", counter, bound), block_of(BREAK))
            body = block_of(stop, *self.block(inside).statements)
            return [t.Loop("for", None, body, declare(name, first), step)], scope
        condition = binary("<", counter, bound)
        if form == "guarded":
            condition = binary("<", counter, binary("%", binary("+", self.query(head.control), 2), 4))
            inside = inside.under(head.control, condition)
        return [t.Loop("for", condition, self.shadowing(inside), declare(name, first), step)], scope

    def switch(self, scope: Scope) -> Made:
        level = max(self.divergence(scope), scope.control)
        selector = binary("%", self.value(self.with_effect(scope), level, self.rng.randint(0, 1)), 4)
        values: list[int | None] = self.rng.sample(range(4), self.rng.randint(1, 3))
        if self.chance(0.7):
            values.insert(self.rng.randint(0, len(values)), None)
        inside = scope.under(level).allowing(BREAK)
        cases = []
        for value in values:
            statements = (
                () if self.chance(0.15) else self.block(inside, self.rng.choice((1, 1, 2))).statements
            )
            cases.append(t.Case(value, block_of(*statements, *[BREAK] * self.chance(0.55))))
        return [t.Switch(selector, tuple(cases))], scope

    def enclosed(self, block: t.Block) -> list[t.Statement]:
        """The statements of `block`, with no declaration left for a `goto` to pass."""
        declares = any(isinstance(statement, t.Declaration) for statement in block.statements)
        return [block] if declares else list(block.statements)

    def forward_goto(self, scope: Scope) -> Made:
        label = f"skip{next(self.labels)}"
        jump = t.Jump("goto", label)
        level = max(self.divergence(scope), scope.control)
        skipped = scope.under(level).allowing(jump)
        statements = self.leave_if(scope, level, [jump])[0] if self.chance(0.6) else []
        statements += self.enclosed(self.block(skipped))
        if not any(node == jump for statement in statements for node in statement.walk()):
            statements = self.leave_if(skipped, level, [jump])[0] + statements
        if self.chance(0.7):
            return [*statements, t.Label(label)], scope
        branch = scope.under(level)  # the jump lands in the middle of an `if`
        condition = self.test(branch, branch.control, 0)
        before, after = (self.enclosed(self.block(branch, 1)) for _ in range(2))
        return [*statements, t.If(condition, block_of(*before, t.Label(label), *after))], scope

    def backward_goto(self, scope: Scope) -> Made:
        label, name = f"again{next(self.labels)}", self.fresh_name(scope, "i")
        head = scope.under(self.divergence(scope)).repeating()
        again = t.If(binary("<", t.Increment(name, True), self.bound(head)), block_of(t.Jump("goto", label)))
        body = self.block(head.declaring(Variable(name, head.control, writable=False)))
        return [block_of(declare(name, t.Const(0)), t.Label(label), *self.enclosed(body), again)], scope

    def macro_body(self, scope: Scope) -> t.MacroStatement:
        inside = replace(scope, in_macro=True, takes_arguments=True)
        if self.chance(0.5):
            return t.MacroStatement(self.block(inside, 1))
        gotos = tuple(way for way in inside.exits if way.jump.label)
        inside = replace(inside, exits=gotos).under(self.divergence(scope)).allowing(BREAK)
        return t.MacroStatement(block_of(t.Loop("do", t.Const(0), self.block(inside))))

    def macro_statement(self, scope: Scope) -> Made:
        return [self.macro_body(scope)], scope

    def macro_used_twice(self, scope: Scope) -> Made:
        """One macro under two kinds of control: no edit of its definition may suit both."""
        level = self.divergence(scope)
        macro = self.macro_body(replace(scope.under(level), exits=(), may_return=None, labels_allowed=False))
        return [macro, t.If(self.test(scope, level, 0), block_of(macro))], scope

    def by_mode(self, scope: Scope) -> Made:
        return [
            t.IfMode(self.block(scope, 1), self.block(scope, 1) if self.chance(0.6) else t.Block())
        ], scope
