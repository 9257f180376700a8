"""Traces the operand of a shuffle back to the variable that it comes from.

On the way are *handles*: pointers and copies that never change, and so only stand for a part of another
variable. A parameter leads to the argument of every call.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.compiler.analysis.aliases import Aliases, parameter_for
from clport.compiler.analysis.hosts.host_macros import hidden_writes, hides_pointer
from clport.compiler.analysis.operands import is_uniform_operand, selected_from
from clport.compiler.analysis.parts import Part, Place, is_number, place_of, target_of
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Effect
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import is_update
from clport.compiler.sema.types import Scalar
from clport.compiler.sema.unit import Function, call_openings
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node, unwrapped, walk

_MOST_ROUTES = 4096
"""Helpers that each call the next twice would else take exponential time."""


class Link(NamedTuple):
    """Where a handle gets its value."""

    handle: Part
    function: Function
    """The function that has `site`."""
    site: tree.Declaration | tree.Call
    source: Place


class Trace(NamedTuple):
    """One way from a shuffle's operand to a variable."""

    shuffle: tree.Call
    function: Function
    """The function that has the shuffle."""
    operand: Node
    """The lvalue that the shuffle reads, and `width` its bytes."""
    width: int
    place: Place
    links: tuple[Link, ...] = ()
    """From the shuffle outwards."""

    @property
    def part(self) -> Part:
        return (self.links[-1].source if self.links else self.place).part

    @property
    def calls(self) -> list[Link]:
        return [each for each in self.links if isinstance(each.site, tree.Call)]

    @property
    def site(self) -> Node:
        """Where the function that has `part` runs the shuffle."""
        return self.calls[-1].site if self.calls else self.shuffle

    @property
    def copies(self) -> list[Node]:
        """The declarators in that function which copy from `part`."""
        own = self.links[self.links.index(self.calls[-1]) + 1 :] if self.calls else self.links
        return [each.handle.variable.declarators[0] for each in own if not each.handle.is_pointed_to]


class Tracer:
    def __init__(self, bodies: Mapping[Function, Body], uniformity: Uniformity) -> None:
        self.bodies = bodies
        self.uniformity = uniformity
        self.aliases = Aliases(bodies)
        self._links: dict[Part, list[Link]] = {}
        self._is_open: dict[Function, bool] = {}

    def start(self, shuffle: tree.Call, body: Body) -> Trace | None:
        """Returns the trace that ends at the variable which the operand names."""
        for node in selected_from(shuffle.arguments[0], body, self.uniformity):
            type_ = body.types.of(node)
            if is_number(type_) and type_.size and (place := place_of(node, body)):
                is_known = self._is_repeatable(place, body) and _is_aligned(place, type_.size)
                return Trace(shuffle, body.function, node, type_.size, place) if is_known else None
        return None

    def extended(self, trace: Trace, stops: Collection[Part]) -> list[tuple[Function, Trace]]:
        """Follows all handles but `stops`. Returns each way, with the function in which it ends."""
        found: list[tuple[Function, Trace]] = []
        pending = [(trace.function, trace)]
        while pending:
            function, way = pending.pop()
            links = [] if way.part in stops else self._links_of(way.part, self.bodies[function])
            if len(found) + len(pending) + len(links) > _MOST_ROUTES:
                return []
            pending += ((each.function, way._replace(links=(*way.links, each))) for each in reversed(links))
            found += [] if links else [(function, way)]
        return found

    def changes(self, part: Part, body: Body) -> list[Node] | None:
        """Returns all in a function that may change a part, or None if that is out of sight."""
        found: list[Node] = []
        pending, seen = [(body, part)], {part}
        for owner, each in pending:
            if not each.is_pointed_to:
                if (changes := self.aliases.changes(owner, each, body)) is None:
                    return None
                found += changes
            elif not (links := self._links_of(each, owner)):
                return None
            else:
                pending += {
                    (self.bodies[e.function], e.source.part) for e in links if e.source.part not in seen
                }
                seen.update(e.source.part for e in links)
        return found

    def is_in_bounds(self, part: Part, body: Body) -> bool:
        """Whether a part can be loaded where the source does not: a pointer may be past an array's end."""
        pending, seen = [(body, part)], {part}
        for owner, each in pending:
            for link in self._links_of(each, owner) if each.is_pointed_to else ():
                caller, source = self.bodies[link.function], link.source
                if not _holds(source, each.type.size, caller):
                    return False
                if source.part not in seen:
                    seen.add(source.part)
                    pending.append((caller, source.part))
        return True

    def _links_of(self, part: Part, body: Body) -> list[Link]:
        """Returns all that a handle may stand for. Any other variable has none."""
        if part not in self._links:
            self._links[part] = []
            if self._is_fixed(part, body):
                links = [self._link(part, *each) for each in self._values(part.variable, body)]
                self._links[part] = [each for each in links if each] if all(links) else []
        return self._links[part]

    def _is_fixed(self, part: Part, body: Body) -> bool:
        variable = part.variable
        if variable.writes or not (variable.is_parameter or variable.declarators[0].initializer):
            return False
        is_kept = not variable.escapes if part.is_pointed_to else self.aliases.writes(body, variable) == []
        return is_kept and not self._is_out_of_sight(body)

    def _is_out_of_sight(self, body: Body) -> bool:
        """Whether some build or a host's macro may do what the function's tree does not show."""
        if body.function not in self._is_open:
            is_open = len(body.function.items) > 1 or bool(hidden_writes(body)) or hides_pointer(body)
            self._is_open[body.function] = is_open
        return self._is_open[body.function]

    def _values(self, variable: Variable, body: Body) -> Iterator[tuple[Body, Node, Node]]:
        """Yields each value that a variable starts with, after the function and the site that give it."""
        if variable.is_parameter:
            index = body.symbols.parameters.index(variable)
            for caller, call in self._calls_of(body):
                yield caller, call, call.arguments[index]
        elif value := variable.declarators[0].initializer:
            yield body, body.symbols.parent[variable.declarators[0]], value

    def _link(self, handle: Part, body: Body, site: Node, value: Node) -> Link | None:
        if handle.is_pointed_to:
            source, type_ = target_of(value, body), body.types.pointer(value).target
        else:
            source, type_ = place_of(_bits_of(value, body), body), body.types.of(value)
        if not source or not (handle.is_pointed_to or type_ == handle.whole):
            return None
        if source.part.variable is handle.variable:  # `int x = x;`
            return None
        if source.is_whole and source.part.type == handle.whole and not handle.is_stepped:
            source = Place(source.part._replace(path=source.part.path + handle.path))
        elif whole := source.converted(type_, handle.whole) if handle.is_pointed_to else source:
            source = whole.inside(handle.offset)
        else:
            return None
        is_known = self._is_repeatable(source, body) and not self._is_out_of_sight(body)
        if is_known and isinstance(site, tree.Declaration | tree.Call) and _keeps(source, site, body):
            return Link(handle, body.function, site, source)
        return None

    def _is_repeatable(self, place: Place, body: Body) -> bool:
        """Whether the subscripts are the same for the whole sub-group, and can be evaluated once more."""
        return all(
            is_uniform_operand(each.subscript, body, self.uniformity)
            and not body.effects.of(each.subscript, constant_macros=True) & Effect.READ_MEMORY
            for each in place.terms
        )

    @cached_property
    def _calls(self) -> dict[Function, list[tuple[Body, tree.Call]]]:
        found = defaultdict(list)
        for body in self.bodies.values():
            for call in body.symbols.calls:
                if call.arguments and parameter_for(0, call, body, self.bodies):
                    found[body.calls[call].functions[0]].append((body, call))
        return found

    def _calls_of(self, helper: Body) -> list[tuple[Body, tree.Call]]:
        """Returns the calls of a helper, or none unless they are all that name it."""
        function, unit = helper.function, helper.types.file.unit
        if function.is_kernel or len(unit.named[function.name]) > 1 or function.item.host_named:
            return []
        if any(function in each.reach for each in function.callees):
            return []
        calls, sources = self._calls.get(function, []), unit.sources
        known = [*heads_of(helper), *(call.delimiters[0] for _, call in calls)]
        places = {each.place for each in known if sources.file_at(each.site) is sources.main}
        for item in unit.distinct_items:
            openings = [item.tokens[index] for _, index in call_openings(item, {function.name})]
            if any(each.place not in places for each in openings):
                return []
        return calls


def heads_of(helper: Body) -> list[Token]:
    """Returns the parenthesis of a helper's definition, and of each of its prototypes."""
    items = (each for each in helper.types.file.unit.distinct_items if each.name == helper.function.name)
    return [each.tokens[each.parameters] for each in items if each.parameters]


def tokens_of(node: Node, function: Function) -> list[Token]:
    tokens = function.item.tokens
    start = tokens.index(node.first)
    return tokens[start : tokens.index(node.last, start) + 1]


def is_aligned(trace: Trace, element: int) -> bool:
    """Whether the operand is aligned in any copy of its variable that has an element's alignment."""
    return trace.width <= element and all(_is_aligned(each.source, trace.width) for each in trace.links)


def _is_aligned(place: Place, width: int) -> bool:
    return all(each % width == 0 for each in (place.constant, *(term.stride for term in place.terms)))


def _holds(place: Place, size: int | None, body: Body) -> bool:
    """Whether so many bytes from a place are sure to be in its part."""
    start = place.constant
    for subscript, stride in place.terms:
        if (index := body.symbols.constant(subscript)) is None:
            return False
        start += index * stride
    return size is not None and 0 <= start <= (place.part.type.size or 0) - size


def _bits_of(value: Node, body: Body) -> Node:
    """Returns the operand of `as_float` and its like, or else the value."""
    value = unwrapped(value)
    callee = body.calls.get(value)
    if callee and callee.name.startswith("as_") and not callee.functions and len(value.children()) == 2:
        types = body.types.of(value), body.types.of(operand := value.children()[1])
        if all(isinstance(each, Scalar) for each in types) and types[0].size == types[1].size:
            return operand
    return value


def _keeps(source: Place, site: tree.Declaration | tree.Call, body: Body) -> bool:
    """Whether the subscripts mean the same all through the site, and no jump passes it by."""
    if any(map(is_update, walk(site))):
        return False
    if isinstance(site, tree.Call):
        return True
    words = {token.text for each in source.terms for token in tokens_of(each.subscript, body.function)}
    if words and any(each.text == "enum" for each in tokens_of(site, body.function)):
        return False
    block = body.symbols.parent[site]
    return (
        isinstance(block, tree.Block)
        and not isinstance(body.symbols.parent[block], tree.StatementExpression)
        and not body.effects.of(block, constant_macros=True) & Effect.LABEL
        and not any(each.name and each.name.text in words for each in site.declarators)
    )
