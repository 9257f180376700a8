"""Rewrites the definitions, prototypes and calls of the kernels that are also called."""

from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.lower.first_line import opening
from clport.compiler.lower.launch.helpers import is_prototype
from clport.compiler.outlining.replacements import OutliningError, Replacements
from clport.compiler.outlining.variables import KernelVariables, Storage
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.parameters import declarations
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function, Unit, call_openings, reachable
from clport.compiler.variability.expansions import STEP, spell
from clport.compiler.variability.unfolding import Unfolding
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError
from clport.syntax.tokens import closing

_OWN_NAME = ("__func__", "__FUNCTION__")
_HELPER = "_clport_body"
"""It ends the helper's name. The prefix `clport_` is refused in a source, which the new text becomes."""


def called_kernels(analysis: AnalysisResults) -> set[str]:
    """Returns the names of the kernels that are called, and whose own port would not do for that."""
    unit = analysis.unit
    called = {callee for function in unit.functions for callee in function.callees if callee.is_kernel}
    in_port = set(reachable(analysis.kernels)) if called else set()
    return {
        kernel.name
        for kernel in called
        if unit.is_padded
        or kernel in analysis.convergent
        or any(each.builtins for each in kernel.reach)
        or (kernel in in_port and _has_local_variables(analysis.body_of(kernel)))
    }


def _has_local_variables(body: Body | None) -> bool:
    """Such variables take room from the caller's scratch, and not every driver lets a callee have them."""
    return body is not None and any(each.space is Space.LOCAL for each in body.symbols.declared)


def outline(unit: Unit, names: set[str]) -> Unfolding:
    """Returns the source with the bodies of these kernels in helpers. Raises `OutliningError`."""
    return _Outliner(unit, names).outline()


class _Outliner:
    def __init__(self, unit: Unit, names: set[str]) -> None:
        self._unit = unit
        self._names = names
        self._replacements = Replacements(unit)
        self._storage: dict[str, dict[str, Storage]] = {name: {} for name in names}
        """For each of the kernels, the memory of its own `__local` variables."""

    def outline(self) -> Unfolding:
        unit = self._unit
        kernels = (function for name in sorted(self._names) for function in unit.named[name])
        builds = [build for kernel in kernels for build in self._builds(kernel)]
        variables = [self._variables(body, item) for body, item in builds]
        for (body, item), own in zip(builds, variables, strict=True):
            self._split(body, item, own.constants)
        passing = {name for name in unit.named if self._needs(name)}
        for item in unit.distinct_items:
            for name, index in call_openings(item, self._names | passing):
                self._redirect(item, name, index)
            if item.body and item.is_kernel and item.name in passing - self._names:
                self._replacements.append(opening(item), self._declarations(item.name))
        return self._replacements.applied()

    def _builds(self, function: Function) -> list[tuple[Body, Item]]:
        head = function.item.name_token or function.item.tokens[0]
        if not function.is_kernel or function.item.host_named:
            raise OutliningError("its name may mean another function", head)
        try:
            return list(zip(Bodies(self._unit).each_build(function), function.items, strict=True))
        except ParseError as error:
            raise OutliningError(f"it cannot be parsed: {error.message}", head) from None

    def _variables(self, body: Body, item: Item) -> KernelVariables:
        found, known = KernelVariables(body, item, self._replacements), self._storage[item.name]
        if found.storage or found.constants:
            self._replacements.keep_whole(item.tokens[item.body], item.tokens[-1])
        for name, storage in found.storage.items():
            known[name] = Storage(*map(max, storage, known.get(name, storage)))
        return found

    def _needs(self, name: str) -> dict[str, Storage]:
        """Returns the memory of all the `__local` variables that a call of the function reaches."""
        reached = sorted({each.name for each in reachable(self._unit.named[name])} & self._names)
        return {key: storage for each in reached for key, storage in self._storage[each].items()}

    def _declarations(self, name: str) -> str:
        return "".join(f"\n{STEP}{storage.declaration(key)}" for key, storage in self._needs(name).items())

    def _new_parameters(self, name: str) -> list[str]:
        return [f"__local uint4 *{key}" for key in self._needs(name)]

    def _helper_head(self, item: Item, name: str, index: int) -> str:
        """Returns the helper's head, given the index of the parenthesis in one of the kernel's."""
        own = spell(item.tokens[index + 1 : closing(item.tokens, index)], self._unit.sources)
        parameters = [*self._new_parameters(name), *([] if own in ("", "void") else [own])]
        return f"void {name}{_HELPER}({', '.join(parameters) or 'void'})"

    def _split(self, body: Body, item: Item, constants: list[str]) -> None:
        """Ends the kernel at its opening brace, and starts the helper there."""
        brace, head = item.tokens[item.body], self._helper_head(item, item.name, item.parameters)
        arguments = [each.name for each in body.symbols.parameters]
        listed = [] if item.inside(item.parameters) in ([], ["void"]) else declarations(item)
        if len(listed) != len(arguments) or not all(arguments):
            raise OutliningError("a host's macro stands among its parameters", brace)
        call = f"{item.name}{_HELPER}({', '.join([*self._needs(item.name), *arguments])});"
        kernel = f"{{{self._declarations(item.name)}\n{STEP}{head};\n{STEP}{call}\n}}"
        self._replacements.replace(brace, "\n".join([kernel, *constants, f"{head} {{"]))
        for index in item.positions(_OWN_NAME):
            self._replacements.replace(item.tokens[index], f'"{item.name}"')

    def _redirect(self, item: Item, name: str, index: int) -> None:
        """Rewrites the call or the head whose parenthesis is at `index`."""
        is_inside, end = 0 < item.body < index, closing(item.tokens, index)
        if item.texts[end + 1] == ";":
            self._replacements.keep_whole(item.tokens[index - 1 if is_inside else 0], item.tokens[end + 1])
        elif is_inside or not item.is_kernel:
            self._replacements.keep_whole(item.tokens[index - 1], item.tokens[end])
        if is_inside and not is_prototype(self._unit, item, index):
            if name in self._names:
                token = item.tokens[index - 1 if item.texts[index - 1] == name else index - 2]
                self._replacements.replace(token, name + _HELPER)
            self._prepend(item, index, list(self._needs(name)))
        elif not any(each.is_kernel for each in self._unit.named[name]):
            self._prepend(item, index, self._new_parameters(name))
        elif name in self._names and (is_inside or not item.body):
            semicolon = item.tokens[item.texts.index(";", index)]
            self._replacements.append(semicolon, f" {self._helper_head(item, name, index)};")

    def _prepend(self, item: Item, index: int, texts: list[str]) -> None:
        """Puts parameters or arguments first in the list that opens at `index`."""
        if texts and item.inside(index) == ["void"]:
            self._replacements.replace(item.tokens[index + 1], ", ".join(texts))
        elif texts:
            self._replacements.append(item.tokens[index], ", ".join(texts) + ", " * bool(item.inside(index)))
