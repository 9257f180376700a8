"""Takes the variables that only a kernel may declare out of a body that becomes a helper's.

A `__local` variable becomes a pointer to storage that the launched kernel declares and passes down.
A `__constant` one moves to the file's scope.
"""

from typing import NamedTuple

from clport.compiler.outlining.replacements import OutliningError, Replacements
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Space
from clport.compiler.variability.expansions import spell
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.tokens import Token

_UNIT = 16
"""The size and the alignment of a `uint4`."""
_WIDEST = 128


class Storage(NamedTuple):
    """The memory of one `__local` variable."""

    size: int
    alignment: int

    def declaration(self, name: str) -> str:
        aligned = f" __attribute__((aligned({self.alignment})))" if self.alignment > _UNIT else ""
        return f"__local uint4 {name}[{-(-self.size // _UNIT)}]{aligned};"


class KernelVariables:
    """Rewrites those of one build of a kernel."""

    def __init__(self, body: Body, item: Item, replacements: Replacements) -> None:
        self._body = body
        self._item = item
        self._replacements = replacements
        self.storage: dict[str, Storage] = {}
        """What its `__local` variables need, by the name of the parameter that points to it."""
        self.constants: list[str] = []
        """The declarations that go before the helper."""
        names: dict[Variable, str] = {}
        for variable in body.symbols.declared:
            if variable.space in (Space.LOCAL, Space.CONSTANT) and not variable.is_parameter:
                earlier = sum(each.name == variable.name for each in names)
                names[variable] = f"{body.function.name}_clport_{variable.name}_{earlier + 1}"
        for variable in (each for each in names if each.space is Space.LOCAL):
            self._point_to(variable, names[variable])
        self._move({each: name for each, name in names.items() if each.space is Space.CONSTANT})

    def _point_to(self, variable: Variable, parameter: str) -> None:
        declarator, item = variable.declarators[0], self._item
        size, alignment = variable.type.size, variable.type.alignment
        if size is None or alignment is None:
            raise OutliningError(f"the size of `{variable.name}` is not known", declarator.first)
        end = item.tokens.index(declarator.last)
        is_aligned = not item.words.isdisjoint(("aligned", "__aligned__"))
        self.storage[parameter] = Storage(size, _WIDEST if is_aligned else alignment)
        declared, *uses = self._occurrences(variable)
        pointer = variable.name
        self._replacements.replace(declared, f"(*{pointer})")
        if {"goto", "switch"}.isdisjoint(item.texts[:end]):
            following = self._separator_after(end)
            self._replacements.replace(following, f" = (__local void *){parameter}{following.text}")
        else:  # a jump may pass an initializer
            pointer = f"(__typeof__({pointer})){parameter}"
        for token in uses:
            self._replacements.replace(token, f"(*{pointer})")

    def _separator_after(self, index: int) -> Token:
        depth = 0
        while depth or self._item.texts[index] not in (",", ";"):
            index += 1
            depth += (self._item.texts[index] == "(") - (self._item.texts[index] == ")")
        return self._item.tokens[index]

    def _move(self, names: dict[Variable, str]) -> None:
        symbols, tokens = self._body.symbols, self._item.tokens
        renamed = {token: name for each, name in names.items() for token in self._occurrences(each)}
        moved: set[Token] = set()
        inner = {each.name for each in symbols.declared}
        for declaration in dict.fromkeys(symbols.parent[each.declarators[0]] for each in names):
            own = tokens[tokens.index(declaration.first) : tokens.index(declaration.last) + 1]
            if stuck := next((each for each in own if each.text in inner and each not in renamed), None):
                raise OutliningError(f"a `__constant` declaration names `{stuck.text}`", stuck)
            self.constants.append(self._spelled(own, renamed))
            self._replacements.remove(declaration)
            moved.update(own)
        for token in renamed.keys() - moved:
            self._replacements.replace(token, renamed[token])

    def _spelled(self, tokens: list[Token], renamed: dict[Token, str]) -> str:
        sources, start = self._body.types.file.unit.sources, 0
        parts: list[str] = []
        for index, token in enumerate(tokens):
            if token in renamed:
                parts += spell(tokens[start:index], sources), renamed[token]
                start = index + 1
        return " ".join([*parts, spell(tokens[start:], sources)])

    def _occurrences(self, variable: Variable) -> list[Token]:
        """Returns the variable's name in its declaration and in each use."""
        types = self._body.types
        meanings = {
            node.name if isinstance(node, tree.Declarator) else node.first: each
            for node, each in (*types.variables.items(), *types.meanings.items())
        }
        item = self._item
        indices = (each for each in item.positions([variable.name]) if each > item.body)
        named = [item.tokens[each] for each in indices if item.texts[each - 1] not in (".", "->")]
        if unknown := next((token for token in named if token not in meanings), None):
            raise OutliningError(f"`{variable.name}` may mean something else here", unknown)
        return [token for token in named if meanings[token] is variable]
