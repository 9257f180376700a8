"""Makes an installed runtime behave like an absent device, and says where it cannot."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass

from clport.catalog.arithmetic import KHR_DOT, KHR_DOT_PACKED, KHR_DOT_VECTORS, VENDOR_FUNCTIONS
from clport.catalog.builtins import BUILTINS
from clport.catalog.extensions import SUPPLIED_MACROS, is_hidden_macro, unported_extension
from clport.device import DeviceError, Runtime, runtimes
from clport.syntax.language import VECTOR_WIDTHS
from clport.targets import choice
from clport.targets.profile import Profile
from clport.verify.ports import FORCE_LOCAL

_USUAL_WIDTH = 16
_EXTENSION = re.compile(r"cl_(?:khr|ext|intel|amd|arm|qcom|nv|img)_\w+|__opencl_c_\w+")
_ENABLE_HALF = re.compile(r"(EXTENSION\s+cl_khr_fp16\s*:\s*)enable")
_EMULATES_HALF = "cl_khr_fp16 : begin"
"""The pragma after which a compiler without `cl_khr_fp16` accepts an `enable`."""
_SUB_GROUPS = ("cl_khr_subgroups", "__opencl_c_subgroups", "cl_intel_subgroups")
_FEATURES = {"__opencl_c_subgroups": "cl_khr_subgroups", "__opencl_c_fp64": "cl_khr_fp64"}
_FEATURES |= dict.fromkeys((KHR_DOT_VECTORS, KHR_DOT_PACKED), KHR_DOT)


@dataclass(frozen=True)
class StandIn:
    runtime: Runtime
    options: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """The properties of the target that it does not simulate."""


def stand_in(profile: Profile, lowering: str, uses_half: bool) -> StandIn:
    """Returns the runtime that best simulates a profile.

    PoCL has neither sub-groups nor `half`, and Intel's runtime has both.
    """
    with contextlib.suppress(DeviceError):
        if lowering == "auto":
            return StandIn(runtimes.intel())
        if lowering == "khr":
            return _at_width(profile.sub_group_widths or ())
    gaps = {
        "local": (),
        "nvidia": ("NVIDIA's PTX; the `local` lowering ran in its place",),
    }.get(lowering, ("sub-groups, which need the `intel` extra; the `local` lowering ran in their place",))
    options = () if lowering == "local" else (FORCE_LOCAL,)
    for find in (
        (runtimes.intel, runtimes.pocl) if uses_half and profile.has("cl_khr_fp16") else (runtimes.pocl,)
    ):
        with contextlib.suppress(DeviceError):
            return StandIn(find(), options, gaps)
    return StandIn(runtimes.default(), options, gaps)


def _at_width(widths: tuple[int, ...]) -> StandIn:
    wanted = min(widths, default=_USUAL_WIDTH)
    width = min(runtimes.INTEL_WIDTHS, key=lambda each: abs(each - wanted))
    gaps = (
        [f"width {each}" for each in widths if each != width] if widths else ["its width, which is not known"]
    )
    return StandIn(runtimes.intel(width), gaps=tuple(gaps))


def gaps(profile: Profile, code: str) -> list[str]:
    """Returns the properties of a profile that no runtime can simulate."""
    limits = {"work-group": profile.max_work_group_size, "local memory": profile.local_memory}
    found = [f"its {name} limit, which is not known" for name, value in limits.items() if not value]
    if profile.extensions is None:
        found.append("its extensions, which are not known")
    own = (name for name in sorted(set(_EXTENSION.findall(code))) if profile.has(name))
    foreign = (name for name in own if not name.startswith(("cl_khr", "cl_intel", "__")))
    found += (f"code under {name}" for name in foreign if not is_hidden_macro(name))
    return found + ["its driver's faults"] * choice.has_faulty_sub_groups(profile)


def confined(code: str, profile: Profile) -> str:
    """Returns `code`, with the same line numbers, made to fail its build if it uses what `profile` lacks."""
    words = set(re.findall(r"\w+", code))
    macros = {*SUPPLIED_MACROS, *_FEATURES.values(), "cl_khr_fp16", *filter(_EXTENSION.fullmatch, words)}
    lines = [f"#undef {name}" for name in sorted(macros) if _lacks(profile, name)]
    for name in filter(profile.has, ("cl_khr_subgroups", "__opencl_c_subgroups")):
        # Intel's runtime shows them only as its own extension, and some drivers hide them from 1.2.
        lines += f"#if !defined({name}) && __OPENCL_C_VERSION__ >= 200", f"#define {name} 1", "#endif"
    for name in sorted(_lacking_names(profile, words)):
        lines += f"#undef {name}", f"#define {name} the_target_lacks_{name}"
    if _lacks(profile, "cl_khr_fp16"):
        native, marker, emulated = code.partition(_EMULATES_HALF)
        # Pointers to `half` stay, as on such a device.
        code = _ENABLE_HALF.sub(r"\1disable", native) + marker + emulated
    return "\n".join([*lines, "#line 1", code])


def _lacks(profile: Profile, name: str) -> bool:
    if profile.has(name) is None and name in _FEATURES:
        return profile.has(_FEATURES[name]) is False
    return profile.has(name) is False


def _lacking_names(profile: Profile, words: set[str]) -> set[str]:
    origins = {name: row.extension for name, row in BUILTINS.items()}
    origins |= {word: extension for word in words if (extension := unported_extension(word))}
    origins |= {name: row.extension for name, row in VENDOR_FUNCTIONS.items() if name in words}
    if any(map(profile.has, _SUB_GROUPS)):
        origins = {name: extension for name, extension in origins.items() if extension != "cl_khr_subgroups"}
    names = {name for name, extension in origins.items() if _lacks(profile, extension)}
    if _lacks(profile, "cl_khr_fp64") and not profile.has("cl_amd_fp64"):
        names.update(f"double{width}" for width in ("", *VECTOR_WIDTHS))
    return names | ((profile.missing | profile.wrong) & words)
