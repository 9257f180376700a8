"""The tables of a launch file, their keys, and the values that each key may have."""

import math

import voluptuous as vol

from clport.base.validation import (
    BOOLEAN,
    DEFINES,
    INTEGER,
    NUMBER,
    STRING,
    TABLE,
    Rule,
    TableSchema,
    either,
    list_of,
    matching,
    narrowed,
    one_of,
)
from clport.verify.elements import CHANNELS, IMAGE_DIMENSIONS, ORDERS, TYPES

LONGEST_TIMEOUT_S = 86_400

_WHOLE = narrowed("a whole number from 0", INTEGER, vol.Range(0, (1 << 63) - 1))
_POSITIVE = narrowed("a whole number from 1", _WHOLE, vol.Range(1))
_FINITE = narrowed("a finite number", NUMBER, vol.truth(lambda value: abs(value) < math.inf))
_BOUND = narrowed("a number from 0", _FINITE, vol.Range(0))
_SIZES = list_of("one to three positive numbers", _POSITIVE, 1, 3)
_THREE_SIZES = list_of("three positive numbers", _POSITIVE, 3, 3)
_PAIR = list_of("two numbers", _FINITE, 2, 2)
_VECTOR = list_of("a list of numbers", NUMBER, 1, 16)
_TYPE = narrowed("a scalar or vector type, such as uint or half4", one_of(TYPES))

_CONDITIONS = {
    "defines": either(f"{DEFINES.description}, or a list of such", DEFINES, list_of("tables", DEFINES)),
    "options": STRING,
    "timeout": narrowed("seconds, up to a day", _FINITE, vol.Range(0, LONGEST_TIMEOUT_S, min_included=False)),
    "tolerance": TABLE,
}
_CONTENTS = {
    "file": STRING,
    "fill": NUMBER,
    "seed": either("a whole number or a string", _WHOLE, STRING),
    "range": narrowed("two rising numbers", _PAIR, vol.truth(lambda pair: pair[0] < pair[1])),
    "tolerance": TABLE,
}

FILE = TableSchema(
    {**_CONDITIONS, "version": INTEGER, "port": STRING, "launch": list_of("`[[launch]]` tables", TABLE)},
    required=["version"],
)
LAUNCH = TableSchema(
    {
        **_CONDITIONS,
        "name": STRING,
        "kernel": STRING,
        "global": _SIZES,
        "local": _SIZES,
        "offset": list_of("one to three whole numbers", _WHOLE, 1, 3),
        "packed": TABLE,
        "args": Rule("a table or a list", vol.Any(dict, list)),
    },
    required=["kernel", "global"],
)
TOLERANCE = TableSchema({"relative": _BOUND, "absolute": _BOUND})
PACKED = TableSchema({"global": _THREE_SIZES, "local": _THREE_SIZES}, required=["global", "local"])

ARGUMENTS = {
    "value": TableSchema({"value": either("a number or a list of numbers", NUMBER, _VECTOR), "type": _TYPE}),
    "bytes": TableSchema({"bytes": matching("pairs of hexadecimal digits", "(?:[0-9a-fA-F]{2})+")}),
    "local": TableSchema({"local": _POSITIVE}),
    "same": TableSchema({"same": either("an argument's name or position", STRING, _WHOLE)}),
    "null": TableSchema({"null": narrowed("true", BOOLEAN, True)}),
    "sampler": TableSchema(
        {
            "sampler": one_of(("none", "clamp", "clamp_to_edge", "repeat", "mirrored_repeat")),
            "filter": one_of(("nearest", "linear")),
            "normalized": BOOLEAN,
        }
    ),
    "image": TableSchema(
        {
            **_CONTENTS,
            "image": one_of(IMAGE_DIMENSIONS),
            "size": _SIZES,
            "order": one_of(ORDERS),
            "channel": one_of(CHANNELS),
        },
        required=["size"],
    ),
}
"""The schema of each form of argument, by the key that marks it. An argument with none is a buffer."""
BUFFER = TableSchema({**_CONTENTS, "count": _POSITIVE, "type": _TYPE})
