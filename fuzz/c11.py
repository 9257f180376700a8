"""C11's atomics in place of those of OpenCL C 1.2. They commute too, so no result depends on order."""

from dataclasses import replace

from . import tree as t
from .scope import Scope
from .statements import Made, Statements

ORDERS = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")


class C11Atomics(Statements):
    def statement(self, scope: Scope) -> Made:
        if scope.function.is_kernel and self.chance(0.15):
            scope.function.statements_left -= 1
            return self.atomic(scope)
        return super().statement(scope)

    def atomic(self, scope: Scope) -> Made:
        (made,), scope = super().atomic(scope)
        return [replace(made, form=self.form(("device",), may_retry=True))], scope

    def atomic_update(self, scope: Scope) -> t.Statement:
        """Only kernels with rows of memory have it. No other work-group reaches a row."""
        return replace(
            super().atomic_update(scope), form=self.form(("work_group", "device"), may_retry=False)
        )

    def form(self, scopes: tuple[str, ...], may_retry: bool) -> t.C11Form:
        explicit = (f"memory_order_{self.rng.choice(ORDERS)}", f"memory_scope_{self.rng.choice(scopes)}")
        return t.C11Form(explicit[: self.rng.randrange(3)], may_retry and self.chance(0.3))
