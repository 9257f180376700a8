"""A saved profile: versioned TOML that leaves out what is unknown."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from clport.base.errors import OptionError
from clport.targets.profile import Images, Profile

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

VERSION = 1


class _Kind(NamedTuple):
    description: str
    is_valid: Callable[[Any], object]
    load: Callable[[Any], object] = lambda value: value
    dump: Callable[[Any], object] = lambda value: value


def _is_size(value: object) -> bool:
    return type(value) is int and value > 0


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _list_of(is_item: Callable[[object], object]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and all(map(is_item, value))


_TEXT = _Kind("a string", _is_text)
_FLAG = _Kind("true or false", lambda value: isinstance(value, bool))
_COUNT = _Kind("a whole number", lambda value: type(value) is int and value >= 0)
_SIZE = _Kind("a positive number", _is_size)
_SIZES = _Kind("a list of positive numbers", _list_of(_is_size), tuple, list)
_PAIR = _Kind("two numbers", lambda value: _list_of(_COUNT.is_valid)(value) and len(value) == 2, tuple, list)
_NAMES = _Kind("a list of strings", _list_of(_is_text), frozenset, sorted)
_LANGUAGE = _Kind(
    'a version such as "2.0"',
    lambda value: _is_text(value) and re.fullmatch(r"[1-9]\.[0-9]", value),
    lambda value: tuple(map(int, value.split("."))),
    lambda value: "{}.{}".format(*value),
)
_IMAGES = _Kind(
    "a table",
    lambda value: isinstance(value, dict),
    lambda table: Images(**_fields(table, _IMAGE_KEYS, " in [images]")),
    lambda images: _table(images, _IMAGE_KEYS),
)

_KEYS = {
    "name": _Kind("a string that is not empty", lambda value: _is_text(value) and value.strip()),
    "vendor": _TEXT,
    "platform": _TEXT,
    "driver": _TEXT,
    "language": _LANGUAGE,
    "is-embedded": _FLAG,
    "sub-group-widths": _SIZES,
    "max-work-group-size": _SIZE,
    "max-work-item-sizes": _SIZES,
    "local-memory": _COUNT,
    "has-dedicated-local-memory": _FLAG,
    "extensions": _NAMES,
    "features": _NAMES,
    "missing": _NAMES,
    "wrong": _NAMES,
    "faults": _NAMES,
    "images": _IMAGES,
}
_IMAGE_KEYS: dict[str, _Kind] = {
    "is-supported": _FLAG,
    "max-2d": _PAIR,
    "max-buffer": _COUNT,
    "pitch-alignment": _COUNT,
    "base-alignment": _COUNT,
}


def dumps(profile: Profile) -> str:
    import tomli_w

    return tomli_w.dumps({"version": VERSION, **_table(profile, _KEYS)})


def loads(text: str) -> Profile:
    """Raises `OptionError`, which names what is wrong."""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"it is not TOML: {error}") from error
    if "version" not in table:
        raise OptionError(f"a profile must say `version = {VERSION}`")
    version = table.pop("version")
    if type(version) is not int or version != VERSION:
        raise OptionError(f"this clport reads profiles of version {VERSION}, not {version!r}")
    fields = _fields(table, _KEYS, "")
    if "name" not in fields:
        raise OptionError("a profile must have a `name`")
    return Profile(**fields)


def _table(facts: Profile | Images, keys: Mapping[str, _Kind]) -> dict[str, object]:
    unknown = Profile("") if isinstance(facts, Profile) else Images()
    fields = {key: key.replace("-", "_") for key in keys}
    return {
        key: keys[key].dump(value)
        for key, field in fields.items()
        if (value := getattr(facts, field)) != getattr(unknown, field)
    }


def _fields(table: Mapping[str, object], keys: Mapping[str, _Kind], where: str) -> dict[str, Any]:
    for key, value in table.items():
        if key not in keys:
            raise OptionError(f"unknown key `{key}`{where}; the keys are {', '.join(sorted(keys))}")
        if not keys[key].is_valid(value):
            raise OptionError(f"`{key}` must be {keys[key].description}")
    return {key.replace("-", "_"): keys[key].load(value) for key, value in table.items()}
