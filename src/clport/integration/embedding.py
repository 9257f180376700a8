"""Writes a source as a header for C and C++, so that a host carries its kernels in its own binary."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clport.base.errors import OptionError
from clport.portfile.duties import Duty

FORMS = ("array", "string")
TITLE = "/* OpenCL C, embedded by clport. Edit the kernel, and not this file. */\n"

_LONGEST_STRING = 65535
"""MSVC's limit on adjacent literals, with their NUL."""
_PIECE = 200
"""Bytes to a literal. As escapes they still fit the shortest line that a C99 compiler must take."""
_ROW = 20
_ESCAPES = {ord(raw): "\\" + letter for raw, letter in zip('\n\r\t"\\', 'nrt"\\', strict=True)}
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_RESERVED = frozenset(
    """NULL alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t
    char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr operator or or_eq
    private protected public register reinterpret_cast requires restrict return short signed size_t sizeof
    static static_assert static_cast struct switch template this thread_local throw true try typedef typeid
    typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq""".split()
)


def name_for(source: Path) -> str:
    """Returns the variable that `xxd -i` would name after the file: `gemm_cl` for `gemm.cl`."""
    name = re.sub(r"\W+", "_", source.name, flags=re.ASCII).strip("_")
    return name if _is_free(name) else f"kernel_{name}"


def check_name(name: str) -> None:
    if not _is_free(name):
        raise OptionError(f"{name!r} cannot name a variable in C and C++")


def header(text: str, name: str, form: str, options: Sequence[str], duties: Sequence[Duty]) -> str:
    """Returns a header that defines `name`, `name_size` and `name_options`. It is all ASCII."""
    data, words = (each.encode(errors="surrogateescape") for each in (text, " ".join(options)))
    lines = [
        *(f"/* {str(each).replace('*/', '* /')} */" for each in duties),
        f"#ifndef CLPORT_EMBEDDED_{name}",
        f"#define CLPORT_EMBEDDED_{name}",
        "",
        "#include <stddef.h>",
        "",
        f"static const char {name}[] ={_initializer(data, form)};",
        f"static const size_t {name}_size = sizeof {name} - 1;",
        f"static const char {name}_options[] ={_initializer(words, 'string')};",
        "",
        "#endif\n",
    ]
    return TITLE + "\n".join(lines).encode("ascii", "backslashreplace").decode()


def _is_free(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and name not in _RESERVED


def _initializer(data: bytes, form: str) -> str:
    """Returns the bytes and a NUL. What is too long for a string becomes an array of the same type."""
    if form == "string" and len(data) < _LONGEST_STRING:
        literals = list(_literals(data)) or ['""']
        return f" {literals[0]}" if len(literals) == 1 else "".join(f"\n    {each}" for each in literals)
    # In C++ a number above 127 does not narrow to a signed `char`, nor a negative one to an unsigned.
    items = [str(byte) if byte < 128 else f"'\\x{byte:x}'" for byte in data + b"\0"]
    rows = (", ".join(items[start : start + _ROW]) for start in range(0, len(items), _ROW))
    return " {\n" + "".join(f"    {each},\n" for each in rows) + "}"


def _literals(data: bytes) -> Iterator[str]:
    for line in data.splitlines(keepends=True):
        for start in range(0, len(line), _PIECE):
            spelled = "".join(map(_spelled, line[start : start + _PIECE]))
            yield '"' + re.sub(r"(?<=\?)\?", r"\\?", spelled) + '"'  # `??` would start a trigraph


def _spelled(byte: int) -> str:
    """An octal escape ends after three digits, where a hexadecimal one would take in what follows."""
    return _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
