"""The workaround for `REPEATS_FULL_SWITCH` in a host's macro, which takes no marks: the build stops."""

from collections.abc import Mapping
from textwrap import wrap

from clport.compiler.lower.checks.check_sites import under
from clport.compiler.lower.checks.mention_check import WIDTH, for_each

_AS_TESTS = {"if": "?", "while": "?", "for": "? ? ? ?", "switch": "? ? ? ?"}
"""The check counts question marks, and four may be a case for every value."""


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
