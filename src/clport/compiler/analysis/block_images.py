"""Finds the images that a kernel gives to Intel's block reads and writes."""

from clport.compiler.analysis.images import Images, Slot
from clport.compiler.sema import uses
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.parser import ParseError


def block_images(unit: Unit, kernel: Function) -> list[int]:
    """Returns the positions of the parameters that are seen to reach one, and are images in every build."""
    has_images = any("image2d_t" in item.words for item in kernel.items)
    if not has_images or not uses.has_image_blocks(unit):
        return []
    images = Images(unit)
    try:
        count = len(images.bodies(kernel)[0].symbols.parameters)
        return [each for each in range(count) if _reaches_block(images, Slot(kernel, each), set())]
    except ParseError:
        return []


def _reaches_block(images: Images, slot: Slot, seen: set[Slot]) -> bool:
    if slot in seen or not images.has_type(slot, "image2d_t"):
        return False
    seen.add(slot)
    for use in images.uses(slot):
        if callee := use.call and use.body.calls[use.call]:
            passed = (Slot(function, use.position) for function in callee.functions)
            is_block = any(row.kind.is_block for row in callee.builtins)
            if is_block or any(_reaches_block(images, each, seen) for each in passed):
                return True
    return False
