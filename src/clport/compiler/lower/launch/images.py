"""Turns an image parameter into a pointer, where the device cannot make that image from a buffer.

The pointer's type names the shape and format, so the parameter keeps its name and its place. Helpers take
a small struct instead, which serves any shape and folds away once they are inlined.
"""

import re

from clport.base.diagnostics import Code, quoted
from clport.catalog import marks
from clport.compiler.analysis.images import Images, Slot, Use
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, wrapping
from clport.compiler.lower.launch.arguments import ask, placed, trigger_for
from clport.compiler.plan import Plan
from clport.compiler.sema.parameters import Named, declarations
from clport.portfile import duties
from clport.syntax import tree
from clport.syntax.language import QUALIFIERS
from clport.syntax.parser import ParseError
from clport.syntax.terminals import without_annotations
from clport.syntax.tree import Node
from clport.targets.images import CHANNELS, Layout, parse_layout

TRIGGER = trigger_for(lambda options: options.images)

_ACCESS = re.compile(r"(read|write)_image(f|h|i|ui)")
_QUERIES = ("get_image_width", "get_image_height", "get_image_dim")
_BORDER = "CLK_ADDRESS_CLAMP"
_PLAIN_FLAGS = {
    "CLK_NORMALIZED_COORDS_FALSE",
    "CLK_FILTER_NEAREST",
    "CLK_ADDRESS_NONE",
    "CLK_ADDRESS_CLAMP_TO_EDGE",
    _BORDER,
}


def run(context: PassContext, plan: Plan) -> Edits:
    if not context.options.images:
        return Edits()
    rewriter = _Rewriter(context)
    try:
        for parameter, position in placed(context, context.options.images):
            rewriter.decide(parameter, position)
        rewriter.check_callers()
    except ParseError as error:
        context.report.error(
            Code.SYNTAX, error.offset, error.message, "correct it, or give the host's -D options"
        )
    return rewriter.edits


class _Rewriter:
    def __init__(self, context: PassContext) -> None:
        self._context = context
        self._images = Images(context.unit)
        self._followed: dict[tuple[Slot, Layout], None] = {}
        self._buffers: set[Node] = set()
        """The arguments of helpers that are no longer images."""
        self.edits = Edits()

    def decide(self, parameter: Named, position: int) -> None:
        context, layout, slot = self._context, parse_layout(parameter.said), Slot(parameter.kernel, position)
        name, at = parameter.name, parameter.token.shown_at
        if not self._images.has_type(slot, layout.type):
            message = f"`{name}` is not an `{layout.type}`, as an image of {layout.shape} pixels would be"
            advice = "give WIDTHxHEIGHT for an `image2d_t`, and WIDTH for an `image1d_buffer_t`"
            context.report.error(Code.IMAGE_USE, at, message, advice)
            return
        obstacle = context.options.image_obstacle(f"{parameter.kernel.name}.{name}", layout)
        duty = duties.image(parameter.kernel.name, name, position, layout, is_possible=not obstacle)
        ask(context, duty, at, self.edits)
        if not obstacle:
            message = (
                f"`{name}` stays an image, since {context.options.target_name} can make it from a buffer"
            )
        else:
            message = f"`{name}` becomes a buffer, since {obstacle}"
            self.edits.needs.polyfills.add(f"images:{layout}")
            self._follow(
                slot, layout, marks.BUFFER.spelled(f"{layout.order}_{layout.channel}_{layout.shape}")
            )
        context.report.note(Code.IMAGE_CHOICE, at, message, "if the host passes another shape, port it again")

    def _follow(self, slot: Slot, layout: Layout, new_type: str) -> None:
        if (slot, layout) not in self._followed:
            self._followed[slot, layout] = None
            self._retype(slot, layout, new_type)
            for use in self._images.uses(slot):
                self._rewrite(use, layout)

    def _retype(self, slot: Slot, layout: Layout, new_type: str) -> None:
        types = {layout.type, *self._context.unit.type_names}
        prototypes = (each for each in self._context.unit.declarations if each.name == slot.function.name)
        for item in (*slot.function.items, *prototypes):
            for declaration in declarations(item)[slot.position :][:1]:
                tokens = without_annotations(declaration)[0]
                if not types.isdisjoint(each.text for each in tokens):
                    last = [each for each in tokens if each.text in types or each.text in QUALIFIERS][-1]
                    head, tail = (
                        Mark(declaration[0], f"{marks.WAS.macro}("),
                        Mark(last, after=f") {new_type}"),
                    )
                    is_one = head.token is last
                    self.edits.marks.append((head._replace(after=tail.after),) if is_one else (head, tail))

    def _rewrite(self, use: Use, layout: Layout) -> None:
        callee = use.body.calls[use.call] if use.call else None
        if not use.call or not callee:
            self._refuse(use.name, "only an image can be used so")
        elif callee.functions:
            self._pass_on(use, [Slot(each, use.position) for each in callee.functions], layout)
        elif use.position == 0 and (callee.name in _QUERIES or _ACCESS.fullmatch(callee.name)):
            self._access(use, use.call, callee.name, layout)
        elif callee.is_unknown and not callee.builtin:
            message = f"`{use.name.first.text}` becomes a buffer, and the host's `{callee.name}` takes it"
            advice = "give the host's -D options"
            self._context.report.error(Code.NEEDS_DEFINES, use.name.first.shown_at, message, advice)
        else:
            self._refuse(use.name, f"`{callee.name}` has no form for one")

    def _pass_on(self, use: Use, overloads: list[Slot], layout: Layout) -> None:
        slots = [each for each in overloads if self._images.has_type(each, layout.type)]
        if not slots:
            self._refuse(use.name, f"this function does not take an `{layout.type}` in every build")
        self._buffers.add(use.name)
        if use.body.function.is_kernel:
            self.edits.marks.append(wrapping(use.name, marks.VIEW.macro))
        for slot in slots:
            self._follow(slot, layout, marks.IMAGE_VIEW.macro)

    def _access(self, use: Use, call: tree.Call, function: str, layout: Layout) -> None:
        access, macro = _ACCESS.fullmatch(function), marks.ON_BUFFER.macro
        if access and access[2] not in CHANNELS[layout.channel].suffixes:
            message = f"`{function}` is not defined for an image of {layout.format}"
            advice = "give the image's format, as in NAME=64x32:rgba-half_float"
            self._context.report.error(Code.IMAGE_USE, call.first.shown_at, message, advice)
            return
        if access and access[1] == "read" and len(call.arguments) == 3:
            flags = self._images.flags(use.body, call.arguments[1])
            if flags is None:
                self._refuse(use.name, "this sampler is not known to be one constant")
            elif flags - _PLAIN_FLAGS:
                self._refuse(use.name, f"this sampler has {quoted(flags - _PLAIN_FLAGS)}")
            macro = marks.WITH_BORDER.macro if _BORDER in (flags or ()) else marks.TO_EDGE.macro
        self.edits.needs.polyfills.add(f"images:{function}")
        self.edits.marks.append(wrapping(tree.unwrapped(call.callee), macro))
        for argument in call.arguments:
            if any(node.first.text == "{" for node in tree.walk(argument)):  # a macro would cut it at commas
                self.edits.marks.append(wrapping(argument, marks.WHOLE.macro))

    def check_callers(self) -> None:
        """A helper has one signature, so it cannot take a buffer here and an image there."""
        for slot in dict.fromkeys(slot for slot, _ in self._followed):
            for _, argument in self._images.arguments(slot):
                if argument not in self._buffers:
                    message = (
                        f"`{slot.function.name}` gets an image here, and elsewhere a buffer in its place"
                    )
                    advice = "give it a copy for each, or make both buffers"
                    self._context.report.error(Code.IMAGE_USE, argument.first.shown_at, message, advice)

    def _refuse(self, name: Node, reason: str) -> None:
        message = f"`{name.first.text}` becomes a buffer, and {reason}"
        advice = "keep to writes and to nearest, unnormalised reads, or choose a shape that the device allows"
        self._context.report.error(Code.IMAGE_USE, name.first.shown_at, message, advice)
