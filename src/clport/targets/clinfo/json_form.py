"""Turns `clinfo --json` into the lines of `clinfo --raw`.

A JSON parser would not do: the output repeats keys, and a paste may be cut short or have a prompt in it.
"""

import re

_KEY = re.compile(r'"(CL_\w+|online)"\s*:')
_STRING = re.compile(r'\s*"((?:[^"\\]|\\.)*)"')
_VERSIONED = re.compile(r'"([^"]+)"\s*:\s*\{\s*"\s*raw\s*"\s*:\s*(\d{1,10})')
_TYPE = re.compile(r"CL_DEVICE_TYPE_\w+")


def as_raw(text: str) -> str:
    """Returns the output of `clinfo --json` as `--raw` lines. Text in any other form is returned as it is."""
    if not re.search(r'"CL_DEVICE_\w+"\s*:', text):
        return text
    _, *parts = _KEY.split(text)
    lines, platforms = [], []
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if key == "CL_PLATFORM_NAME":
            platforms.append(_plain(value))
        elif key == "online":  # all the platforms come first, and then the devices of each
            lines.append(f"CL_PLATFORM_NAME {platforms.pop(0) if platforms else ''}")
        else:
            lines.append(f"{key} {_plain(value)}")
    return "\n".join(lines)


def _plain(value: str) -> str:
    if string := _STRING.match(value):
        return " ".join(re.sub(r"\\(.)", r"\1", string[1]).split()) + " "
    if versioned := _VERSIONED.findall(value):
        return " ".join(f"{name}:{int(version):#x}" for name, version in versioned)
    if types := _TYPE.findall(value):
        return " ".join(types)
    return re.sub(r"[\s\[\],}]+", " ", value).lstrip()
