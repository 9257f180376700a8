"""Reads and writes launch files, and reads the short form in a kernel's own comments."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

import tomli_w

from clport.base import encoding
from clport.base.files import write_atomically
from clport.device.jobs import LocalMemory, Sampler
from clport.verify.elements import CHANNELS, IMAGE_DIMENSIONS, ORDERS, TYPES
from clport.verify.launches import (
    Argument,
    Buffer,
    Conditions,
    Data,
    Defines,
    Fill,
    Image,
    Launch,
    LaunchError,
    LaunchFile,
    Null,
    Packed,
    Same,
    Scalar,
    Seeded,
    Stored,
    Tolerance,
)
from clport.verify.tables import (
    FINITE,
    FLAG,
    NUMBER,
    TABLE,
    TEXT,
    Kind,
    Table,
    either,
    list_of,
    one_of,
    whole,
)

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

VERSION = 1
LONGEST_TIMEOUT_S = 86_400

_SIZES = list_of("one to three positive numbers", whole(1), (1, 2, 3))
_THREE_SIZES = list_of("three positive numbers", whole(1), (3,))
_OFFSETS = list_of("one to three whole numbers", whole(0), (1, 2, 3))
_VALUE = either("a number or a list of numbers", NUMBER, list_of("", NUMBER, range(1, 17)))
_TYPE = Kind("a scalar or vector type, such as uint or half4", one_of(TYPES).fits)
_BOUND = Kind("a number from 0", lambda value: FINITE.fits(value) and value >= 0)
_SECONDS = Kind("seconds, up to a day", lambda value: NUMBER.fits(value) and 0 < value <= LONGEST_TIMEOUT_S)
_RANGE = Kind(
    "two rising numbers", lambda value: list_of("", FINITE, (2,)).fits(value) and value[0] < value[1]
)
_HEX = Kind(
    "pairs of hexadecimal digits",
    lambda value: TEXT.fits(value) and bool(re.fullmatch("(?:[0-9a-fA-F]{2})+", value)),
)
_MACROS = Kind(
    "", lambda value: TABLE.fits(value) and all(isinstance(each, str | int) for each in value.values())
)
_DEFINES = either(
    "a table of strings, whole numbers, true or false, or a list of such", _MACROS, list_of("", _MACROS)
)
_ADDRESSING = one_of(("none", "clamp", "clamp_to_edge", "repeat", "mirrored_repeat"))

_SHORT_WORDS = 1 << 16
_SHORT_FIELD = re.compile(r"(global|local|n)=(-?\d{1,18}(?:,\d{1,18})*)", re.ASCII)


def path_for(kernel: Path) -> Path:
    return kernel.with_suffix(".launch.toml")


def find(kernel: Path, text: str) -> LaunchFile:
    """The file beside the kernel, else the short form, else no launches."""
    path = path_for(kernel)
    return load(path) if path.exists() else _short_form(text)


def load(path: Path) -> LaunchFile:
    """Raises `LaunchError`."""
    try:
        return _file(Table(tomllib.loads(encoding.text_of(path.read_bytes()))))
    except OSError as error:
        raise LaunchError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, encoding.UnreadableError) as error:
        raise LaunchError(f"{path}: {error}") from error


def dump(file: LaunchFile, path: Path) -> None:
    """The `.npy` files that it names are the caller's to write."""
    write_atomically(path, dumps(file).encode())


def dumps(file: LaunchFile) -> str:
    port = file.port and file.port.as_posix()
    blocks = [_lines({"version": VERSION, "port": port, **_conditions_table(file.conditions)})]
    for launch in file.launches:
        sizes = {"global": launch.global_size, "local": launch.local_size, "offset": launch.offset}
        head: dict[str, object] = {"name": launch.name or None, "kernel": launch.kernel, **sizes}
        if launch.packed:
            head["packed"] = {"global": launch.packed.global_size, "local": launch.packed.local_size}
        arguments = {str(key): _argument_value(each) for key, each in launch.arguments.items()}
        blocks.append(f"[[launch]]\n{_lines(head | _conditions_table(launch.conditions))}")
        blocks.append(f"[launch.args]\n{_lines(arguments)}")
    return "\n".join(blocks)


def _short_form(text: str) -> LaunchFile:
    launch, options = (
        re.search(rf"(?:^\ufeff?|[\r\n])[ \t]*//[ \t]*{key}:([^\r\n]*)", text)
        for key in ("launch", "options")
    )
    if not launch or "global=" not in launch[1]:  # any other is prose
        return LaunchFile()
    fields = [_SHORT_FIELD.fullmatch(word) for word in launch[1].split()]
    values = {each[1]: [int(number) for number in each[2].split(",")] for each in fields if each}
    if len(fields) != 3 or len(values) != 3 or len(values["n"]) != 1:
        raise LaunchError("`// launch:` must read like `// launch: global=64,2 local=32,1 n=3`")
    words = {"type": "uint", "count": _SHORT_WORDS}
    arguments = [words | {"seed": "clport"}, words | {"fill": 0xDEADBEEF}, values.pop("n")[0]]
    table = Table({"kernel": "k", **values, "args": arguments}, "`// launch:`")
    return LaunchFile((_launch(table),), Conditions(options=options[1].strip() if options else ""))


def _file(table: Table) -> LaunchFile:
    if (version := table.require("version", whole(0))) != VERSION:
        raise table.error(f"this clport reads launch files of version {VERSION}, not {version}")
    conditions, launches = _conditions(table), table.get("launch", list_of("`[[launch]]` tables", TABLE), [])
    port = table.get("port", TEXT)
    table.close()
    tables = (table.inner(f"launch {number}", each) for number, each in enumerate(launches, 1))
    return LaunchFile(tuple(map(_launch, tables)), conditions, Path(port) if port else None)


def _conditions(table: Table) -> Conditions:
    sets = table.get("defines", _DEFINES, [])
    defines = tuple(map(_defines, sets if isinstance(sets, list) else [sets]))
    return Conditions(
        defines, table.get("options", TEXT, ""), table.get("timeout", _SECONDS), _tolerance(table)
    )


def _defines(values: dict[str, str | int]) -> Defines:
    return {
        name: None if value is False else "1" if value is True else str(value)
        for name, value in values.items()
    }


def _tolerance(outer: Table) -> Tolerance:
    table = outer.inner("`tolerance`", outer.get("tolerance", TABLE, {}))
    tolerance = Tolerance(table.get("relative", _BOUND), table.get("absolute", _BOUND))
    table.close()
    return tolerance


def _launch(table: Table) -> Launch:
    name, conditions = table.get("name", TEXT, ""), _conditions(table)
    given = table.get("args", Kind("a table or a list", lambda value: isinstance(value, dict | list)), {})
    local_size, offset = table.get("local", _SIZES), table.get("offset", _OFFSETS)
    kernel, global_size = table.require("kernel", TEXT), table.require("global", _SIZES)
    packed = _packed(table)
    table.close()
    for key, sizes in (("local", local_size), ("offset", offset)):
        if sizes and len(sizes) != len(global_size):
            raise table.error(f"`{key}` must have as many numbers as `global`")
    arguments = {
        _key(key): _argument(table.inner(f"argument `{key}`", each if TABLE.fits(each) else {"value": each}))
        for key, each in (given.items() if isinstance(given, dict) else enumerate(given))
    }
    local_size, offset = (each and tuple(each) for each in (local_size, offset))
    return Launch(kernel, tuple(global_size), local_size, arguments, offset, name, conditions, packed)


def _packed(outer: Table) -> Packed | None:
    if (given := outer.get("packed", TABLE)) is None:
        return None
    table = outer.inner("`packed`", given)
    packed = Packed(*(tuple(table.require(key, _THREE_SIZES)) for key in ("global", "local")))
    table.close()
    return packed


def _key(key: str | int) -> str | int:
    return int(key) if str(key).isdecimal() else key


def _argument(table: Table) -> Argument:
    argument: Argument
    if "value" in table:
        value = table.get("value", _VALUE)
        argument = Scalar(tuple(value) if isinstance(value, list) else value, table.get("type", _TYPE))
    elif "bytes" in table:
        argument = Scalar(bytes.fromhex(table.get("bytes", _HEX)))
    elif "local" in table:
        argument = LocalMemory(table.get("local", whole(1)))
    elif "same" in table:
        argument = Same(_key(table.get("same", either("an argument's name or position", TEXT, whole(0)))))
    elif "null" in table:
        table.get("null", Kind("true", lambda value: value is True))
        argument = Null()
    elif "sampler" in table:
        filtering = table.get("filter", one_of(("nearest", "linear")), "nearest")
        argument = Sampler(table.get("sampler", _ADDRESSING), filtering, table.get("normalized", FLAG, False))
    elif "image" in table:
        argument = _image(table)
    else:
        argument = Buffer(
            table.get("count", whole(1)), _data(table), table.get("type", _TYPE), _tolerance(table)
        )
    table.close()
    if isinstance(argument, Buffer) and not argument.count and not isinstance(argument.data, Stored):
        raise table.error("a buffer needs `count` or `file`")
    return argument


def _image(table: Table) -> Image:
    kind, size = table.get("image", one_of(IMAGE_DIMENSIONS)), table.require("size", _SIZES)
    if len(size) != IMAGE_DIMENSIONS[kind]:
        raise table.error(f"the `size` of a {kind} image must have a length of {IMAGE_DIMENSIONS[kind]}")
    order, channel = (
        table.get("order", one_of(ORDERS), "rgba"),
        table.get("channel", one_of(CHANNELS), "float"),
    )
    return Image(kind, tuple(size), order, channel, _data(table), _tolerance(table))


def _data(table: Table) -> Data:
    file, fill = table.get("file", TEXT), table.get("fill", NUMBER)
    seed, bounds = (
        table.get("seed", either("a whole number or a string", whole(0), TEXT)),
        table.get("range", _RANGE),
    )
    if (file is not None) + (fill is not None) + (seed is not None or bounds is not None) > 1:
        raise table.error("give only one of `file`, `fill`, and `seed` or `range`")
    if file is not None:
        return Stored(Path(file))
    return Seeded(seed, bounds and tuple(bounds)) if fill is None else Fill(fill)


def _conditions_table(conditions: Conditions) -> dict[str, Any]:
    sets = [
        {name: False if text is None else text for name, text in each.items()} for each in conditions.defines
    ]
    return {
        "defines": sets[0] if len(sets) == 1 else sets or None,
        "options": conditions.options or None,
        "timeout": conditions.timeout,
        **_tolerance_table(conditions.tolerance),
    }


def _tolerance_table(tolerance: Tolerance) -> dict[str, Any]:
    return {"tolerance": None if tolerance == Tolerance() else vars(tolerance)}


def _argument_value(argument: Argument) -> object:
    match argument:
        case Scalar(bytes() as raw):
            return {"bytes": raw.hex()}
        case Scalar(value, type_name):
            return {"type": type_name, "value": value} if type_name else value
        case LocalMemory(size):
            return {"local": size}
        case Same(other):
            return {"same": other}
        case Null():
            return {"null": True}
        case Sampler(addressing, filtering, is_normalized):
            return {"sampler": addressing, "filter": filtering, "normalized": is_normalized}
        case Image(kind, extents, order, channel):
            head: dict[str, object] = {"image": kind, "size": extents, "order": order, "channel": channel}
        case Buffer():
            head = {"type": argument.type, "count": argument.count}
    return head | _data_table(argument.data) | _tolerance_table(argument.tolerance)


def _data_table(data: Data) -> dict[str, Any]:
    if isinstance(data, Stored):
        return {"file": data.path.as_posix()}
    return {"fill": data.value} if isinstance(data, Fill) else vars(data)


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{pair}\n" for pair in _pairs(table))


def _pairs(table: dict[str, Any]) -> list[str]:
    """tomli-w spells the keys and the plain values. Its own layout would take ten lines for an argument."""
    keys = {key: tomli_w.dumps({key: 0}).removesuffix(" = 0\n") for key in table}
    return [f"{keys[key]} = {_inline(value)}" for key, value in table.items() if value is not None]


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
