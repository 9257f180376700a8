"""Replaces each statement of inline PTX by a block of OpenCL C, and keeps the original beside it."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass

from clport.base.caching import cached_property
from clport.base.diagnostics import Report
from clport.catalog import space_marks
from clport.catalog.warps import CARRY
from clport.compiler.analysis import portable_branches
from clport.compiler.edits import Edit, Edits, Layout, Mark, Piece, after, before
from clport.compiler.lower.ptx import parsing
from clport.compiler.lower.ptx.carries import Carries, Link
from clport.compiler.lower.ptx.errors import OTHERWISE, PtxError, needs_defines
from clport.compiler.lower.ptx.instructions import Translator
from clport.compiler.lower.ptx.operands import Binding, Expressions, Line
from clport.compiler.lower.ptx.registers import Registers, Surroundings, bits_type
from clport.compiler.lower.ptx.statements import Site, Statement, sites
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.builds import open_macros
from clport.compiler.sema.unit import Function, Unit
from clport.compiler.variability.expansions import Expansions, spelling
from clport.options import Options
from clport.syntax.branches import Branches
from clport.syntax.tokens import Invocation


@dataclass
class _Block:
    statement: Statement
    entry: list[Line]
    lines: list[str]
    exit: list[Line]
    registers: Registers
    translator: Translator

    def edit(self, has_own_carry: bool) -> Edit:
        first, *_, last = self.statement.tokens
        return Edit(before(first), after(last), tuple(self._pieces(has_own_carry)))

    def _pieces(self, has_own_carry: bool) -> Iterator[Piece]:
        """The inputs have the first line, each instruction has its own, and the outputs have the last."""
        yield from ("{", *[f" uint {CARRY}[1] = {{0}};"] * has_own_carry)
        yield from (piece for each in self.entry for piece in (" ", *each))
        yield Layout.INDENT
        yield from (piece for each in self.lines for piece in (Layout.LINE, each))
        yield Layout.LINE
        yield from (piece for each in self.exit for piece in (*each, " "))
        yield from ("}", Layout.DEDENT)


class Translation:
    def __init__(self, unit: Unit, expansions: Expansions, options: Options, report: Report) -> None:
        self._unit, self._expansions, self._report = unit, expansions, report
        self._defines = options.defines or {}
        self._bodies, self._branches = Bodies(unit), Branches(unit.program)
        self._expressions: dict[Function, Expressions] = {}

    def edits(self, with_guarded: bool) -> Edits:
        """`with_guarded` adds the PTX under the host's conditions, of which any that has no port stays."""
        edits = Edits()
        blocks = {each: list(self._blocks(each, sites(each, with_guarded))) for each in self._unit.functions}
        carries = Carries(self._unit, {each: self._links(each, own) for each, own in blocks.items()})
        edits.marks += ((each,) for each in carries.marks())
        for function, own in blocks.items():
            for statement, error in carries.faults(function, {each.statement.keyword.place for each in own}):
                self._refuse(statement, error)
            declared = [space_marks.CARRY.spelled()] * carries.declares(function)
            for register in (register for block in own for register in block.registers.lasting):
                declared.append(space_marks.REGISTER.spelled(bits_type(register.width), register.variable))
            if declared:
                opening = function.item.tokens[function.item.body]
                edits.marks.append((Mark(opening, after=f" {' '.join(declared)}"),))
            for block in own:
                has_own_carry = block.translator.sets_carry and function not in carries.holders
                edits.tokens.append(block.edit(has_own_carry))
                edits.forks.append((block.statement.keyword, block.statement.tokens[-1]))
                edits.opened += _uses_to_open(block.statement)
        return edits

    def _links(self, function: Function, blocks: list[_Block]) -> list[Link]:
        return [
            Link(block.statement, self._expressions[function], use.takes_carry, use.always_sets_carry)
            for block in blocks
            if (use := block.translator).sets_carry or use.takes_carry
        ]

    def _blocks(self, function: Function, found: list[Site]) -> Iterator[_Block]:
        """Only the statements that every build has can share registers."""
        firm = [site.builds[0] for site in found if not site.is_guarded]
        later_words = Counter(word for each in firm for word in parsing.words(each.text))
        around, is_whole = Surroundings(later_words=later_words), True
        for site in found:
            statement = site.builds[0]
            if not site.is_guarded:
                later_words -= Counter(parsing.words(statement.text))
            try:
                self._check_builds(site)
                block = self._block(function, statement, Surroundings() if site.is_guarded else around)
            except PtxError as error:
                if not site.is_guarded:
                    self._refuse(statement, error)
                    is_whole = False
                continue
            registers = block.registers
            if not site.is_guarded:
                count = around.count + len(registers.lasting)
                around = Surroundings(registers.open_scopes, later_words, count)
            if not (site.is_guarded and registers.depth):
                yield block
        if is_whole and around.scopes[1:]:
            self._refuse(firm[-1], PtxError("the function's PTX leaves a `{` open", "close it"))

    def _refuse(self, statement: Statement, error: PtxError) -> None:
        token = statement.keyword if error.position is None else statement.string_at(error.position)
        branch = portable_branches.advice(self._unit.program, statement.keyword, self._defines)
        advice = branch if branch and error.advice is OTHERWISE else error.advice
        self._report.error(error.code, token.shown_at, error.message, advice)

    def _block(self, function: Function, statement: Statement, around: Surroundings) -> _Block:
        operands = statement.operands()
        if function not in self._expressions:
            self._expressions[function] = Expressions(self._unit, self._bodies, function)
        expressions = self._expressions[function]
        taken = self._own_names.union(each.name for each in expressions.body.symbols.declared)
        bindings = (Binding(each, expressions.body) for each in expressions.readings(operands))
        first, *others = (_translated(statement, each, around, taken) for each in bindings)
        if any(each.edit(False).key != first.edit(False).key for each in others):
            raise needs_defines("an operand of this `asm` has another type in some builds")
        return first

    @cached_property
    def _own_names(self) -> set[str]:
        return {*self._unit.named, *self._unit.macro_names, *self._unit.global_names}

    def _check_builds(self, site: Site) -> None:
        """Raises `PtxError` unless one text can stand for the statement in every build."""
        statement = site.builds[0]
        first, *_, last = statement.tokens
        has_conditions = self._branches.between(first.site, last.site)
        spelled = (each.tokens if has_conditions else each.own_tokens for each in site.builds)
        if len({tuple(map(spelling, each)) for each in spelled}) > 1:
            raise needs_defines("this PTX differs among builds")
        made = (
            each for each in statement.strings if self._unit.sources.text(each.start, each.end) != each.text
        )
        for use in filter(None, (each.invocation for each in made)):
            if names := sorted(self._open_macros[each] for each in use.macros & self._open_macros.keys()):
                raise needs_defines(f"this PTX may spell `{names[0]}`, which the host can set")
        for use in _uses_to_open(statement):
            if conflict := self._expansions.conflict_in(use):
                raise needs_defines(conflict.message)
        if not self._branches.are_level(first.site, last.site):
            raise PtxError("an `#if` holds only a part of this `asm`", "put all of it in each branch")

    @cached_property
    def _open_macros(self) -> dict[int, str]:
        return {each.line.start: each.name for each in open_macros(self._unit)}


def _uses_to_open(statement: Statement) -> list[Invocation]:
    """Returns the macro uses that spell the statement itself, as against its operands' expressions."""
    return list(dict.fromkeys(each.invocation for each in statement.own_tokens if each.invocation))


def _translated(
    statement: Statement, binding: Binding, around: Surroundings, taken: Container[str]
) -> _Block:
    # The first reading finds the inputs that are addresses, which stay pointers in the second.
    Translator(Registers(binding.registers, around), taken).lines(statement.text)
    translator = Translator(registers := Registers(binding.registers, around), taken)
    lines = translator.lines(statement.text)
    return _Block(statement, binding.entry(), lines, binding.exit(), registers, translator)
