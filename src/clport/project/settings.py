"""Reads settings from the nearest `clport.toml` or `[tool.clport]`. The command line overrides them."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clport.base import encoding
from clport.base.errors import OptionError
from clport.options import Options
from clport.project.patterns import Patterns
from clport.syntax.bounds import is_under, repository_of, why_outside
from clport.syntax.tokens import BLOCK_COMMENT
from clport.target_lookup import resolve
from clport.targets import TARGETS

if TYPE_CHECKING:
    from clport.targets.profile import Profile

VERSION = 1
_MAY_HAVE_TABLE = re.compile(r"tool\W+clport|\[\s*tool\s*\]")


class SettingsError(OptionError):
    """A settings file cannot be obeyed."""


@dataclass(frozen=True)
class Layer:
    """A layer holds the settings of the command line, a file or an override. None means "not set"."""

    target: str | None = None
    defines: Mapping[str, str | None] | None = None
    """The macros to define, where a value of None leaves a macro undefined."""
    include_dirs: tuple[Path, ...] = ()
    sub_group_size: int | None = None
    local_size: tuple[int, int, int] | None = None
    local_memory: int | None = None
    device: str | None = None
    non_uniform: bool | None = None
    source_vendor: str | None = None
    strict: bool | None = None
    host_options: tuple[str, ...] | None = None
    images: Mapping[str, str] = field(default_factory=dict)
    specialize: Mapping[str, str] = field(default_factory=dict)
    optimize: bool | None = None

    def over(self, options: Options) -> Options:
        """Returns `options` with this layer applied, except for the target: see `Settings.target`."""
        said = vars(replace(self, target=None, device=None))
        changes = {name: value for name, value in said.items() if value is not None}
        changes["include_dirs"] = tuple(dict.fromkeys(self.include_dirs + options.include_dirs))
        changes["images"] = _by_parameter(options.images, self.images)
        changes["specialize"] = _by_parameter(options.specialize, self.specialize)
        if self.defines is not None:
            merged = {**(options.defines or {}), **self.defines}
            changes["defines"] = {name: value for name, value in merged.items() if value is not None}
        return replace(options, **changes)


def _by_parameter(under: Mapping[str, str], over: Mapping[str, str]) -> dict[str, str]:
    """Merges two tables of parameters. A `NAME` in `over` also replaces each `KERNEL.NAME` in `under`."""
    return {**{name: each for name, each in under.items() if name.rpartition(".")[2] not in over}, **over}


@dataclass(frozen=True)
class Override:
    layer: Layer
    files: Patterns | None = None
    kernels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """Settings are those of one file, or the defaults, together with the command line's."""

    flags: Layer = Layer()
    path: Path | None = None
    base: Layer = Layer()
    overrides: tuple[Override, ...] = ()
    include: Patterns = field(default_factory=Patterns)
    exclude: Patterns = field(default_factory=Patterns)
    shim_header: Path | None = None
    resolved: dict[tuple[str, str | None], str | Profile] = field(default_factory=dict, compare=False)
    """The targets that this run has resolved, since a pipe is read only once and a device is slow to ask."""

    @property
    def target(self) -> str | Profile | None:
        """The chosen target, if any. The file's `device` applies only to the file's own target."""
        layer = self.base if self.flags.target is None else self.flags
        device = self.flags.device or layer.device
        if layer.target is None and device is None:
            return None
        key = "auto" if layer.target is None else layer.target, device
        if key not in self.resolved:
            self.resolved[key] = resolve(*key)
        return self.resolved[key]

    def options_for(self, path: Path, text: str | None = None) -> Options:
        """Returns the options for a source. `text` is its content, if the caller has read it."""
        options, sizes = self.base.over(Options().aimed_at(self.target or "auto")), {}
        for each in self.overrides:
            if each.files and not each.files.match(path):
                continue
            if not each.kernels:
                options = each.layer.over(options)
                continue
            if each.layer.sub_group_size:
                sizes.update(dict.fromkeys(each.kernels, each.layer.sub_group_size))
            if each.layer.defines is not None:
                text = _text_of(path) if text is None else text
                if any(_has_kernel(text, name) for name in each.kernels):
                    options = Layer(defines=each.layer.defines).over(options)
        return self.flags.over(replace(options, kernel_sizes={} if self.flags.sub_group_size else sizes))


class Finder:
    """A finder gives each path its settings: those of `config`, none if `isolated`, or else the nearest."""

    def __init__(
        self, flags: Layer | None = None, config: Path | None = None, isolated: bool = False
    ) -> None:
        self._defaults = Settings(flags or Layer())
        # Wrong flags fail before any work. A lone --device waits for the settings' target.
        self._defaults.flags.over(Options())
        if self._defaults.flags.target is not None:
            self._defaults.options_for(Path())
        self._fixed = self._defaults if isolated else None
        self._nearest: dict[Path, Settings] = {}
        if config:
            self._fixed = _load(config, self._defaults, is_named=True)
            if self._fixed is None:
                raise SettingsError(f"{config} has no [tool.clport]")

    def settings_for(self, path: Path) -> Settings:
        return self._fixed or self._in(Path(os.path.abspath(path)).parent)

    def options_for(self, path: Path, text: str | None = None) -> Options:
        return self.settings_for(path).options_for(path, text)

    def files_for(self, path: Path) -> list[Path]:
        """Returns the files that decide a path's settings: theirs, and each nearer `pyproject.toml`."""
        chosen, found = self.settings_for(path).path, []
        for folder in () if self._fixed else Path(os.path.abspath(path)).parents:
            if chosen and chosen.parent == folder:
                break
            found.append(folder / "pyproject.toml")
        return list(filter(os.path.isfile, [*found, chosen] if chosen else found))

    def _in(self, folder: Path) -> Settings:
        if folder not in self._nearest:
            files = filter(os.path.isfile, (folder / "clport.toml", folder / "pyproject.toml"))
            found = next(filter(None, (_load(each, self._defaults) for each in files)), None)
            is_top = folder.parent == folder
            self._nearest[folder] = found or (self._defaults if is_top else self._in(folder.parent))
        return self._nearest[folder]


def _text_of(path: Path) -> str:
    try:
        return encoding.read(path)[0]
    except encoding.UnreadableError:
        return ""  # porting the file reports the error


def _has_kernel(text: str, name: str) -> bool:
    """Returns whether a source seems to define a kernel.

    That is so if it has `name(` or `KERNEL(name)(` outside comments, and not where only a call can stand.
    """
    word = re.escape(name)
    call = rf"(?:[-+*/%&|^~!<>=?:;,({{\[]|\breturn)\s*{word}\s*\("
    pattern = rf"{BLOCK_COMMENT}|//[^\r\n]*|{call}|(?P<head>\b{word}[\s)]*\()"
    return name in text and any(found["head"] for found in re.finditer(pattern, text))


def _load(path: Path, defaults: Settings, *, is_named: bool = False) -> Settings | None:
    is_shared = path.name == "pyproject.toml"
    try:
        data = path.read_bytes()
        if is_shared and not _MAY_HAVE_TABLE.search(encoding.text_of(data, "replace")):
            return None
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib
        table = tomllib.loads(encoding.text_of(data))
        if is_shared:
            tools = table.get("tool")
            if not isinstance(tools, dict) or "clport" not in tools:
                return None
            table = tools["clport"]
        settings = _settings(table, Path(os.path.relpath(path.parent)), replace(defaults, path=path))
        top = repository_of(path.parent)
        _check_writes(settings, top)
        if not is_named:
            _check_reads(settings, top)
        return settings
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, encoding.UnreadableError) as error:
        raise SettingsError(f"{path}: {error}") from error


def _check_writes(settings: Settings, top: Path) -> None:
    if settings.shim_header and (why := why_outside(settings.shim_header, top)):
        raise ValueError(f"`shim-header` {why}; to write there, remove it and give --shim-header")


def _check_reads(settings: Settings, top: Path) -> None:
    """Refuses what the settings would read outside their repository, unless the flags allow it."""
    for layer in (settings.base, *(each.layer for each in settings.overrides)):
        for folder in layer.include_dirs:
            if (why := why_outside(folder, top)) and not is_under(folder, settings.flags.include_dirs):
                raise ValueError(f"`include-dirs` {why}; to allow that, give -I {shlex.quote(str(folder))}")
    target = settings.base.target
    if target is None or target in TARGETS or settings.flags.target is not None:
        return
    from clport.targets import lookup

    if not lookup.is_name(target) and (why := why_outside(Path(target), top)):
        raise ValueError(f"`target` {why}; to allow that, give --target {shlex.quote(target)}")


def _settings(table: Any, folder: Path, defaults: Settings) -> Settings:
    from clport.project import settings_schema  # a run with no settings file starts without the validator

    settings_schema.check(table, VERSION)
    return replace(
        defaults,
        base=_layer(table, folder),
        overrides=tuple(_override(each, folder) for each in table.get("overrides", ())),
        include=Patterns(table.get("include", ()), folder),
        exclude=Patterns(table.get("exclude", ()), folder),
        shim_header=folder / table["shim-header"] if "shim-header" in table else None,
    )


def _override(table: dict[str, Any], folder: Path) -> Override:
    files = Patterns(table["files"], folder) if "files" in table else None
    return Override(_layer(table, folder), files, tuple(table.get("kernels", ())))


def _target(given: str, folder: Path) -> str:
    if given in TARGETS:
        return given
    from clport.targets import lookup

    target = given if lookup.is_name(given) else os.path.join(folder, given)
    lookup.check_exists(target)
    return target


def _dotted(table: dict[str, Any]) -> dict[str, str]:
    """Returns a table with the keys `NAME` and `KERNEL.NAME`. TOML reads the second as a nested table."""
    found = {name: str(each) for name, each in table.items() if not isinstance(each, dict)}
    for kernel in table.keys() - found.keys():
        found.update((f"{kernel}.{name}", str(each)) for name, each in table[kernel].items())
    return found


def _layer(table: dict[str, Any], folder: Path) -> Layer:
    from clport.base.validation import macro_values

    x, y, z = [*table.get("local-size", ()), 1, 1, 1][:3]
    layer = Layer(
        _target(table["target"], folder) if "target" in table else None,
        macro_values(table["defines"]) if "defines" in table else None,
        tuple(folder / each for each in table.get("include-dirs", ())),
        table.get("sub-group-size"),
        (x, y, z) if "local-size" in table else None,
        table.get("local-memory"),
        str(table["device"]) if "device" in table else None,
        strict=table.get("strict"),
        optimize=table.get("optimize"),
        non_uniform=table.get("non-uniform"),
        source_vendor=table.get("from"),
        images=_dotted(table.get("images", {})),
        specialize=_dotted(table.get("specialize", {})),
    )
    layer.over(Options())  # checks the values
    return layer
