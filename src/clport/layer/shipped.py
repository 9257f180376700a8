"""Handles sources that are ports already, because the host ships them."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from clport.base.source import SourceError
from clport.catalog.extensions import DEVICE_DEFAULTS, VENDOR_MACROS
from clport.catalog.size_rule import SizeRule
from clport.compiler import pipeline
from clport.compiler.analysis.sizes import assumed_sizes
from clport.compiler.sema.geometry import integer
from clport.options import Options
from clport.portfile import duties, stamp
from clport.portfile.unport import OneWayError, unport
from clport.syntax.configurations import explore
from clport.syntax.disk import Disk
from clport.syntax.outline import Item
from clport.syntax.tokens import closing, split_arguments

_ENTRY = re.compile(r"(?<!define )\bCLPORT_(SUB_GROUPS|(GROUP_)?EXCHANGES|RAGGED|PUBLISHES)(?=\()")
"""The macro on a ported kernel's first line, whose first argument is its sub-group size."""
_ATTRIBUTE = re.compile(r"(?<!define )\b(__)?(intel|qcom)_reqd_sub_group_size(__)?(?=\s*\()")
_BY_ROW = re.compile(r"(?<!define )\bCLPORT_BY_ROW(?=\()")
_SIZE, _STATED, _RULE = "clport_given_size", "clport_stated_size", "clport_given_rule"


class Size(NamedTuple):
    rule: SizeRule | None
    """The sub-group size, or None if it depends on the device's macros."""
    is_stated: bool


def original(source: str) -> str:
    """Returns the original of a port, to be ported anew for this device, or else `source` itself.

    A port stays as it is if it was edited, cannot be undone, was given a size, or has duties for its host.
    """
    found = stamp.find(source)
    try:
        is_plain = found and found.is_intact and not duties.read(source)
        return unport(source) if is_plain and found and "size" not in found.facts else source
    except OneWayError:
        return source


def is_final(source: str) -> bool:
    """Returns whether a source is a port that stays as it is, and so can have no variant."""
    found = stamp.find(source := original(source))
    return bool(found and (found.is_intact or stamp.ONE_WAY in found.facts or duties.read(source)))


def sizes(source: str, options: Options, disk: Disk) -> dict[str, Size]:
    """Returns the sub-group size that a port gives each kernel that uses sub-groups.

    A plain source has none.
    """
    if not stamp.find(source):
        return {}
    defines = {**(options.defines or {}), "CLPORT_FORCE_LOCAL": "1"}
    options = replace(_as_ported(source, options), defines=defines)
    program = pipeline.open_program("port.cl", _with_sizes_marked(source), options)
    program.has_file, program.read = disk.has, lambda path: _with_sizes_marked(disk.read(path))
    try:
        builds = explore(program, DEVICE_DEFAULTS, lambda each: program.outline(each.tokens)).configurations
        items = (item for each in builds for item in program.outline(each.tokens))
        pairs = {(item.name, _size_of(item)) for item in items if item.is_kernel and _SIZE in item.words}
    except SourceError:
        return {}  # the driver will not build it either
    names = [name for name, _ in pairs]
    return {name: size if names.count(name) == 1 else Size(None, False) for name, size in pairs}


def chosen_sizes(source: str, found: dict[str, Size], options: Options, disk: Disk) -> dict[str, int]:
    """Returns the sizes that were chosen when a port was made, and that its original would not get."""
    unstated = {name: size.rule for name, size in found.items() if size.rule and not size.is_stated}
    constants = {name: rule for name, rule in unstated.items() if rule.constant}
    if not constants or stamp.find(text := original(source)):
        return {}
    options = replace(_as_ported(source, options), sub_group_size=None, kernel_sizes={})
    program = pipeline.open_program("original.cl", text, options)
    program.has_file, program.read = disk.has, lambda path: original(disk.read(path))
    try:
        usual = assumed_sizes(program, options)
    except SourceError:
        return {}  # it will not be ported either
    return {name: rule.most for name, rule in constants.items() if usual.get(name, rule) != rule}


def _as_ported(source: str, options: Options) -> Options:
    """Returns the options with the vendor that a port was made from."""
    found = stamp.find(source)
    vendor = found.facts.get("from") if found else None
    return replace(options, source_vendor=vendor if vendor in VENDOR_MACROS else None, is_presented=False)


def _with_sizes_marked(text: str) -> str:
    """Renames the macros and attributes that hold sizes, so that the shims do not expand them away."""
    return _ENTRY.sub(_SIZE, _ATTRIBUTE.sub(_STATED, _BY_ROW.sub(_RULE, text)))


def _size_of(item: Item) -> Size:
    most = _numbers(item, _SIZE)[0]
    least, layout, *_ = (*_numbers(item, _RULE), None) if _RULE in item.words else (most, 0)
    return Size(SizeRule(least, most, layout or 0) if least and most else None, _STATED in item.words)


def _numbers(item: Item, macro: str) -> list[int | None]:
    """Returns the arguments of a macro in a kernel's first line."""
    opening = item.texts.index(macro) + 1
    return list(map(integer, split_arguments(item.tokens[opening + 1 : closing(item.tokens, opening)])))
