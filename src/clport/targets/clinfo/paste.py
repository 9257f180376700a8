"""Undoes what terminals, editors and web pages do to a text."""

import codecs
import html
import re

FAILED = "<failed>"
"""Stands for a value that the driver did not give."""

_BEFORE_ENTITIES = (
    (r"\x1b\[[0-9;?]*[A-Za-z]", ""),  # colours
    (r"\r\n?|(?i:<br\s*/?>|</(?:p|div|tr|li)>)", "\n"),
    (r"(?i)</?(?:pre|code|span|p|div|b|i|em|strong|font|td|tr|li)\b[^<>]{0,200}>", " "),
)
_AFTER_ENTITIES = (
    (r"[\0\u200b\ufeff]", ""),
    (r"\\(?=[_\[\]()<>#*])", ""),  # Markdown's escapes
    (r"<[^<>]{0,200}error[^<>]{0,40}>", FAILED),  # these quote labels
    (r"[^\S\n]+", " "),
    (r"(?m)^[> ]+", ""),  # a quoted reply
)


def decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    for codec, high_bytes in (("utf-16-le", data[1::2]), ("utf-16-be", data[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return data.decode(codec, "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def tidy(text: str) -> str:
    """With single spaces between words, and none at the start of a line."""
    for pattern, replacement in _BEFORE_ENTITIES:
        text = re.sub(pattern, replacement, text)
    text = html.unescape(html.unescape(text))  # a page that quotes a page escapes twice
    for pattern, replacement in _AFTER_ENTITIES:
        text = re.sub(pattern, replacement, text)
    return text
