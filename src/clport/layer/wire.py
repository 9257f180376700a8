"""Encodes the messages between the layer and the compile server, which are lists of byte strings.

`c/messages.c` is the other end.
"""

import struct
from collections.abc import Iterable
from io import BufferedIOBase

_LENGTH = struct.Struct("=Q")


def encode(fields: Iterable[bytes]) -> bytes:
    return b"".join(part for field in fields for part in (_LENGTH.pack(len(field)), field))


def decode(data: bytes) -> list[bytes]:
    """Returns the fields of a message. Raises `ValueError` if it is cut short."""
    fields, at = [], 0
    while at + _LENGTH.size <= len(data):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(data, at)[0]
        fields.append(data[start:at])
    if at != len(data):
        raise ValueError("the message is cut short")
    return fields


def receive(stream: BufferedIOBase) -> list[bytes] | None:
    """Returns the next message, or None once the other end has closed."""
    head = stream.read(_LENGTH.size)
    if len(head) < _LENGTH.size:
        return None
    data = stream.read(length := _LENGTH.unpack(head)[0])
    return decode(data) if len(data) == length else None


def send(stream: BufferedIOBase, fields: Iterable[bytes]) -> None:
    stream.write(encode([encode(fields)]))
    stream.flush()


def as_text(field: bytes) -> str:
    return field.decode(errors="surrogateescape")


def as_field(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def as_sizes(field: bytes) -> tuple[int, ...]:
    return tuple(map(int, field.split()))


def of_sizes(sizes: Iterable[int]) -> bytes:
    return " ".join(map(str, sizes)).encode()
