"""Shares among hints the text that they search."""

import re
import string
from functools import lru_cache

from clport.syntax.tokens import BLOCK_COMMENT, OPEN_CHARACTER, OPEN_STRING

_NO_CODE = re.compile(rf"""{BLOCK_COMMENT}|//[^\r\n]*|{OPEN_STRING}"|{OPEN_CHARACTER}'|\\\r?\n""")
_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))


@lru_cache(maxsize=64)
def code_of(text: str) -> str:
    """Returns a text with a blank for each comment, string and line splice. Files share their headers."""
    return _NO_CODE.sub(" ", text) + "\n"


@lru_cache(maxsize=64)
def words_of(text: str) -> frozenset[str]:
    return frozenset(code_of(text).translate(_PUNCTUATION).split())
