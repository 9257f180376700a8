"""Makes a build fail where a host's macro or type is not the kind of integer that a proof assumed."""

from collections.abc import Iterator
from math import inf

from clport.compiler.analysis.assumptions import Assumptions, assumptions_of
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.check_sites import CheckSites, assertion
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Function

_LAST_INTEGER_CLASS = 4
"""`__builtin_classify_type` gives 1 to 4 for integers, characters, enumerations and `bool`."""


def run(context: PassContext, plan: Plan) -> Edits:
    sites = CheckSites(context.unit)
    for function, body in context.analysis.bodies.items():
        for name, check in _checks(assumptions_of(body)):
            _add(sites, function, name, check)
    return Edits(text=sites.edits())


def _add(sites: CheckSites, function: Function, name: str, check: str) -> None:
    """A build that leaves the name undefined either does not use it, or has it from a declaration."""
    sites.add(sites.after(function, {name}), f"#ifdef {name}\n{check}\n#endif")


def _checks(assumed: Assumptions) -> Iterator[tuple[str, str]]:
    for name, (low, high) in sorted(assumed.ranges.items()):
        tests = [_is_integer(name)]
        tests += [f"(long)({name}) >= {low:.0f}"] if low > -inf else []
        tests += [f"(long)({name}) <= {high:.0f}"] if high < inf else []
        test = f"__builtin_constant_p({name}) ? {' && '.join(tests)} : 0"
        yield name, assertion(f"a_new_port_for_this_value_of_{name}", test)
    for name in sorted(assumed.constants - assumed.ranges.keys()):
        yield name, assertion(f"a_new_port_for_this_value_of_{name}", f"__builtin_constant_p({name})")
    for spelling, bits in sorted(assumed.widths.items()):
        name = spelling.partition("(")[0].strip()
        test = f"{_is_integer(f'*({spelling} *)0')} && sizeof({spelling}) >= {-(-bits // 8)}"
        yield name, assertion(f"a_new_port_for_this_type_of_{name}", test)


def _is_integer(value: str) -> str:
    return f"__builtin_classify_type({value}) - 1u < {_LAST_INTEGER_CLASS}"
