"""The rarer jumps: out of statement expressions, over initializers, and `return` of a call with no value."""

from dataclasses import replace

from . import tree as t
from .expressions import binary
from .scope import Level, Scope, Variable
from .statements import MAX_DEPTH, Made, Statements, block_of, declare, mixed


class Jumps(Statements):
    def statement(self, scope: Scope) -> Made:
        nests = scope.depth < MAX_DEPTH and scope.function.statements_left > 0
        makers = {
            None: 8,
            self.statement_expression: 1.5 * nests,
            self.goto_over_initializer: 1.2 * (nests and scope.labels_allowed),
            self.forward_goto: 0.4 * (nests and scope.labels_allowed),
        }
        maker = self.pick(makers)
        scope.function.statements_left -= maker is not None
        return (maker or super().statement)(scope)

    def statement_expression(self, scope: Scope) -> Made:
        inside = replace(scope, depth=scope.depth + 1, in_macro=True, takes_arguments=False)  # it is one line
        statements, inside = self.sequence(inside, self.rng.randint(0, 1))
        ways = [self.jump] * bool(self.exits_from(inside)) + [self.early_return] * self.can_return(inside)
        if ways:
            leave, inside = self.rng.choice(ways)(inside)
            statements += leave
        dying = [variable for variable in inside.variables if variable not in scope.variables]
        sink = scope.function.sink
        result = mixed(binary("+", t.Var(sink), self.value(inside, Level.LANE, 1)), dying)
        value: t.Expression = t.StatementExpression(block_of(*statements, t.Yield(result)))
        if self.chance(0.4):
            value = t.MacroExpression(value)
        if self.chance(0.5):
            return [t.Evaluate(t.Assign(sink, "", value))], scope
        name = self.fresh_name(scope, "v")
        return [declare(name, value)], scope.declaring(Variable(name, Level.LANE))

    def goto_over_initializer(self, scope: Scope) -> Made:
        label, level = f"over{next(self.labels)}", max(self.divergence(scope), scope.control)
        jump = t.Jump("goto", label)
        if self.chance(0.4):
            leave, _ = self.leave_if(scope, level, [jump])
            skipped = self.with_initializer(scope.under(level).allowing(jump))
            return [block_of(*leave, *skipped, t.Label(label))], scope
        name, head = self.fresh_name(scope, "i"), scope.under(level).repeating()
        again = t.If(
            binary("<", t.Increment(name, True), self.bound(replace(head, typed=()))), block_of(jump)
        )
        repeated = self.with_initializer(head.declaring(Variable(name, head.control, writable=False)))
        return [block_of(declare(name, t.Const(0)), t.Label(label), *repeated, again)], scope

    def with_initializer(self, scope: Scope) -> list[t.Statement]:
        """The declaration of an array, and code that uses it."""
        name, const = self.fresh_name(scope, "v"), self.chance(0.5)
        array = t.Declarator(name, tuple(self.operands(scope, [Level.LANE] * 2, 1)), length=2)
        inside = replace(scope, depth=scope.depth + 1).declaring(Variable(name, Level.LANE, not const, 2))
        statements, end = self.sequence(inside, self.rng.randint(1, 2))
        return [t.Declare((array,), const), *statements, *self.sunk(end, scope.variables)]

    def leaving_early(self, scope: Scope) -> list[t.Statement]:
        statements = super().leaving_early(scope)
        signatures = self.callable_from(scope, Level.LANE, as_statement=True)
        signatures = [signature for signature in signatures if not signature.helper.returns_value]
        if scope.function.result is not None or not signatures:
            return statements
        sink = next(variable for variable in scope.variables if variable.name == scope.function.sink)
        call = self.call_of(self.rng.choice(signatures), replace(scope, effect=sink), 0)
        return [*statements[:-1], t.Return(call)]
