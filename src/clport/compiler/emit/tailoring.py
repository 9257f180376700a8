"""Says what one port calls for, so that the templates can leave the rest out."""

from dataclasses import dataclass

from clport.base.caching import cached_property
from clport.catalog.builtins import BUILTINS
from clport.catalog.matrices import PRODUCTS, Overload
from clport.compiler.emit.linker import Known
from clport.compiler.needs import Needs, Trait
from clport.syntax.language import SCALAR_BYTES
from clport.targets import Target
from clport.targets.drivers import Driver

_WORDS = frozenset({"int", "uint", "float"})
_WIDEST = 128
"""The size of `long16`."""
_MOVING_ANYTHING = frozenset({"first_lane", "neighbors", "recent", "cluster", "group", "scalars"})
"""The parts that are written for every type."""
_OF_SHUFFLES = frozenset({"context", "exchange", "move", "in_step", "turns"})
_FOLDING_BY = {"vote": "max", "first_live_lane": "min", "poll": "add"}
"""The parts that fold by one operator."""
_FOLDING_ANYHOW = frozenset({"cluster", "group"})
_IN_LOCAL_MEMORY = frozenset({"group", "board", "padding"})
_ABSENT_ON_NVIDIA = "__SPIR__ __SPIR32__ __SPIR64__ __x86_64__ __AMDGCN__ __EMBEDDED_PROFILE__".split()


@dataclass(frozen=True)
class Reach:
    """A reach is what a port's own text refers to, and the drivers that may build it."""

    symbols: frozenset[str] | None = None
    """None for the shims of a header, which has all that any of its ports might refer to."""
    drivers: frozenset[Driver] = frozenset(Driver)


@dataclass(frozen=True)
class Tailoring:
    """The `port` of the templates. Where the reach is unknown, no answer leaves anything out."""

    target: Target
    needs: Needs
    parts: frozenset[str]
    reach: Reach

    def uses(self, symbol: str) -> bool:
        return self.reach.symbols is None or symbol in self.reach.symbols

    def _has(self, trait: Trait) -> bool:
        return self.reach.symbols is None or trait in self.needs.traits

    @property
    def branches(self) -> bool:
        """Whether the source, or a shim other than a shuffle's, may have control flow."""
        is_plain = self.parts <= _OF_SHUFFLES and self.needs.polyfills <= {"kernel_first"}
        return self._has(Trait.BRANCHES) or not is_plain

    @property
    def computes_flags(self) -> bool:
        return self._has(Trait.COMPUTED_FLAGS)

    @property
    def indexes_by_lane(self) -> bool:
        return self._has(Trait.LANE_INDEX)

    @property
    def hides_negations(self) -> bool:
        return self._has(Trait.HIDDEN_NEGATIONS)

    @property
    def pastes_names(self) -> bool:
        return self._has(Trait.PASTED_NAMES)

    @property
    def names_a_size(self) -> bool:
        return self._has(Trait.NAMED_SIZE)

    @property
    def runs_apart(self) -> bool:
        return self._has(Trait.OUT_OF_STEP)

    @property
    def has_partial_barriers(self) -> bool:
        """Even a header has them only if one of its ports does."""
        return Trait.PARTIAL_BARRIERS in self.needs.traits

    @property
    def is_only_for_nvidia(self) -> bool:
        return self.reach.drivers == {Driver.NVIDIA}

    @property
    def has_scratch(self) -> bool:
        """Whether an exchange may go through local memory."""
        is_in_warps = not self._has(Trait.BEYOND_WARP) and self.parts.isdisjoint(_IN_LOCAL_MEMORY)
        return not (self.is_only_for_nvidia and is_in_warps)

    @property
    def chooses_hardware(self) -> bool:
        """Whether a shim asks if the exchanges run in hardware."""
        return self.has_scratch or self.uses("CLPORT_RAGGED") or not self.parts <= _OF_SHUFFLES

    @property
    def votes_as_a_group(self) -> bool:
        """Whether the work-group may vote for more than to see if `khr`'s sub-groups fit."""
        return self.reach.symbols is None or not self.parts.isdisjoint({"control", "group"})

    @property
    def may_read_one_lane(self) -> bool:
        """Whether all lanes of an exchange may have the same source."""
        return self._has(Trait.COMMON_SOURCE) or not self.parts <= _OF_SHUFFLES

    @cached_property
    def _folds(self) -> list[str]:
        """The operations of the reductions and scans, such as `reduce_add`."""
        rows = (BUILTINS[name] for name in self.needs.builtins & BUILTINS.keys())
        return [row.operation for row in rows if row.family == "folds"]

    @property
    def scans(self) -> bool:
        return self.reach.symbols is None or not all(each.startswith("reduce") for each in self._folds)

    def combines_by(self, operator: str) -> bool:
        if self.reach.symbols is None or not self.parts.isdisjoint(_FOLDING_ANYHOW):
            return True
        implied = map(_FOLDING_BY.get, self.parts)
        return operator in implied or any(each.endswith(operator) for each in self._folds)

    def types_of(self, operation: str) -> list[str] | None:
        """Returns the types that an operation is called with, or None for any."""
        pairs = (each.partition(":") for each in self.needs.operands)
        types = sorted(name for each, _, name in pairs if each == operation)
        return types if self.reach.symbols is not None and types and all(types) else None

    def overloads_of(self, product: str) -> list[Overload]:
        """Returns the overloads of a matrix product that are called."""
        every = PRODUCTS[product].overloads
        return [
            each for each in every if self.reach.symbols is None or (product, each) in self.needs.products
        ]

    @cached_property
    def _moved(self) -> frozenset[str] | None:
        """The types that pass from lane to lane, or None for any."""
        types = frozenset(each.partition(":")[2] for each in self.needs.operands)
        is_known = self.reach.symbols is not None and all(types) and self.parts.isdisjoint(_MOVING_ANYTHING)
        return types if is_known else None

    def moves(self, element: str) -> bool:
        return self._moved is None or any(_split(each)[0] == element for each in self._moved)

    @property
    def moves_only_words(self) -> bool:
        return self._moved is not None and self._moved <= _WORDS

    @property
    def widest(self) -> int:
        """The size of the largest value that passes from lane to lane."""
        if self._moved is None:
            return _WIDEST
        shapes = map(_split, self._moved)
        return max((SCALAR_BYTES[name] << (width - 1).bit_length() for name, width in shapes), default=0)

    @property
    def known_macros(self) -> Known:
        """What the target settles of the conditions in the templates."""
        known: dict[str, bool | str] = {each.value: False for each in set(Driver) - self.reach.drivers}
        known |= {f"CLPORT_{each.split()[0]}": True for each in self.needs.switches}
        if self.target.name == "auto":
            return known | {f"CLPORT_{each}": f"defined(CLPORT_FORCE_{each})" for each in ("KHR", "NVIDIA")}
        known |= dict.fromkeys(("CLPORT_NATIVE", "CLPORT_KHR", "CLPORT_NVIDIA"), False)
        if self.is_only_for_nvidia:
            known |= dict.fromkeys(_ABSENT_ON_NVIDIA, False)
            return known | {"CLPORT_NVIDIA": True, Driver.NVIDIA.value: True}
        if self.target.name == "khr" and Driver.MESA in self.reach.drivers:
            return known | {"CLPORT_KHR": "defined(CLPORT_USES_KHR)"}
        chosen = (f"CLPORT_{each.upper()}" for each in self.target.hardware)
        return known | dict.fromkeys(chosen, "!defined(CLPORT_FORCE_LOCAL)")


def _split(name: str) -> tuple[str, int]:
    """Returns a type's element and its width."""
    element = name.rstrip("0123456789")
    return element, int(name[len(element) :] or 1)
