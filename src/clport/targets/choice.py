"""Chooses the cheapest lowering that a profile shows to be right. What is unknown is not relied on."""

import re

from clport.catalog import arithmetic
from clport.catalog.builtins import BUILTINS
from clport.targets import TARGETS, WARP, faults, features, fixes
from clport.targets.profile import Profile

_BEDROCK = (
    *(name for name, row in BUILTINS.items() if row.family == "queries" and "enqueued" not in name),
    *(f"sub_group_{name}" for name in ("broadcast", "any", "all", "barrier")),
)
"""`khr` can build every other exchange from these."""
_FOLDS = [
    name for name, row in BUILTINS.items() if (row.family, row.extension) == ("folds", "cl_khr_subgroups")
]
_FIRST_WITH_DP4A = (6, 1)


def lowering(profile: Profile) -> str:
    """One of `TARGETS`."""
    if profile.has("cl_nv_compiler_options") or profile.platform == "NVIDIA CUDA":
        return "nvidia"  # its own compiler: other drivers for the same cards take no inline PTX
    if profile.faults:
        return "local"
    is_intel = profile.has("cl_intel_subgroups") and profile.has("cl_intel_required_subgroup_size")
    if is_intel and not has_faulty_sub_groups(profile):
        return "auto"
    is_listed = profile.has("cl_khr_subgroups") or profile.has("__opencl_c_subgroups")
    can_be_asked_for = profile.language is not None and profile.language >= (2, 0)
    return "khr" if is_listed and can_be_asked_for and all(map(profile.trusts, _BEDROCK)) else "local"


def can_run(device: Profile, target: str) -> bool:
    if target == "khr":
        return lowering(device) in ("khr", "auto")
    return target != "nvidia" or lowering(device) == "nvidia"


def has_faulty_sub_groups(profile: Profile) -> bool:
    return bool(profile.faults) or not all(map(profile.trusts, BUILTINS))


def features_of(profile: Profile) -> features.TargetFeatures:
    is_khr, language = lowering(profile) == "khr", profile.language
    switches = (
        _khr_switches(profile) if is_khr else (features.NO_STATIC,) if language and language < (1, 2) else ()
    )
    if lowering(profile) == "nvidia" and (profile.compute_capability or (0, 0)) >= _FIRST_WITH_DP4A:
        switches += (features.DP4A,)
    items, extents = profile.max_work_group_size, profile.max_work_item_sizes or ()
    return features.TargetFeatures(
        label(profile),
        standard=language[0] if is_khr and language else None,
        switches=(*switches, *_distrusted_arithmetic(profile)),
        max_items=items,
        max_extents=() if items and min(extents, default=items) >= items else extents,
        local_memory=profile.local_memory or None,
        has_half=bool(profile.has("cl_khr_fp16")),
        sizes=(lowering(profile) == "auto" and profile.sub_group_widths) or features.INTEL_SIZES,
    )


def fixes_of(profile: Profile) -> frozenset[str]:
    """Under `auto` the device's compiler gets the original, which no fix can change."""
    needed = faults.needed_fixes(profile)
    return needed - fixes.ALL if lowering(profile) == "auto" else needed


def label(profile: Profile) -> str:
    """Its name for stamps and reports, without trade marks and notes in brackets."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"\([^)]*\)", " ", profile.name.lower()))
    name = "-".join(words)
    return name if name and name not in TARGETS else "-".join(["device", *words])


def _distrusted_arithmetic(profile: Profile) -> list[str]:
    """A probe names an overload with its type, as in `dot(char4)`."""
    faulty = (name.removesuffix("(char4)") for name in profile.missing | profile.wrong)
    return sorted({arithmetic.FUNCTIONS[name].switch for name in faulty if name in arithmetic.FUNCTIONS})


def _khr_switches(profile: Profile) -> tuple[str, ...]:
    widest = max(profile.sub_group_widths or (), default=0)
    wanted = {
        features.NO_SHUFFLE: not (
            profile.has("cl_khr_subgroup_shuffle") and profile.trusts("sub_group_shuffle")
        ),
        features.NO_FOLDS: not all(map(profile.trusts, _FOLDS)),
        features.SLOW_LOCAL: profile.has_dedicated_local_memory is False,
        features.ADRENO: bool(profile.has("cl_qcom_subgroup_shuffle")),
        f"{features.WIDEST} {widest}": widest > 0,
    }
    return tuple(switch for switch, is_wanted in wanted.items() if is_wanted)


def has_warps(profile: Profile, lowering: str) -> bool:
    """Returns whether several of a port's sub-groups can share one of the device's."""
    return min(profile.sub_group_widths or [0]) >= WARP and lowering in ("nvidia", "local")
