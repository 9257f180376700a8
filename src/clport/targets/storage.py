"""Reads and writes saved profiles: versioned TOML that leaves out what is unknown."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import voluptuous as vol

from clport.base import validation
from clport.base.errors import OptionError
from clport.base.validation import INTEGER, Rule, TableSchema, ValidationError, list_of, matching, narrowed
from clport.targets.profile import Images, Profile

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

VERSION = 1


class _Field(NamedTuple):
    """A field has a rule for its value in TOML, and converts that value to and from the profile's."""

    rule: Rule
    load: Callable[[Any], object] = lambda value: value
    dump: Callable[[Any], object] = lambda value: value


_TEXT = _Field(validation.STRING)
_FLAG = _Field(validation.BOOLEAN)
_COUNT = _Field(narrowed("a whole number from 0", INTEGER, vol.Range(0)))
_SIZE = _Field(narrowed("a positive number", INTEGER, vol.Range(1)))
_SIZES = _Field(list_of("a list of positive numbers", _SIZE.rule), tuple, list)
_PAIR = _Field(list_of("two numbers", _COUNT.rule, 2, 2), tuple, list)
_NAMES = _Field(list_of("a list of strings", validation.STRING), frozenset, sorted)
_LANGUAGE = _Field(
    matching('a version such as "2.0"', r"[1-9]\.[0-9]"),
    lambda value: tuple(map(int, value.split("."))),
    lambda value: "{}.{}".format(*value),
)
_IMAGES = _Field(
    validation.TABLE,
    lambda table: Images(**_fields(table, _IMAGE_KEYS)),
    lambda images: _table(images, _IMAGE_KEYS),
)

_KEYS = {
    "name": _Field(matching("a string that is not empty", r"\s*\S.*")),
    "vendor": _TEXT,
    "platform": _TEXT,
    "driver": _TEXT,
    "language": _LANGUAGE,
    "is-embedded": _FLAG,
    "sub-group-widths": _SIZES,
    "compute-capability": _PAIR,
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
_IMAGE_KEYS: dict[str, _Field] = {
    "is-supported": _FLAG,
    "max-2d": _PAIR,
    "max-buffer": _COUNT,
    "pitch-alignment": _COUNT,
    "base-alignment": _COUNT,
}
_SCHEMA = TableSchema(
    {"version": narrowed(str(VERSION), INTEGER), **{key: field.rule for key, field in _KEYS.items()}},
    required=["version", "name"],
)
_IMAGES_SCHEMA = TableSchema({key: field.rule for key, field in _IMAGE_KEYS.items()})


def dumps(profile: Profile) -> str:
    import tomli_w

    return tomli_w.dumps({"version": VERSION, **_table(profile, _KEYS)})


def loads(text: str) -> Profile:
    """Returns the profile in a TOML text. Raises `OptionError`, which names what is wrong."""
    try:
        table = tomllib.loads(text)
        validation.check_version(table, VERSION, "profiles")
        _SCHEMA.check(table)
        _IMAGES_SCHEMA.check(table.get("images", {}), "[images]")
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"it is not TOML: {error}") from error
    except ValidationError as error:
        raise OptionError(str(error)) from error
    return Profile(**_fields(table, _KEYS))


def _table(facts: Profile | Images, keys: Mapping[str, _Field]) -> dict[str, object]:
    unknown = Profile("") if isinstance(facts, Profile) else Images()
    fields = {key: key.replace("-", "_") for key in keys}
    return {
        key: keys[key].dump(value)
        for key, field in fields.items()
        if (value := getattr(facts, field)) != getattr(unknown, field)
    }


def _fields(table: Mapping[str, object], keys: Mapping[str, _Field]) -> dict[str, Any]:
    return {key.replace("-", "_"): field.load(table[key]) for key, field in keys.items() if key in table}
