"""Reads and writes launch files, and reads the short form in a kernel's own comments."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

import tomli_w

from clport.base import arguments as checks
from clport.base import encoding
from clport.base.files import write_atomically
from clport.base.validation import ValidationError, check_version, macro_values
from clport.device.jobs import LocalMemory, Sampler
from clport.verify import launch_schema
from clport.verify.elements import IMAGE_DIMENSIONS
from clport.verify.launches import (
    Argument,
    Buffer,
    Conditions,
    Data,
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

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

VERSION = 1

_SHORT_WORDS = 1 << 16
_SHORT_FIELD = re.compile(r"(global|local|n)=(-?\d{1,18}(?:,\d{1,18})*)", re.ASCII)


def path_for(kernel: Path) -> Path:
    return kernel.with_suffix(".launch.toml")


def find(kernel: Path, text: str) -> LaunchFile:
    """Returns a kernel's launches: from the file beside it, else from its comments, else none."""
    path = path_for(kernel)
    return load(path) if path.exists() else _short_form(text)


def load(path: Path) -> LaunchFile:
    """Returns the content of a launch file. Raises `LaunchError`."""
    path = checks.path("path", path)
    try:
        return _file(tomllib.loads(encoding.text_of(path.read_bytes())))
    except OSError as error:
        raise LaunchError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, encoding.UnreadableError) as error:
        raise LaunchError(f"{path}: {error}") from error


def dump(file: LaunchFile, path: Path) -> None:
    """Writes a launch file. The caller writes the `.npy` files that it names."""
    write_atomically(checks.path("path", path), dumps(checks.instance("file", file, LaunchFile)).encode())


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
    if not launch or "global=" not in launch[1]:  # any other such comment is prose
        return LaunchFile()
    fields = [_SHORT_FIELD.fullmatch(word) for word in launch[1].split()]
    values = {each[1]: [int(number) for number in each[2].split(",")] for each in fields if each}
    if len(fields) != 3 or len(values) != 3 or len(values["n"]) != 1:
        raise LaunchError("`// launch:` must read like `// launch: global=64,2 local=32,1 n=3`")
    words = {"type": "uint", "count": _SHORT_WORDS}
    arguments = [words | {"seed": "clport"}, words | {"fill": 0xDEADBEEF}, values.pop("n")[0]]
    try:
        parsed = _launch({"kernel": "k", **values, "args": arguments}, "`// launch:`")
    except ValidationError as error:
        raise LaunchError(str(error)) from error
    return LaunchFile((parsed,), Conditions(options=options[1].strip() if options else ""))


def _file(table: dict[str, Any]) -> LaunchFile:
    check_version(table, VERSION, "launch files")
    launch_schema.FILE.check(table)
    conditions = _conditions(table, "")
    launches = [_launch(each, f"launch {number}") for number, each in enumerate(table.get("launch", ()), 1)]
    return LaunchFile(tuple(launches), conditions, Path(table["port"]) if table.get("port") else None)


def _conditions(table: dict[str, Any], where: str) -> Conditions:
    sets = table.get("defines", [])
    defines = tuple(map(macro_values, sets if isinstance(sets, list) else [sets]))
    return Conditions(defines, table.get("options", ""), table.get("timeout"), _tolerance(table, where))


def _tolerance(outer: dict[str, Any], where: str) -> Tolerance:
    table = outer.get("tolerance", {})
    launch_schema.TOLERANCE.check(table, f"{where}, `tolerance`" if where else "`tolerance`")
    return Tolerance(**table)


def _launch(table: dict[str, Any], where: str) -> Launch:
    launch_schema.LAUNCH.check(table, where)
    for key in ("local", "offset"):
        if key in table and len(table[key]) != len(table["global"]):
            raise ValidationError(f"`{key}` must have as many numbers as `global`", where)
    return Launch(
        table["kernel"],
        tuple(table["global"]),
        tuple(table["local"]) if "local" in table else None,
        _arguments(table.get("args", {}), where),
        tuple(table["offset"]) if "offset" in table else None,
        table.get("name", ""),
        _conditions(table, where),
        _packed(table["packed"], where) if "packed" in table else None,
    )


def _packed(table: dict[str, Any], where: str) -> Packed:
    launch_schema.PACKED.check(table, f"{where}, `packed`")
    return Packed(tuple(table["global"]), tuple(table["local"]))


def _arguments(given: dict[str, Any] | list[Any], where: str) -> dict[str | int, Argument]:
    arguments = {}
    for key, value in given.items() if isinstance(given, dict) else enumerate(given):
        table = value if isinstance(value, dict) else {"value": value}
        arguments[_key(key)] = _argument(table, f"{where}, argument `{key}`")
    return arguments


def _key(key: str | int) -> str | int:
    return int(key) if str(key).isdecimal() else key


def _argument(table: dict[str, Any], where: str) -> Argument:
    form = next((key for key in launch_schema.ARGUMENTS if key in table), "buffer")
    launch_schema.ARGUMENTS.get(form, launch_schema.BUFFER).check(table, where)
    match form:
        case "value":
            value = table["value"]
            return Scalar(tuple(value) if isinstance(value, list) else value, table.get("type"))
        case "bytes":
            return Scalar(bytes.fromhex(table["bytes"]))
        case "local":
            return LocalMemory(table["local"])
        case "same":
            return Same(_key(table["same"]))
        case "null":
            return Null()
        case "sampler":
            return Sampler(table["sampler"], table.get("filter", "nearest"), table.get("normalized", False))
        case "image":
            return _image(table, where)
    return _buffer(table, where)


def _buffer(table: dict[str, Any], where: str) -> Buffer:
    if "count" not in table and "file" not in table:
        raise ValidationError("a buffer needs `count` or `file`", where)
    return Buffer(table.get("count"), _data(table, where), table.get("type"), _tolerance(table, where))


def _image(table: dict[str, Any], where: str) -> Image:
    kind, size = table["image"], tuple(table["size"])
    if len(size) != (length := IMAGE_DIMENSIONS[kind]):
        raise ValidationError(f"the `size` of a {kind} image must have a length of {length}", where)
    order, channel = table.get("order", "rgba"), table.get("channel", "float")
    return Image(kind, size, order, channel, _data(table, where), _tolerance(table, where))


def _data(table: dict[str, Any], where: str) -> Data:
    if ("file" in table) + ("fill" in table) + ("seed" in table or "range" in table) > 1:
        raise ValidationError("give only one of `file`, `fill`, and `seed` or `range`", where)
    if "file" in table:
        return Stored(Path(table["file"]))
    if "fill" in table:
        return Fill(table["fill"])
    return Seeded(table.get("seed"), tuple(table["range"]) if "range" in table else None)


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
    """Returns `key = value` for each entry that is set.

    Only keys and plain values come from tomli-w, whose own layout would take ten lines for an argument.
    """
    keys = {key: tomli_w.dumps({key: 0}).removesuffix(" = 0\n") for key in table}
    return [f"{keys[key]} = {_inline(value)}" for key, value in table.items() if value is not None]


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
