"""Tells whose text an output holds, so that it is no more readable than they are."""

import re
from collections import defaultdict
from pathlib import Path

from clport.compiler.versions import Ported

_WORD = re.compile(r"\w+")


def macro_sources(ported: Ported) -> dict[Path, set[Path]]:
    """Returns, for each file that gains a word of a macro in use, the files that define such macros."""
    if len(ported.files) == 1:
        return {}
    words: defaultdict[str, set[str]] = defaultdict(set)
    for macro in {m for plan in ported.plans for build in plan.unit.configurations for m, _ in build.uses}:
        if macro.line.file in ported.files:
            written = _WORD.findall(" ".join(macro.words))
            words[macro.line.file.name].update(set(written).difference(macro.parameters or ()))
    found: defaultdict[Path, set[Path]] = defaultdict(set)
    for file, output in ported.files.items():
        if file.unfolded:  # its text already has the bodies, and those macros are no longer in use
            found[Path(file.name)].update(Path(each.name) for each in ported.files)
        elif output.text != file.text:
            gained = set(_WORD.findall(output.text)).difference(_WORD.findall(file.text))
            found[Path(file.name)].update(Path(name) for name in words if not gained.isdisjoint(words[name]))
    return dict(found)
