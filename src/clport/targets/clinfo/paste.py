"""Cleans a pasted text of the damage that terminals, editors and web pages do."""

import html
import re

FAILED = "<failed>"
"""The placeholder for a value that the driver did not give."""

_BEFORE_ENTITIES = (
    (r"\x1b\[[0-9;?]*[A-Za-z]", ""),  # colours
    (r"\r\n?|(?i:<br\s*/?>|</(?:p|div|tr|li)>)", "\n"),
    (r"(?i)</?(?:pre|code|span|p|div|b|i|em|strong|font|td|tr|li)\b[^<>]{0,200}>", " "),
)
_AFTER_ENTITIES = (
    (r"[\0\u200b\ufeff]", ""),
    (r"\\(?=[_\[\]()<>#*])", ""),  # Markdown's escapes
    (r"<[^<>]{0,200}error[^<>]{0,40}>", FAILED),  # clinfo's error messages quote labels
    (r"(?:[^\S\n]|\ufffd)+", " "),  # a byte that is not UTF-8 is mostly a no-break space
    (r"(?m)^[> ]+", ""),  # a quoted reply
)


def tidy(text: str) -> str:
    """Returns pasted text without markup, with single spaces between words and no indentation."""
    for pattern, replacement in _BEFORE_ENTITIES:
        text = re.sub(pattern, replacement, text)
    text = html.unescape(html.unescape(text))  # a page that quotes a page escapes twice
    for pattern, replacement in _AFTER_ENTITIES:
        text = re.sub(pattern, replacement, text)
    return text
