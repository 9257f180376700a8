"""Refuses pipes and device-side enqueue for a target that may lack them. Both need objects of the host's.

Code that no kernel reaches is left out instead, so that the rest builds.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from clport.base.diagnostics import Code
from clport.compiler.context import PassContext
from clport.compiler.edits import Edit, Edits, after, before
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit, declared_names, reachable
from clport.compiler.sema.unported import conditions_around
from clport.options import Options
from clport.syntax.language import SCALAR_TYPES, VECTOR_BYTES
from clport.syntax.outline import Item
from clport.syntax.tokens import Token

_VERSIONS = ("__OPENCL_C_VERSION__", "__OPENCL_VERSION__")
_BEFORE_OPERAND = ("(", ",", "=", "?", ":", "return")


@dataclass(frozen=True)
class Feature:
    name: str
    macro: str
    """Its macro in OpenCL C 3.0. Every device with OpenCL C 2.x has the feature."""
    phrase: str
    code: Code
    advice: str
    types: frozenset[str]
    functions: frozenset[str]
    token: str
    """The token of its own syntax, which also has an older meaning."""
    is_syntax: Callable[[Unit, Item, int], bool]
    hint: re.Pattern[str]

    def may_be_missing(self, options: Options) -> bool:
        if (profile := options.profile) is None:
            return options.features is None  # or else an earlier port was made for a profile that has it
        return not (profile.has(self.macro) or (2, 0) <= (profile.language or (1, 0)) < (3, 0))

    @property
    def trigger(self) -> Trigger:
        return Trigger(
            lambda options: self.hint if self.may_be_missing(options) else None,
            lambda unit, _: any(self.uses(unit)),
        )

    def find(self, unit: Unit, options: Options) -> list[Token]:
        return [token for _, token in self.uses(unit)]

    def uses(self, unit: Unit) -> Iterator[tuple[Item, Token]]:
        """Yields each use that no test of the feature or of the language's version guards."""
        words = unit.words & {*self.types, *self.functions, self.token}
        if words - {self.token}:
            words -= {*unit.named, *unit.type_names, *unit.global_names} - {self.token}
        found = {
            item: tokens
            for item in (unit.distinct_items if words else ())
            if (tokens := [item.tokens[at] for at in item.positions(words) if self._is_use(unit, item, at)])
        }
        for build, items in unit.items.items() if found else ():
            guards = {self.macro} if build.assumed.get(self.macro) else set()
            guards.update(name for name in _VERSIONS if (build.assumed.get(name) or 0) > 120)
            for item in items:
                tokens = found.get(item, [])
                yield from ((item, t) for t in tokens if guards.isdisjoint(conditions_around(build, t)))

    def _is_use(self, unit: Unit, item: Item, index: int) -> bool:
        previous, text, following = _around(item, index)
        if text == self.token:
            return self.is_syntax(unit, item, index)
        if previous in (".", "->", "struct", "union", "enum"):
            return False
        return following == "(" if text in self.functions else following.isidentifier()


def _around(item: Item, index: int) -> tuple[str, str, str]:
    texts = item.texts
    return texts[index - 1] if index else "", texts[index], "".join(texts[index + 1 : index + 2])


def _is_pipe_keyword(unit: Unit, item: Item, index: int) -> bool:
    """Whether `pipe` is the keyword of OpenCL C 2.0, which stands before a type. Before 2.0 it is a name."""
    previous, _, following = _around(item, index)
    is_name = "pipe" in unit.type_names or previous in ("struct", "union", "enum")
    return following.isidentifier() and not following.startswith("__attribute") and not is_name


def _starts_block(unit: Unit, item: Item, index: int) -> bool:
    """Whether a `^` begins a block or its declarator. As an operator it follows an operand."""
    previous, _, following = _around(item, index)
    if previous in _BEFORE_OPERAND:
        return following not in (",", ")")  # a host's macro may take the operator itself
    return previous in SCALAR_TYPES or previous in VECTOR_BYTES


PIPES = Feature(
    "pipe",
    "__opencl_c_pipes",
    "a pipe",
    Code.PIPE,
    "pass a buffer instead, or port for the profile of a device that has pipes",
    frozenset({"reserve_id_t"}),
    frozenset(
        "read_pipe write_pipe get_pipe_num_packets get_pipe_max_packets is_valid_reserve_id".split()
        + [
            f"{scope}{verb}_{way}_pipe"
            for scope in ("", "work_group_", "sub_group_")
            for verb in ("reserve", "commit")
            for way in ("read", "write")
        ]
    ),
    "pipe",
    _is_pipe_keyword,
    re.compile(r"pipe(?:\b|_)|reserve_id"),
)
ENQUEUE = Feature(
    "device-enqueue",
    "__opencl_c_device_enqueue",
    "a block or device-side enqueue",
    Code.DEVICE_ENQUEUE,
    "launch from the host instead, or port for the profile of a device that has device-side enqueue",
    frozenset("queue_t ndrange_t clk_event_t kernel_enqueue_flags_t clk_profiling_info".split()),
    frozenset(
        """enqueue_kernel enqueue_marker get_default_queue ndrange_1D ndrange_2D ndrange_3D retain_event
        release_event create_user_event is_valid_event set_user_event_status capture_event_profiling_info
        get_kernel_work_group_size get_kernel_preferred_work_group_size_multiple
        get_kernel_sub_group_count_for_ndrange get_kernel_max_sub_group_size_for_ndrange""".split()
    ),
    "^",
    _starts_block,
    re.compile(
        r"queue|ndrange_|_event|get_kernel_|clk_prof|\^(?:\s*\{|(?<=[(,=?:]\^)|(?<=[(,=?:n]\s\^)|(?<=\s\s\^))"
    ),
)
FEATURES = (PIPES, ENQUEUE)
_HINT = re.compile("|".join(each.hint.pattern for each in FEATURES))


def _missing(options: Options) -> list[Feature]:
    return [each for each in FEATURES if each.may_be_missing(options)]


TRIGGER = Trigger(
    lambda options: _HINT if _missing(options) else None,
    lambda unit, options: any(any(each.uses(unit)) for each in _missing(options)),
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits, unit = Edits(), context.unit
    firsts: dict[tuple[Item, Feature], Token] = {}
    for feature in _missing(context.options):
        for item, token in feature.uses(unit):
            firsts.setdefault((item, feature), token)
    if not firsts:
        return edits
    reached = _reached(unit)
    for (item, feature), token in firsts.items():
        if item in reached:
            message = (
                f"this is {feature.phrase}, which {_target(context.options)} may lack, and it has no port"
            )
            context.report.error(feature.code, token.shown_at, message, feature.advice)
    for item in _with_users(unit, {item for item, _ in firsts} - reached):
        edits.tokens.append(Edit(before(item.tokens[0]), after(item.tokens[-1]), ()))
        edits.forks.append((item.tokens[0], item.tokens[-1]))
    return edits


def _target(options: Options) -> str:
    return options.features.device if options.features else f"a device of the target `{options.target}`"


def _names(item: Item) -> set[str]:
    """Returns what an item declares. A block's name stands in parentheses, after its `^`."""
    if item.body:
        return {item.name}
    carets = (index for index in item.positions(["^"]) if item.texts[index - 1] == "(")
    blocks = (item.inside(index - 1)[-1] for index in carets)
    return set(filter(str.isidentifier, {item.name, *blocks, *declared_names(item)}))


def _reached(unit: Unit) -> set[Item]:
    """Returns what the kernels call and name. A file with no kernel is a library, so all of it counts."""
    if not unit.kernels:
        return set(unit.distinct_items)
    found = {item for function in reachable(unit.kernels) for _, item in function.variants}
    words = set[str]().union(*(item.words for item in found))
    while more := {each for each in unit.distinct_items if each not in found and words & _names(each)}:
        found |= more
        words = words.union(*(item.words for item in more))
    return found


def _with_users(unit: Unit, items: set[Item]) -> list[Item]:
    """Returns unreached items together with all that name them, which no kernel reaches either."""
    names = set[str]().union(*map(_names, items))
    while more := {each for each in unit.distinct_items if each not in items and names & each.words}:
        items = items | more
        names = names.union(*map(_names, more))
    return [each for each in unit.distinct_items if each in items]
