"""Gathers facts into devices, and picks the one that the user means."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from clport.base.errors import OptionError
from clport.targets.candidates import Candidate, matching
from clport.targets.clinfo import json_form, labels, paste
from clport.targets.profile import POCL, Images, Profile

Facts = Mapping[str, str]


def read(text: str) -> list[Candidate]:
    """Returns the distinct devices in the output of `clinfo`. Any other text has none."""
    found = filter(_is_device, _records(labels.facts_in(json_form.as_raw(paste.tidy(text)))))
    listed = (Candidate(_profile(each), each.get("board", ""), _kind(each)) for each in found)
    return list({each.profile: each for each in listed}.values())


def choose(listed: Sequence[Candidate], wanted: str | None) -> Profile:
    found = matching(listed, wanted) if wanted else range(len(listed))
    if len(found) == 1:
        return listed[found[0]].profile
    rows = "; ".join(f"{index}: {_described(each)}" for index, each in enumerate(listed))
    cause = f"{len(found) or 'none'} of its devices match {wanted!r}" if wanted else "it has several devices"
    raise OptionError(f"{cause}; choose with --device NAME, or an index: {rows}")


def _described(device: Candidate) -> str:
    details = ", ".join(filter(None, (device.kind, device.board, device.profile.platform)))
    return device.profile.name + f" ({details})" * bool(details)


def _kind(facts: Facts) -> str:
    found = re.search("[GC]PU|(?i:accelerator)", facts.get("type", ""))
    return found[0] if found else ""


def _records(facts: Iterable[tuple[str, str]]) -> Iterator[Facts]:
    """Splits facts into one record for each device.

    The forms differ in their order of facts, but none states a fact twice, so a repeated key starts a new
    device.
    """
    record: dict[str, str] = {}
    for key, value in facts:
        if key == "platform" or key in record:
            yield record
            record = {"platform": record["platform"]} if "platform" in record else {}
        record[key] = value
    yield record


def _is_device(facts: Facts) -> bool:
    """Returns whether a record has enough facts to be a device.

    The output ends by naming devices again, and any text may have a label or two in it.
    """
    shaped = len(facts.keys() - labels.FREE_TEXTS)
    return shaped >= (1 if "name" in facts or "platform" in facts else 3)


def _profile(facts: Facts) -> Profile:
    extensions = _names(facts, "extensions", "cl") or _names(facts, "versioned", "cl")
    features = _names(facts, "features", "__opencl_c_")
    has_sub_groups = "cl_khr_subgroups" in (extensions or ()) or "__opencl_c_subgroups" in (features or ())
    # No label states the width of Khronos's sub-groups. It is the multiple that kernels prefer.
    widths = ("widths", "warp", "wavefront", *(("multiple", "device_multiple") if has_sub_groups else ()))
    return Profile(
        name=_name(facts),
        vendor=facts.get("vendor"),
        platform=facts.get("platform") or (POCL if "pocl" in facts.get("version", "").lower() else None),
        driver=facts.get("driver"),
        language=_language(facts),
        is_embedded=_is(facts, "profile", "EMBEDDED_PROFILE"),
        extensions=extensions,
        features=features,
        sub_group_widths=next(filter(None, (_sizes(facts, key) for key in widths)), None),
        compute_capability=_compute_capability(facts),
        max_work_group_size=_size(facts, "items"),
        max_work_item_sizes=_sizes(facts, "extents") or _sizes(facts, "extent_0", "extent_1", "extent_2"),
        local_memory=_size(facts, "memory"),
        has_dedicated_local_memory=_is(facts, "memory_type", "Local", "Scratchpad", "CL_LOCAL"),
        images=_images(facts),
    )


def _name(facts: Facts) -> str:
    name = facts.get("name") or facts.get("board") or "unnamed"
    model = re.search(r"Adreno\(TM\) (\w*\d\w*)", facts.get("version", ""))
    return f"{name} {model[1]}" if model and model[1] not in name else name


def _language(facts: Facts) -> tuple[int, int] | None:
    """Returns the latest OpenCL C version. A 3.0 device states 1.2 or 2.0, and has 3.0 only in its list."""
    packed = [int(each, 16) for each in re.findall(r"0x\w{6}", facts.get("languages", ""))]
    stated = re.findall(r"(\d)\.(\d)", facts.get("language", ""))
    versions = [(each >> 22, each >> 12 & 0x3FF) for each in packed]
    return max([*versions, *((int(major), int(minor)) for major, minor in stated)], default=None)


def _compute_capability(facts: Facts) -> tuple[int, int] | None:
    stated = " ".join(facts.get(key, "") for key in ("capability", "capability_major", "capability_minor"))
    numbers = [int(each) for each in re.findall(r"\d+", stated)]
    return (numbers[0], numbers[1]) if len(numbers) > 1 else None


def _images(facts: Facts) -> Images:
    size = _sizes(facts, "image_size") or _sizes(facts, "image_width", "image_height")
    return Images(
        is_supported=_is(facts, "images", "Yes", "CL_TRUE", "true"),
        max_2d=(size[0], size[1]) if size else None,
        max_buffer=_size(facts, "image_buffer"),
        pitch_alignment=_size(facts, "pitch"),
        base_alignment=_size(facts, "base"),
    )


def _names(facts: Facts, key: str, prefix: str) -> frozenset[str] | None:
    return frozenset(re.findall(rf"\b{prefix}\w+", facts[key])) if key in facts else None


def _is(facts: Facts, key: str, *values: str) -> bool | None:
    return facts[key] in values if key in facts else None


def _sizes(facts: Facts, *keys: str) -> tuple[int, ...] | None:
    """Returns the numbers under these keys, or None if any is missing or 0, which means "does not apply"."""
    sizes = tuple(int(each) for key in keys for each in re.findall(r"\d+", facts.get(key, "0")))
    return sizes if all(sizes) else None


def _size(facts: Facts, key: str) -> int | None:
    return next(iter(_sizes(facts, key) or ()), None)
