"""Whether a unit needs porting, and what in it cannot be ported."""

from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate

from clport.base.diagnostics import Code, Report
from clport.catalog import arithmetic, blocked, extensions
from clport.catalog.builtins import BUILTINS, Builtin
from clport.compiler.sema import unported
from clport.compiler.sema.unit import Unit, arguments_at
from clport.syntax.branches import Branches
from clport.syntax.includes import written_texts
from clport.syntax.lines import CODE, Line
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration, Program
from clport.syntax.tokens import Token

_NESTING = {"(": 1, "[": 1, "{": 1, ",": 0, ")": -1, "]": -1, "}": -1}


def pragma_extension(line: Line) -> str:
    """Returns the sub-group extension that a line enables or disables, if it does."""
    words = [token.text for token in line.tokens] if line.name == "pragma" else []
    is_extension = words[:2] == ["OPENCL", "EXTENSION"] and len(words) > 2
    return words[2] if is_extension and extensions.is_sub_group_extension(words[2]) else ""


def tested_macros(unit: Unit) -> set[str]:
    return {name for configuration in unit.configurations for name in configuration.outside_names}


def size_attributes(unit: Unit) -> set[str]:
    """Returns the size attributes and their hints, as the unit spells them."""
    return unit.words.intersection(extensions.ATTRIBUTE_SPELLINGS)


def may_need_porting(program: Program, defines: Mapping[str, str]) -> bool:
    """Whether the text suggests anything to port, so that other files are never parsed."""
    texts = written_texts(program)
    if texts is None:
        return True
    texts += defines.values()
    if any(map(extensions.HINT.search, texts)):
        return True
    if not any("##" in text for text in texts) or not any(map(extensions.PIECE.search, texts)):
        return False
    return any(extensions.HINT.search(token.text) for token in program.preprocess({}).tokens if token.stem)


def needs_porting(unit: Unit, vendor: str = extensions.DEFAULT_VENDOR) -> bool:
    if any(function.builtins for function in unit.functions) or size_attributes(unit) or unit.unavailable:
        return True
    program, branches, supplied = unit.program, Branches(unit.program), extensions.supplied_macros(vendor)
    for file in unit.sources.files:
        for line in program.lines(file):
            if line.name in ("define", CODE) or (line.name == "pragma" and pragma_extension(line)):
                tests = " ".join(
                    each.opener.text + " " + each.branch.text for each in branches.around(line.start)
                )
                if line.name == "pragma":
                    if pragma_extension(line) not in tests:
                        return True
                elif any(name in tests for name in supplied) and line.tokens:
                    return True
    return False


def unread_uses(unit: Unit) -> Iterator[Token]:
    """Yields each name of a vendor's in the branches that no configuration took."""
    for branch in unit.unexplored:
        for line in unit.program.lines_between(branch.line.end, branch.end):
            yield from _vendor_names(unit, line)


def may_hide_a_use(unit: Unit) -> bool:
    """Whether a build that clport found no way to read may have a built-in, though no other has one."""
    lines = (line for file in unit.sources.files for line in unit.program.lines(file))
    is_named = any(any(_vendor_names(unit, line)) for line in lines)
    return is_named and bool(unit.unexplored or unit.gaps())


def _vendor_names(unit: Unit, line: Line) -> Iterator[Token]:
    for token in line.tokens if line.name in ("define", CODE) else ():
        name = token.text
        is_listed = name in BUILTINS or name in extensions.ATTRIBUTE_SPELLINGS
        if (
            name not in unit.named
            and name not in unit.program.kept
            and (is_listed or name in arithmetic.FUNCTIONS)
        ):
            yield token


def block_calls(unit: Unit) -> Iterator[tuple[list[Builtin], Token, int]]:
    """Yields each call that may be a block read or write, with the number of its arguments."""
    for builtins, item, index in unit.builtin_calls:
        if any(each.kind.is_block for each in builtins):
            yield builtins, item.tokens[index], count_arguments(item, arguments_at(item, index) or index + 1)


def has_image_blocks(unit: Unit) -> bool:
    return any(row.is_on_image(count) for rows, _, count in block_calls(unit) for row in rows)


def count_arguments(item: Item, opening: int) -> int:
    texts = item.inside(opening)
    commas = depth = 0
    for text in filter(_NESTING.__contains__, texts):
        depth += _NESTING[text]
        commas += text == "," and not depth
    return commas + 1 if texts else 0


def with_hidden_arguments(unit: Unit) -> set[str]:
    """Returns the built-ins with a call whose arguments a macro would not count as the compiler does."""
    return {
        rows[0].name
        for rows, item, index in unit.builtin_calls
        if hides_arguments(item, opening := arguments_at(item, index) or index + 1)
        or may_be_given_a_list(unit, item, opening, min(row.arguments for row in rows))
    }


def hides_arguments(item: Item, opening: int) -> bool:
    """Whether a call has commas in braces, or one between its arguments that another macro brings."""
    inside = item.inside(opening)
    first, *tokens, last = item.tokens[opening : opening + len(inside) + 2]
    depths = accumulate((text in "([") - (text in ")]") for text in inside)
    commas = (token for token, depth in zip(tokens, depths, strict=True) if token.text == "," and not depth)
    return "{" in inside or any(not first.start < each.start < last.start for each in commas)


def may_be_given_a_list(unit: Unit, item: Item, opening: int, count: int) -> bool:
    """Whether a call has fewer than `count` arguments, and a host's macro that may hold the others."""
    if count_arguments(item, opening) >= count:
        return False
    return any(word.isupper() and unit.program.is_open(word) for word in item.inside(opening))


def uses_blocks(unit: Unit) -> bool:
    return any(row.kind.is_block for function in unit.functions for row in function.builtins)


def check(unit: Unit, report: Report, listed: Collection[str] = ()) -> None:
    """`listed` are the extensions that the device is known to have."""
    for configuration in unit.configurations:
        _check_directives(unit, configuration, report)
    _check_prefixes(unit, report)
    for _, name, origin in unported.calls(unit):
        if origin not in listed or extensions.HINT.search(origin):
            message = f"`{name.text}`, from {origin}, {blocked.reason(name.text) or 'is not ported yet'}"
            advice = "replace it, or guard it with `#ifdef` of its extension"
            report.error(Code.UNPORTED_BUILTIN, name.shown_at, message, advice)


def _check_directives(unit: Unit, configuration: Configuration, report: Report) -> None:
    for line, constraints in configuration.errors:
        if line.name == "error" and not constraints:
            message = f"the source stops here: #error {line.text.strip()}"
            report.error(Code.ERROR_DIRECTIVE, line.start, message, "give the -D options that the host gives")
        elif line.name == "include" and configuration is unit.configurations[0]:
            message = f"cannot find the included file {line.text.strip()}"
            report.error(Code.INCLUDE, line.start, message, "add its folder with -I")


def _check_prefixes(unit: Unit, report: Report) -> None:
    reserved = {word for word in unit.words if word[:7] in ("clport_", "CLPORT_")}
    for item in unit.distinct_items if reserved else ():
        for token in (item.tokens[index] for index in item.positions(reserved)):
            if not (token.invocation and token.invocation.stands_in):
                message = f"`{token.text}` has clport's prefix"
                report.error(Code.NAME_CLASH, token.shown_at, message, "rename it")
