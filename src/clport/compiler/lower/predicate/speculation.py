"""Decides what an inactive work-item may evaluate, and when its result equals the active ones'."""

from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.loop_heads import values_in_body
from clport.compiler.sema.effects import Effect
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import NAMED, Array, Scalar, Vector, component
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_OPERATORS = (
    tree.Literal,
    tree.SizeOf,
    tree.Unary,
    tree.Binary,
    tree.Conditional,
    tree.Cast,
    tree.Elements,
    tree.Parenthesized,
    tree.Call,
    tree.Choice,
)


class Speculation:
    def __init__(self, ops: ConvergentOps) -> None:
        self._ops = ops
        self._body = ops.body
        self._symbols = ops.body.symbols
        self._around_macros = self._symbols.around(self._symbols.host_names)
        self.region = 0
        """The position from which some work-items may be inactive; -1 if they are on entry."""
        self.shared: set[Variable] = set()
        """The variables of the region that inactive work-items compute too, from current values."""
        self.counters: dict[Variable, tree.Loop] = {}
        """The counters with constant bounds, and their loops."""
        self._values: dict[Variable, range | None] = {}
        self.is_off = False
        """Whether only names and literals are allowed, which are harmless in any build."""
        self.forbidden: set[Variable] = set()
        self.read: set[Variable] = set()
        """Variables that inactive work-items read, which must therefore hold some value."""

    def use(self, node: Node) -> bool:
        """Returns whether `node` is allowed, and if so records that inactive work-items evaluate it."""
        allowed = self.allows(node)
        if allowed:
            self.read.update(self.variables(node))
            self.note_macros(node)
        return allowed

    def has_macro(self, node: Node) -> bool:
        return node in self._around_macros

    def possible_load(self, node: Node) -> str | None:
        """Returns the host's macro that alone could make `node` unsafe, if it surely stands for one value."""
        if not self.has_macro(node) or not self.allows(node):
            return None
        uses = self._symbols.host_names.intersection(walk(node))
        names = {each.first.text for each in uses}
        return names.pop() if len(names) == 1 and all(map(self._is_one_value, uses)) else None

    def _is_one_value(self, macro: Node) -> bool:
        """Whether its place rules out a type, a list and an initializer in braces."""
        user = self._symbols.parent[macro]
        if isinstance(user, tree.Declarator):
            variable = self._symbols.variables.get(user)
            return variable is not None and isinstance(variable.type, Scalar)
        if isinstance(user, tree.Call):
            return self._body.builtin(user) is not None
        return isinstance(user, tree.Binary | tree.Conditional | tree.Assignment)

    def note_macros(self, node: Node) -> None:
        """Records the host's macros in a node that inactive work-items evaluate."""
        names = self._symbols.host_names
        for name in names.intersection(walk(node)) if node in self._around_macros else ():
            if not isinstance(self._body.user(name), tree.SizeOf):
                self._ops.outcome.inactive_macros.add(name)

    def allows(self, node: Node) -> bool:
        """Whether `node` can be speculated: it does nothing that can fault or be seen."""
        node = unwrapped(node)
        if type(node) is tree.Name:
            variable = self._symbols.variables.get(node)
            return variable is None or variable.is_array or self._is_readable(variable)
        if type(node) is tree.Literal:
            return True
        if self.is_off:
            return False
        if type(node) is tree.Member:
            return not node.through_pointer and self.allows(node.base)
        if isinstance(node, tree.Unary) and node.operator == "&":
            return self._is_address(node.operand)
        if isinstance(node, tree.Subscript):
            indices = self.private_indices(node)
            return indices is not None and all(self._is_in_bounds(*index) for index in indices)
        return self.is_harmless_operator(node) and all(map(self.allows, self._operands(node)))

    def is_harmless_operator(self, node: Node) -> bool:
        """Whether `node` only computes a value from its operands, whatever they are."""
        if isinstance(node, tree.Member):
            return not node.through_pointer
        if not isinstance(node, _OPERATORS) or (isinstance(node, tree.Unary) and node.operator in ("*", "&")):
            return False
        return not self._body.effects.own(node) and not self.may_trap(node)

    def may_trap(self, node: Node) -> bool:
        """Whether a division may fault in an inactive work-item, whose variables may hold anything."""
        if getattr(node, "operator", "") not in ("/", "%", "/=", "%="):
            return False
        divisor = node.children()[1]
        if all(isinstance(part, tree.Literal | tree.Parenthesized | tree.Binary) for part in walk(divisor)):
            return self._symbols.constant(divisor) in (0, -1)  # a template's builds may have other numbers
        if self._body.effects.own(node, constant_macros=True) & Effect.TRAP:
            return True
        scalar = component(self._body.types.of(node))
        return not (scalar and scalar.is_floating) and bool(self.variables(divisor))

    def private_indices(self, place: Node) -> list[tuple[tree.Subscript, int | None]] | None:
        """Returns the subscripts of a part of a private array, each with the length that it indexes."""
        variable = self._symbols.root(place)
        if variable is None or not self._is_readable(variable):
            return None
        subscripts: list[tree.Subscript] = []
        while isinstance(place := unwrapped(place), tree.Subscript | tree.Member):
            if isinstance(place, tree.Subscript):
                subscripts.insert(0, place)
            elif subscripts:
                return None  # an array inside a structure
            place = place.base
        found: list[tuple[tree.Subscript, int | None]] = []
        for subscript in subscripts:
            whole = self._body.types.of(subscript.base)
            if not isinstance(whole, Array | Vector):
                return None
            found.append((subscript, whole.length if isinstance(whole, Array) else whole.width))
        return found

    def _is_in_bounds(self, subscript: tree.Subscript, length: int | None) -> bool:
        index = unwrapped(subscript.index)
        if (variable := self._symbols.variables.get(index)) in self.counters and variable:
            values = self._values_of(variable)
        elif (value := self._symbols.constant(index)) is not None and not self.variables(index):
            values = range(value, value + 1)
        else:
            return False
        return all(0 <= end < (length or 1) for end in (values[0], values[-1])) if values else False

    def _values_of(self, counter: Variable) -> range | None:
        """Few counters index a private array, and only those need the function's graph."""
        if counter not in self._values:
            self._values[counter] = values_in_body(self.counters[counter], counter, self._body)
        return self._values[counter]

    def _is_address(self, place: Node) -> bool:
        match place := unwrapped(place):
            case tree.Subscript():
                return self.allows(place.base) and self.allows(place.index)
            case tree.Member():
                return self.allows(place.base) if place.through_pointer else self._is_address(place.base)
        return isinstance(place, tree.Name)

    def _is_readable(self, variable: Variable) -> bool:
        is_sampler = variable.type == NAMED["sampler_t"]  # a constant, which no temporary can hold
        return is_sampler or (variable.is_private and variable not in self.forbidden)

    def _operands(self, node: Node) -> list[Node]:
        return node.arguments if isinstance(node, tree.Call) else node.children()

    def variables(self, node: Node) -> list[Variable]:
        return [variable for part in walk(node) if (variable := self._symbols.variables.get(part))]

    def is_steady(self, node: Node) -> bool:
        """Whether inactive work-items get the active ones' value, so that a real branch can test it."""
        setting = self._ops.setting
        if not self.allows(node) or not all(map(self._is_current, self.variables(node))):
            return False
        return not setting.uniformity.exceeds(node, setting.tolerated) and self.use(node)

    def is_current(self, node: Node) -> bool:
        """Whether an inactive work-item has kept up with every variable in `node`."""
        return self.allows(node) and all(map(self._is_current, self.variables(node)))

    def _is_current(self, variable: Variable) -> bool:
        if variable in self.shared:
            return True
        changes = [variable.position, *(position for position, _ in variable.writes)]
        return not variable.escapes and max(changes) <= self.region

    def is_fixed(self, node: Node) -> bool:
        """Whether the value is one constant when the kernel is built."""
        return (
            self.allows(node)
            and self.is_constant(node)
            and self.counters.keys().isdisjoint(self.variables(node))
        )

    def is_constant(self, node: Node) -> bool:
        """Whether the value is fixed when the kernel is built, or is a counter between such values."""
        variables = self.variables(node)
        fixed = (
            v in self.counters or (v.definition and self._symbols.constant(v.definition) is not None)
            for v in variables
        )
        return all(fixed) and not any(isinstance(part, tree.Call) for part in walk(node))
