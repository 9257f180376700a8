"""The LALR tables that Lark makes from the grammar, cached as plain data.

Building them takes most of a second and importing Lark a tenth of one, so both happen only when the
grammar has changed.
"""

import contextlib
import marshal
import sys
import zlib
from functools import cache
from typing import Any, NamedTuple

from clport.base import resources
from clport.version import __version__

END = "$END"


class Tables(NamedTuple):
    actions: list[dict[str, int]]
    """For each state and symbol: the next state, or `~n` to reduce by rule `n`."""
    rules: list[tuple[str, int, str, bool]]
    """Each rule's name, length and builder, and whether a child is a list to splice in."""
    start: int
    accept: int


@cache
def load() -> Tables:
    grammar = (resources.data_folder("grammars") / "opencl.lark").read_bytes()
    folder = resources.cache_folder("grammar")
    if folder is None:
        return _build(grammar.decode())
    path = folder / f"{__version__}-{sys.implementation.cache_tag}-{zlib.crc32(grammar):08x}"
    if data := resources.read_cached(path):
        return Tables(*marshal.loads(data))
    tables = _build(grammar.decode())
    with contextlib.suppress(OSError):
        resources.write_cached(path, marshal.dumps(tuple(tables)))
    return tables


def _build(grammar: str) -> Tables:
    import lark
    from lark.parsers.lalr_analysis import Shift

    parser = lark.Lark(grammar, parser="lalr", lexer="basic", keep_all_tokens=True, maybe_placeholders=False)
    table: Any = parser.parse_interactive("").parser_state.parse_conf.parse_table
    spelling = {terminal.name: terminal.pattern.value for terminal in parser.terminals}
    numbers = {rule: index for index, rule in enumerate(parser.rules)}
    actions = [
        {
            sys.intern(str(spelling.get(symbol, symbol))): argument if action is Shift else ~numbers[argument]
            for symbol, (action, argument) in table.states[state].items()
        }
        for state in range(len(table.states))
    ]
    rules = [
        (
            sys.intern(str(rule.origin.name)),
            len(rule.expansion),
            str(rule.alias or ""),
            any(symbol.name.startswith("_") for symbol in rule.expansion if not symbol.is_term),
        )
        for rule in parser.rules
    ]
    return Tables(actions, rules, table.start_states["start"], table.end_states["start"])
