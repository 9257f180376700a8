"""Takes a choice between pointers to two spaces out to the accesses that go through it.

`(c ? a : b)[i]` becomes `c ? a[i] : b[i]`. A variable that such a choice initializes becomes two, and a flag
that picks one at each use. The pointers in the new text are still generic, so inference then reads it again.
"""

from collections.abc import Iterator

from clport.catalog import space_marks
from clport.catalog.operations import Effect
from clport.compiler.edits import Edit, Edits, after, before
from clport.compiler.lower.language.spaces.changes import Change
from clport.compiler.lower.language.spaces.excerpts import Excerpts
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.types import Pointer
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.expansions import Expansions
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node


def edits_for(unit: Unit, choices: list[Token], expansions: Expansions) -> Edits:
    """`choices` has the last token of each `?:`. Those that cannot be taken out, or that overlap, stay."""
    edits, excerpts, bodies = Edits(), Excerpts(unit, expansions), Bodies(unit)
    ends = {each.place for each in choices}
    for function in unit.functions:
        has_one = any(token.place in ends for item in function.items for token in item.tokens)
        if has_one and (body := bodies.of(function)):
            taken: set[Node] = set()
            for node in (each for each in body.symbols.branching if each.last.place in ends):
                texts = (
                    dict(_Splitter(body, node, excerpts).texts())
                    if isinstance(node, tree.Conditional)
                    else {}
                )
                inside = {each for place in texts for each in tree.walk(place)}
                if taken.isdisjoint(inside):
                    taken |= inside
                    edits.tokens += (Edit(before(each), after(each), (text,)) for each, text in texts.items())
                    statements = (_statement_of(body, each) for each in texts)
                    edits.forks += ((each.first, each.last) for each in statements)
    edits.conflicts += excerpts.conflicts
    return edits


def _statement_of(body: Body, node: Node) -> Node:
    """A fork of a whole statement leaves its lines whole."""
    parent = body.enclosing(node, tree.ExpressionStatement, tree.Declaration, tree.Jump, tree.Block)
    return (
        node
        if parent is None or isinstance(parent, tree.Block) or isinstance(node, tree.Declaration)
        else parent
    )


class _Splitter:
    def __init__(self, body: Body, choice: tree.Conditional, excerpts: Excerpts) -> None:
        self._body, self._choice, self._excerpts = body, choice, excerpts

    def texts(self) -> Iterator[tuple[Node, str]]:
        """Yields each node to replace, with its new text, or nothing."""
        choice = self._choice
        if not choice.then or before(choice).is_inside_macro or after(choice).is_inside_macro:
            return
        access = self._access(choice)
        arms = ([self._instead(choice, f"({self._text(arm)})")] for arm in (choice.then, choice.otherwise))
        first, second = (self._text(access, each) for each in arms)
        parent = self._body.symbols.parent[access]
        if isinstance(parent, tree.Declarator) and isinstance(self._body.types.of(parent), Pointer):
            yield from self._variable(parent, first, second)
        elif self._may_branch(access):
            yield access, self._either(access, self._text(choice.condition), first, second)

    def _variable(self, declarator: tree.Declarator, first: str, second: str) -> Iterator[tuple[Node, str]]:
        symbols, variable = self._body.symbols, self._body.symbols.variables[declarator]
        declaration = symbols.parent[declarator]
        names = [
            node for node, each in symbols.variables.items() if each is variable and node is not declarator
        ]
        accesses = {self._access(name) for name in names}
        is_plain = isinstance(symbols.parent[declaration], tree.Block) and len(variable.declarators) == 1
        is_hidden = bool(symbols.host_names) or any(each.is_unknown for each in self._body.calls.values())
        if not is_plain or is_hidden or declaration.children()[0] is not declarator:
            return
        if not all(map(self._may_branch, accesses)) or not declarator.name or not declarator.initializer:
            return
        flag, other = f"{variable.name}_clport_first", f"{variable.name}_clport_second"
        renamed = [Change(each, text=other) for each in (declarator.name, *(name.first for name in names))]
        twin = self._excerpts.of(declarator.first, declarator.last, renamed, ()).text
        values = f"{flag} ? {first} : 0, {twin} = {flag} ? 0 : {second}"
        whole = self._text(declaration, [self._instead(declarator.initializer, values)])
        yield declaration, f"const bool {flag} = {self._text(self._choice.condition)}; {whole}"
        for access in (each for each in accesses if accesses.isdisjoint(self._body.ancestors(each))):
            yield access, self._either(access, flag, self._text(access), self._text(access, renamed))

    def _access(self, pointer: Node) -> Node:
        """Returns the smallest expression around a pointer that is neither an address nor a place."""
        node, parents = pointer, self._body.symbols.parent
        while True:
            user = parents[node]
            is_address = isinstance(self._body.types.of_value(node), Pointer)
            is_part = isinstance(user, tree.Subscript | tree.Member) and user.base is node
            is_update = isinstance(user, tree.Assignment) and user.target is node
            is_operand = isinstance(user, tree.Unary) and (is_address or user.operator in ("&", "++", "--"))
            is_used = isinstance(user, tree.Cast | tree.Call) or getattr(user, "operator", ",") not in (
                ",",
                "&&",
                "||",
                "=",
            )
            if not (
                isinstance(user, tree.Parenthesized)
                or is_part
                or is_update
                or is_operand
                or (is_address and is_used)
            ):
                return node
            node = user

    def _may_branch(self, access: Node) -> bool:
        """Work-items must not part around what they do together."""
        return not self._body.effects.of(access) & (Effect.CONVERGENT | Effect.LABEL | Effect.JUMP)

    def _either(self, access: Node, test: str, first: str, second: str) -> str:
        user = self._body.symbols.parent[access]
        if isinstance(user, tree.ExpressionStatement) or (
            isinstance(user, tree.Loop) and user.step is access
        ):
            return f"{test} ? (void)({first}) : (void)({second})"
        return space_marks.EITHER.spelled(*(f"({each})" for each in (test, first, second)))

    def _instead(self, node: Node, text: str) -> Change:
        return Change(node.first, text=text, last=node.last)

    def _text(self, node: Node, changes: list[Change] | None = None) -> str:
        return self._excerpts.of(node.first, node.last, changes or (), ()).text.replace("\r\n", "\n")
