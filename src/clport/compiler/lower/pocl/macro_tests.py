"""The workaround for `REPEATS_FULL_SWITCH` in a host's macro, which takes no marks: the build stops."""

from collections.abc import Iterator, Mapping
from textwrap import wrap

from clport.compiler.analysis.hosts.host_macros import unknown_calls
from clport.compiler.analysis.hosts.host_uses import HostUse
from clport.compiler.lower.checks.check_sites import under
from clport.compiler.lower.checks.mention_check import WIDTH, for_each
from clport.compiler.lower.pocl.full_switches import narrows, truth_values
from clport.compiler.sema.body import Body
from clport.syntax import tree
from clport.syntax.tree import Node

_AS_TESTS = {"if": "?", "while": "?", "for": "? ? ? ?", "switch": "? ? ? ?"}
"""The check counts question marks, and four may be a case for every value."""


def in_context(body: Body, uses: list[HostUse]) -> list[HostUse]:
    """Adds to each spelling what the source does beside the macro and no mark hides.

    That is `%` for an argument that it narrows, and `!` for a result that it may test.
    """
    calls = unknown_calls(body)
    narrowed = {each.first.place for each in calls if any(map(narrows, each.children()[1:]))}
    tested = {each.first.place for value in truth_values(body) for each in _operands(value)}

    def spelled(use: HostUse) -> str:
        is_tested = use.token.place in tested or use.arguments is None
        return use.spelling + " %" * (use.token.place in narrowed) + " !" * is_tested

    return [use._replace(spelling=spelled(use)) for use in uses]


def _operands(value: Node) -> Iterator[Node]:
    if isinstance(value, tree.Parenthesized | tree.Binary | tree.Cast):
        for each in value.children():
            yield from _operands(each)
    else:
        yield value


def check(spellings: Mapping[str, set[str]]) -> str:
    """Returns the lines that check uses of macros, by the condition under which a build has them."""
    lines = for_each("CLPORT_SAVE", list(_AS_TESTS))
    lines += (f"#define {keyword} {tests}" for keyword, tests in _AS_TESTS.items())
    for condition, uses in sorted(spellings.items()):
        checks = " ".join(f"CLPORT_FEW_TESTS(({each}))" for each in sorted(uses))
        rows = wrap(checks, WIDTH, break_long_words=False, break_on_hyphens=False)
        lines.append(under(condition, "\n".join(rows)))
    lines += for_each("CLPORT_RESTORE", list(_AS_TESTS))
    return under("defined(POCL_DEVICE_ADDRESS_BITS)", "\n".join(lines))
