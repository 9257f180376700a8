"""Writes the lines that stop a build in which a host's macro expands to certain names.

They measure the text that the macro expands to, define the names away, and measure it again. That needs no
types, so it serves values, statements and lists alike.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from textwrap import wrap

from clport.catalog import standard
from clport.catalog.builtins import BUILTINS
from clport.compiler.lower.checks.check_sites import assertion, under
from clport.compiler.sema.unit import Unit

CONTEXT = "clport_sg"
"""The macro of every shim passes it on."""
_QUERIES = frozenset(name for name, row in BUILTINS.items() if row.family == "queries")
"""These are right wherever they stand, so a host's macro may hold them."""
WIDTH = 100


@dataclass
class MentionCheck:
    spellings: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The uses of macros, by the condition under which a build has them."""
    names: set[str] = field(default_factory=set)

    def spelled(self, unit: Unit, need: str) -> str:
        terms = [under(test, _length(each)) for test, each in sorted(self.spellings.items())]
        words = {word for each in self.spellings.values() for word in re.findall(r"\w+", " ".join(each))}
        names = sorted(self.names - words)
        test = _lacks(unit, terms, names)
        queries = sorted(_QUERIES & unit.words) if CONTEXT in self.names else []
        allowing = (f"#undef {name}\n#define {name}()" for name in queries)
        saved, restored = (for_each(each, names + queries) for each in ("CLPORT_SAVE", "CLPORT_RESTORE"))
        return "\n".join([*saved, *allowing, assertion(need, test), *restored])


def may_be_macro(unit: Unit, name: str) -> bool:
    """Whether the source, the host or the driver may have a macro of this name."""
    is_tested = any(name in each.outside_names for each in unit.configurations)
    is_built_in = bool(standard.function(name)) or name in BUILTINS
    return is_built_in or is_tested or unit.program.definitions.has(name)


def _lacks(unit: Unit, terms: list[str], names: list[str]) -> str:
    hiding = (f"#undef {name}\n" * may_be_macro(unit, name) + f"#define {name}" for name in names)
    return "\n".join(["", *terms, "    + 0 ==", *hiding, *terms, "    + 0"])


def _length(spellings: set[str]) -> str:
    rows = wrap(" ".join(sorted(spellings)), WIDTH, break_long_words=False, break_on_hyphens=False)
    return "    + CLPORT_LENGTH((" + "\n        ".join(rows) + "))"


def for_each(macro: str, names: list[str]) -> list[str]:
    return wrap(" ".join(f"{macro}({name})" for name in names), WIDTH, break_long_words=False)
