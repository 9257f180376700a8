"""The keys of a settings file, and the values that each may have."""

from typing import Any

from clport.base import validation
from clport.base.validation import BOOLEAN, DEFINES, INTEGER, TABLE, Rule, TableSchema, ValidationError

_TEXT = validation.matching("a string", ".+")
_TEXTS = validation.list_of("a list of strings", _TEXT)

_OF_KERNELS = {"defines": DEFINES, "sub-group-size": INTEGER}
_OF_FILES = {
    **_OF_KERNELS,
    "include-dirs": _TEXTS,
    "local-size": validation.list_of("one to three numbers", INTEGER, 1, 3),
    "local-memory": INTEGER,
    "strict": BOOLEAN,
    "optimize": BOOLEAN,
    "from": _TEXT,
    "non-uniform": BOOLEAN,
    "images": Rule("a table of strings", dict),
    "specialize": Rule("a table of numbers", dict),
}
_SETTINGS = TableSchema(
    {
        **_OF_FILES,
        "version": INTEGER,
        "target": _TEXT,
        "device": validation.either("a string or an index", _TEXT, INTEGER),
        "shim-header": _TEXT,
        "include": _TEXTS,
        "exclude": _TEXTS,
        "overrides": validation.list_of("a list of tables", TABLE),
    }
)
_FILE_OVERRIDE = TableSchema({**_OF_FILES, "files": _TEXTS, "kernels": _TEXTS})
_KERNEL_OVERRIDE = TableSchema({**_OF_KERNELS, "files": _TEXTS, "kernels": _TEXTS})


def check(table: Any, version: int) -> None:
    """Raises `ValidationError` unless a file's settings and all their overrides are well formed."""
    if not isinstance(table, dict):
        raise ValidationError("the settings must be a table")
    validation.check_version(table, version, "settings")
    _SETTINGS.check(table)
    for number, override in enumerate(table.get("overrides", ()), 1):
        if "kernels" in override:
            _KERNEL_OVERRIDE.check(override, f"override {number}, for kernels")
        else:
            _FILE_OVERRIDE.check(override, f"override {number}")
        if not override.get("kernels", override.get("files")):
            raise ValidationError("an override must name `files` or `kernels`")
