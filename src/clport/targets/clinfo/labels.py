"""Lists the label of each fact in each form of `clinfo`, and the pattern of the fact's value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clport.targets.clinfo.paste import FAILED

_TEXT = r"[^\n]+"
_NUMBER = r"\d{1,18}(?=\s)"  # a number that ends the text may have been cut short
_NAMES = r"(?:[A-Za-z_]\w*_\w+(?:[\s,:]+|$)|0x[\da-f]+\s*|\([\d.]+\)\s*)+|\(n/a\)"
_VERSIONS = r"(?:OpenCL\sC[\s:]+0x[\da-f]{6}\s*(?:\([\d.]+\)\s*)?)+"
_WIDTHS = r"\d{1,9}(?:,? \d{1,9})*(?=\s)"
_EXTENTS = r"\d{1,18}(?:[x ]\d{1,18}){2}(?=\s)"


class _Fact(NamedTuple):
    value: str
    raw: str = ""
    """Its label under `--raw` and `--json`, less `CL_`."""
    human: str = ""
    amd: str = ""
    """Its label in AMD's program of the same name, where that differs."""


_FACTS = {
    "platform": _Fact(_TEXT, "PLATFORM_NAME", "Platform Name"),
    "name": _Fact(_TEXT, "DEVICE_NAME", "Device Name", "Name"),
    "board": _Fact(_TEXT, "DEVICE_BOARD_NAME_AMD", r"Device Board Name \(AMD\)", "Board name"),
    "type": _Fact(
        r"(?:CL_DEVICE_TYPE_\w+|[GC]PU|Accelerator|Custom|Default)[^\n]{0,30}", "DEVICE_TYPE", "Device Type"
    ),
    "vendor": _Fact(_TEXT, "DEVICE_VENDOR", "Device Vendor", "Vendor"),
    "version": _Fact(r"OpenCL\s\d[^\n]*", "DEVICE_VERSION", "Device Version", "Version"),
    "driver": _Fact(_TEXT, "DRIVER_VERSION", "Driver Version", "Driver version"),
    "language": _Fact(r"OpenCL\sC\s\d\.\d", "DEVICE_OPENCL_C_VERSION", "Device OpenCL C [Vv]ersion"),
    "languages": _Fact(_VERSIONS, "DEVICE_OPENCL_C_ALL_VERSIONS", "Device OpenCL C all versions"),
    "features": _Fact(_NAMES, "DEVICE_OPENCL_C_FEATURES", "Device OpenCL C features"),
    "profile": _Fact("(?:FULL|EMBEDDED)_PROFILE", "DEVICE_PROFILE", "Device Profile", "Profile"),
    "extensions": _Fact(_NAMES, "DEVICE_EXTENSIONS", "Device Extensions", "Extensions"),
    "versioned": _Fact(_NAMES, "DEVICE_EXTENSIONS_WITH_VERSION", "Device Extensions with Version"),
    "items": _Fact(_NUMBER, "DEVICE_MAX_WORK_GROUP_SIZE", "Max work group size"),
    "extents": _Fact(_EXTENTS, "DEVICE_MAX_WORK_ITEM_SIZES", "Max work item sizes"),
    **{f"extent_{n}": _Fact(_NUMBER, amd=rf"Max work items\[{n}\]") for n in range(3)},
    "multiple": _Fact(
        _NUMBER,
        "KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
        r"Preferred work group size multiple(?: \(kernel\))?",
    ),
    "device_multiple": _Fact(
        _NUMBER, "DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", r"Preferred work group size multiple \(device\)"
    ),
    "widths": _Fact(_WIDTHS, "DEVICE_SUB_GROUP_SIZES_INTEL", r"Sub-group sizes \(Intel\)"),
    "warp": _Fact(_NUMBER, "DEVICE_WARP_SIZE_NV", r"Warp size \(NV\)"),
    "capability": _Fact(r"\d{1,2}\.\d(?=\s)", human=r"Compute Capability \(NV\)"),
    "capability_major": _Fact(_NUMBER, "DEVICE_COMPUTE_CAPABILITY_MAJOR_NV"),
    "capability_minor": _Fact(_NUMBER, "DEVICE_COMPUTE_CAPABILITY_MINOR_NV"),
    "wavefront": _Fact(_NUMBER, "DEVICE_WAVEFRONT_WIDTH_AMD", r"Wavefront width \(AMD\)"),
    "memory": _Fact(_NUMBER, "DEVICE_LOCAL_MEM_SIZE", "Local memory size"),
    "memory_type": _Fact(
        "Local|Scratchpad|Global|CL_LOCAL|CL_GLOBAL", "DEVICE_LOCAL_MEM_TYPE", "Local memory type"
    ),
    "images": _Fact("Yes|No|CL_TRUE|CL_FALSE|true|false", "DEVICE_IMAGE_SUPPORT", "Image support"),
    "image_size": _Fact(r"\d{1,9}x\d{1,9}(?=\s)", human="Max 2D image size"),
    "image_width": _Fact(_NUMBER, "DEVICE_IMAGE2D_MAX_WIDTH", amd="Max image 2D width"),
    "image_height": _Fact(_NUMBER, "DEVICE_IMAGE2D_MAX_HEIGHT", amd="Max image 2D height"),
    "image_buffer": _Fact(_NUMBER, "DEVICE_IMAGE_MAX_BUFFER_SIZE", "Max size for 1D images from buffer"),
    "pitch": _Fact(_NUMBER, "DEVICE_IMAGE_PITCH_ALIGNMENT", "Pitch alignment for 2D image buffers"),
    "base": _Fact(
        _NUMBER, "DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT", "Base address alignment for 2D image buffers"
    ),
}
FREE_TEXTS = frozenset(key for key, fact in _FACTS.items() if fact.value == _TEXT)

_OTHERS = (
    r"CL_(?:DEVICE|PLATFORM|DRIVER|ICDL)_(?!TYPE_)\w+|\[[\w-]+/[\d*]+\]",
    "#DEVICES|Number of (?:devices|platforms)",
    "Platform (?:Vendor|Version|Profile|Extensions|ID)|Device Vendor ID|Vendor ID|NULL platform behavior",
    "(?:Device|Driver) UUID|Device (?:Numeric Version|OpenCL C Numeric|Topology|PCI-e|Available)",
    r"Max compute units|clCreateContext\w*|ICD loader \w+",
)
"""The labels that are sought only because they end the value before them, in a text without line breaks."""
_NO_MORE = r"(?! (?:ID\b|with Version|\(device\)))"
"""A lookahead that keeps a label from matching the start of a longer one."""
_AMD = re.compile(r"Device\sType:\s*CL_DEVICE_TYPE|Max\swork\sitems\[0\]:")


def facts_in(text: str) -> Iterator[tuple[str, str]]:
    """Yields the key and the value of each fact in a tidied text, in order."""
    labels = list(_labels(is_amd=bool(_AMD.search(text))).finditer(text))
    for label, end in zip(labels, [*(each.start() for each in labels[1:]), len(text)], strict=False):
        if key := label.lastgroup:
            # A value that has a shape may have been wrapped on to the next line.
            rest = text[label.end() : end].lstrip(" :" if key in FREE_TEXTS else " :\n")
            if (value := re.match(_FACTS[key].value, rest)) and not rest.startswith(FAILED):
                yield key, value[0].strip()


def _labels(is_amd: bool) -> re.Pattern[str]:
    groups = []
    for key, fact in _FACTS.items():
        spellings = fact.raw and f"CL_{fact.raw}", fact.human, is_amd and fact.amd and f"{fact.amd}(?= ?:)"
        if any(spellings):
            groups.append(f"(?P<{key}>{'|'.join(each for each in spellings if each)}){_NO_MORE}")
    pattern = "|".join([*groups, *_OTHERS]).replace(" ?", r"\s?").replace(" ", r"\s+")
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")
