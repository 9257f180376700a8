"""Tells the types that only a host's macro gives from those that merely differ among a template's builds."""

from clport.compiler.sema.ambiguity import OVERLOADED
from clport.compiler.sema.names import Symbols
from clport.compiler.sema.types import NAMED, UNKNOWN
from clport.syntax import tree
from clport.syntax.language import PRIMITIVES
from clport.syntax.terminals import TYPEOF


class HostTypes:
    """These are the host's types in the tree of all the builds of one function."""

    def __init__(self, definition: tree.FunctionDefinition, symbols: Symbols) -> None:
        self._symbols = symbols
        self._types = symbols.types
        self._parameters = {
            each.declarators[0]: each for each in (*definition.parameters, *definition.restated)
        }

    def decide(self, node: tree.Node) -> bool:
        """Whether the host decides an expression's type, so that it is unknown in each build as well."""
        if self._types.of(node).is_known:
            return False
        match node:
            case tree.Choice():
                return all(map(self.decide, node.options))
            case tree.Name() if variable := self._types.variables.get(node):
                own = (
                    self._parameters.get(each) or self._symbols.parent[each] for each in variable.declarators
                )
                return all(isinstance(each, tree.Declaration) and self._is_hosts(each) for each in own)
            case tree.Name():
                return node in self._symbols.host_names
            case tree.Cast():
                return self._is_hosts(node.type)
            case tree.Subscript() | tree.Member():
                return self.decide(node.base)
            case tree.Call():
                callee = self._types.file.callees.of(node)
                return callee.is_unknown or (
                    callee.name in OVERLOADED and any(map(self.decide, node.arguments[:1]))
                )
            case tree.Conditional():
                return self.decide(node.otherwise) or self.decide(node.then or node.condition)
            case tree.Binary() if node.operator != ",":
                return self.decide(node.left) or (
                    node.operator not in ("<<", ">>") and self.decide(node.right)
                )
            case tree.Unary() | tree.Parenthesized():
                return self._types.of(node) is UNKNOWN and self.decide(node.children()[0])
        return False

    def _is_hosts(self, declaration: tree.Declaration) -> bool:
        own = self._types.file.unit.type_names
        return not self._types.has_own_types and not any(
            each.specifiers.record
            or word in NAMED
            or word in PRIMITIVES
            or word in own
            or word.startswith(tuple(TYPEOF))
            for each in (declaration, *declaration.alternatives)
            for word in each.specifiers.words
        )
