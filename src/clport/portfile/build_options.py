"""Translates the options that a host builds the original with into those that its port needs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from clport.base.diagnostics import Code, Diagnostic
from clport.base.errors import OptionError
from clport.options import Options
from clport.portfile import stamp
from clport.targets import TARGETS
from clport.targets.features import NO_STATIC

_WORD = re.compile(r'(?:\\"|"(?:\\"|[^"])*"|[^\s"])+|(")')
_TAKES_VALUE = re.compile(
    r"-[DUIx]|-mllvm|-cl-nv-(maxrregcount|opt-level|arch)|-cl-intel-(num-thread-per-eu|reqd-eu-thread-count)"
)
_STANDARD = re.compile(r"-cl-std=CL([1-9])\.(\d)", re.IGNORECASE)

_Version = tuple[int, int]


class HostOptions(NamedTuple):
    """Holds a host's string of build options, parsed."""

    words: tuple[str, ...]
    """The options as they are written, each with its value."""
    defines: dict[str, str | None]
    """The macros' values, with None for one that `-U` removes."""
    include_dirs: tuple[Path, ...]

    def under(self, options: Options) -> Options:
        """Returns `options` with these macros and folders added. Its own take precedence."""
        defines = {name: value for name, value in self.defines.items() if value is not None}
        return replace(
            options,
            defines={**defines, **(options.defines or {})},
            include_dirs=options.include_dirs + self.include_dirs,
            host_options=self.words,
        )


class Translation(NamedTuple):
    options: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]


def parse(text: str) -> HostOptions:
    words = tuple(_split(text))
    if any(word.startswith(("-include", "-imacros")) for word in words):
        raise OptionError("the build options name a file to include; write an `#include` in the source")
    defines = dict(_define(word) for word in words if word.startswith(("-D", "-U")))
    return HostOptions(words, defines, tuple(Path(_value(word)) for word in words if word.startswith("-I")))


def translate(options: Options, port: str, name: str = "<source>") -> Translation:
    """Returns the build options for `port`, which may be an unchanged original. Warnings are at `name`."""
    return _translate(options, stamp.find(port), name)


def for_tree(options: Options, has_ports: bool, name: str) -> Translation:
    """Returns the build options that suit all the ports of a tree, which keep their includes."""
    facts = {**(options.features.facts if options.features else {}), stamp.INCLUDES: ""}
    made = stamp.Stamp(stamp.FORMAT, options.target, 0, True, facts)
    return _translate(options, made if has_ports else None, name)


def _translate(options: Options, made: stamp.Stamp | None, name: str) -> Translation:
    kept, losses = _for_target(options, made) if options.host_options else ([], [])
    standard, is_lowered = _standard(options, made)
    if is_lowered and standard:
        losses.append(f"`-cl-std` is lowered to {standard[0]}.{standard[1]}, the device's latest")
    if not standard or standard < (2, 0):
        kept = [word for word in kept if word != "-cl-uniform-work-group-size"]  # the rule there anyway
    written = {_define(word): word for word in options.host_options if word.startswith("-D")}
    defines = (options.defines or {}).items()
    found = [f"-cl-std=CL{standard[0]}.{standard[1]}"] if standard else []
    found += (written.get(each) or build_option("-D", "=".join(each)) for each in defines)
    if not made or stamp.INCLUDES in made.facts:
        found += (build_option("-I", str(folder)) for folder in options.include_dirs)
    advice = "check that the host and its kernels can do without it"
    warnings = (Diagnostic(Code.LOST_OPTION.value, "warning", each, advice, name) for each in losses)
    return Translation((*found, *kept), tuple(warnings))


def build_option(flag: str, value: str) -> str:
    return f'{flag} "{value}"' if " " in value else flag + value


def _split(text: str) -> Iterator[str]:
    """Yields the options as drivers split them: only `"` groups, and a backslash escapes only that."""
    found = list(_WORD.finditer(text))
    if any(each[1] for each in found):
        raise OptionError("a quote in the build options is never closed")
    words = (each[0] for each in found)
    for word in words:
        if not _TAKES_VALUE.fullmatch(word):
            yield word
        elif value := next(words, None):
            yield f"{word} {value}"
        else:
            raise OptionError(f"{word} in the build options needs a value")


def _value(word: str) -> str:
    return re.sub(r'\\(")|"', r"\1", word[2:].lstrip())


def _define(word: str) -> tuple[str, str | None]:
    name, equals, value = _value(word).partition("=")
    return name, None if word.startswith("-U") else value if equals else "1"


def _for_target(options: Options, made: stamp.Stamp | None) -> tuple[list[str], list[str]]:
    """Returns the target's options, less macros, folders and `-cl-std`, and what dropping others costs."""
    from clport.targets import vendor_options

    kept, losses = [], []
    is_padded = options.non_uniform or bool(made and "padded" in made.facts)
    for word in options.host_options:
        if word.startswith(("-D", "-U", "-I")) or _STANDARD.fullmatch(word):
            continue
        row = vendor_options.row_of(word)
        if not row or row.suits(options.target, options.profile):
            kept.append(word)
        elif row.replacement:
            kept.append(row.replacement)
        elif row.loss and not (is_padded and row is vendor_options.NON_UNIFORM):
            losses.append(f"`{word}` is dropped, so {row.loss}")
    return kept, losses


def _standard(options: Options, made: stamp.Stamp | None) -> tuple[_Version | None, bool]:
    """Returns the host's language version, raised for the port, and whether the device lowered it."""
    target = made and (made.features or TARGETS.get(made.target))
    needed, asked = _version(target.build_options if target else ()), _version(options.host_options)
    if asked and made and not (made.features and NO_STATIC in made.features.switches):
        needed = needed or (1, 2)  # the shims are `static`
    wanted = max(filter(None, (needed, asked)), default=None)
    latest = options.profile.language if options.profile else None
    if asked and wanted and latest and wanted > latest:
        return latest, asked > latest
    return wanted, False


def _version(words: tuple[str, ...]) -> _Version | None:
    found = next(filter(None, map(_STANDARD.fullmatch, reversed(words))), None)
    return (int(found[1]), int(found[2])) if found else None
