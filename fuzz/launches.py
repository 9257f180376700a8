"""Random launches: the sizes of sub-groups and work-groups, and the arguments."""

import math
import random
from dataclasses import replace

from . import tree as t
from .features import USE_MEMORY, Feature

MAX_GROUP_ITEMS = 128
MAX_GROUPS = 16
MAX_ITEMS = t.SLOT_WORDS // 4
MAX_EXTENTS = (1024, 1024, 64)  # NVIDIA's


def random_launch(rng: random.Random) -> t.Launch:
    width = rng.choices((4, 8, 16, 32, 64), (1, 6, 6, 2.5, 0.2))[0]  # Intel takes seconds to build for 64
    items = min(width * rng.choice((1, 2, 2, 3, 3, 4, 4, 4)), MAX_GROUP_ITEMS)
    if items > width and rng.random() < 0.25:
        items -= rng.choice((width // 2, width // 4, rng.randrange(1, width)))
    local_size = [items, 1, 1]
    for axis in rng.choice(((), (), (), (1,), (1,), (2,), (1, 2))):
        local_size[axis] = rng.choice(
            [d for d in range(2, min(local_size[0], MAX_EXTENTS[axis]) + 1) if local_size[0] % d == 0] or [1]
        )
        local_size[0] //= local_size[axis]
    groups = [1, 1, 1]
    groups[0 if local_size[0] == items else rng.randrange(3)] = 2 if items <= 64 else 1
    return t.Launch(
        width,
        tuple(local_size),
        tuple(groups),
        n=rng.randint(1, 40),
        mode=rng.randint(0, 1),
        step=rng.randint(1, 9),
        size_is_option=rng.random() < 0.2,
        size_known_from=rng.choice(("attribute", "argument", "nowhere", "nowhere")),
    )


def of_known_size(rng: random.Random, launch: t.Launch) -> t.Launch:
    return replace(launch, size_known_from=rng.choice(("attribute", "attribute", "argument")))


def with_small_groups(rng: random.Random, launch: t.Launch) -> t.Launch:
    width = rng.choices((4, 8, 16, 32), (1, 4, 6, 1.5))[0]
    local_size, groups = [width, 1, 1], [1, 1, 1]
    for axis in rng.choice(((), (), (), (1,), (2,), (1, 2))):
        local_size[axis] = min(rng.choice((2, 4, width)), local_size[0])
        local_size[0] //= local_size[axis]
    room = min(MAX_ITEMS // width, MAX_GROUPS)
    axes = rng.choice(((0,), (0, 1), (0, 1), (0, 1, 2), (0, 1, 2)))
    while room >= (factor := rng.choice((2, 2, 2, 2, 3))):
        groups[rng.choice(axes)] *= factor
        room //= factor
    sizes = {"sub_group_size": width, "local_size": tuple(local_size), "groups": tuple(groups)}
    return replace(launch, **sizes, size_known_from="attribute")


def adapted(rng: random.Random, launch: t.Launch, features: Feature) -> t.Launch:
    """The launch, or one more like it that suits the features."""
    width = launch.sub_group_size
    if Feature.UNNAMED in features:
        return _unnamed(rng, launch)
    if Feature.UNSIZED in features:
        return _unsized(rng, launch)
    if features & USE_MEMORY and launch.group_items % width:  # a row has a word for every lane
        return _resized(launch, width, (math.ceil(launch.group_items / width) * width, 1, 1))
    return launch


def _resized(launch: t.Launch, width: int, local_size: tuple[int, ...], **changes: object) -> t.Launch:
    fits = math.prod(local_size) * math.prod(launch.groups) <= MAX_ITEMS
    groups = launch.groups if fits else (2, 1, 1)
    return replace(launch, sub_group_size=width, local_size=local_size, groups=groups, **changes)


def _unsized(rng: random.Random, launch: t.Launch) -> t.Launch:
    """No wider size divides the row."""
    width = rng.choice((8, 16, 32))
    across, rows = rng.choice(((1, 1), (1, 2), (1, 3), (3, 1), (2, 1) if width == 32 else (3, 2)))
    local_size = (width, 1, 1) if launch.group_items == launch.sub_group_size else (width * across, rows, 1)
    return _resized(launch, width, local_size, width_from="row")


def _unnamed(rng: random.Random, launch: t.Launch) -> t.Launch:
    """The work-group lies along one axis, so that the source shows which work-items are neighbours."""
    width = rng.choices((8, 16, 32, 64), (4, 1, 4, 1))[0]
    items = min(width * rng.choice((1, 1, 2, 4)), MAX_GROUP_ITEMS)
    axis = rng.choice([each for each in (0, 0, 0, 0, 1, 2) if items <= MAX_EXTENTS[each]])
    local_size = tuple(items if each == axis else 1 for each in range(3))
    return _resized(launch, width, local_size, width_from="lockstep")
