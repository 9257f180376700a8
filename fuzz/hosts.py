"""Uses of macros that the host defines. One may hold a constant, a load, an effect or an exchange."""

from . import tree as t
from .expressions import FAR, binary
from .scope import Level, Scope
from .statements import Statements


class HostMacros(Statements):
    def __init__(self, *arguments: object):
        super().__init__(*arguments)
        # Ported without its options, a kernel may stop its build for one macro, and show nothing of the rest.
        self.loads_weight, self.effects_weight = self.rng.choice(((0, 0), (0, 0), (1, 0), (0, 1), (1, 1)))

    def value(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        if not self.chance(0.1):
            return super().value(scope, level, depth)
        can_exchange = self.exchanges_left > 0 and scope.control <= Level.SUB_GROUP <= level
        makers = {
            self.host_constant: 3,
            self.host_load: 2 * self.loads_weight,
            self.host_effect: 6 * self.effects_weight * self.can_change(scope, level),
            self.host_exchange: 1.5 * self.effects_weight * can_exchange,
        }
        return t.HostMacro(self.pick(makers)(scope, level, depth - 1))

    def host_operand(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        """Of the macro's own, or its argument."""
        return (
            t.MacroArgument(self.value(scope, level, depth)) if self.chance(0.3) else self.plain(scope, level)
        )

    def host_constant(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        return t.Const(self.rng.choice((0, 1, 2, 5, 100, self.rng.getrandbits(32))))

    def host_load(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        """Under a guard, it goes wrong in a work-item that should have been inactive."""
        index = binary("%", self.host_operand(scope, level, depth), 4093)
        if scope.guards:
            index = binary("+", index, binary("*", t.Not(self.rng.choice(scope.guards)), FAR))
        return t.Load(index)

    def host_effect(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        step = t.Increment(scope.effect.name, prefix=self.chance(0.5))
        return t.Load(binary("%", step, 4093)) if self.chance(0.5) else step

    def host_exchange(self, scope: Scope, level: Level, depth: int) -> t.Expression:
        self.exchanges_left -= 1
        data = (self.host_operand(scope, Level.LANE, depth),)
        if self.chance(0.5):
            return t.Exchange("reduce_add", "uint", data)
        return t.Exchange("shuffle", "uint", data, self.any_lane(self.plain(scope, level)))
