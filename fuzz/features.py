"""The kinds of code that a kernel may hold beyond `uint` arithmetic, control flow and exchanges."""

import random
from enum import Flag, auto


class Feature(Flag):
    TYPES = auto()
    STRUCTS = auto()
    POINTERS = auto()
    LOCKSTEP = auto()
    IDLE_LANES = auto()
    JUMPS = auto()
    HOST_MACROS = auto()
    KERNEL_CALLS = auto()
    EARLY_EXIT = auto()
    UNSIZED = auto()
    UNNAMED = auto()
    C11_ATOMICS = auto()
    GENERIC = auto()


PLAIN = Feature(0)
EVERY = ~PLAIN
USE_MEMORY = Feature.POINTERS | Feature.LOCKSTEP | Feature.EARLY_EXIT

_WEIGHTS = {Feature.LOCKSTEP: 1.6, Feature.IDLE_LANES: 0.6, Feature.KERNEL_CALLS: 0.5}
_WEIGHTS |= {Feature.EARLY_EXIT: 0.3, Feature.UNSIZED: 0.5, Feature.UNNAMED: 0.4}


def features_of(seed: int, allowed: Feature) -> Feature:
    """Those of `allowed` that the seed's kernel is made with. Some seeds get none, and some get most."""
    rng = random.Random(f"features {seed}")
    density = rng.choices((0, 0.2, 0.35, 0.55), (1, 3, 4, 2))[0]
    chosen = PLAIN
    for feature in Feature:
        if rng.random() < density * _WEIGHTS.get(feature, 1):
            chosen |= feature
    if Feature.UNNAMED in chosen & allowed:
        chosen &= ~(Feature.UNSIZED | Feature.IDLE_LANES)
        # It must rely on one of these, or it has nothing to port.
        chosen |= rng.choice((Feature.LOCKSTEP, Feature.LOCKSTEP, Feature.EARLY_EXIT))
    if Feature.GENERIC in chosen & allowed:
        chosen |= Feature.POINTERS
    return chosen & allowed
