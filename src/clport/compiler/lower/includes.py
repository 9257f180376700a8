"""Writes each included file out in place, which makes a port self-contained."""

from clport.base.source import NEWLINE, File
from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edits, TextEdit


def write_out(context: PassContext) -> Edits:
    unit, edits = context.unit, Edits()
    effective = {file for each in unit.configurations for file in each.inclusions}
    chosen: dict[int, File] = {}
    for (start, _), file in unit.program.includes.items():
        if file in effective and chosen.get(start) in effective:
            return Edits(conflicts=[Conflict.at("this includes different files in different builds", start)])
        if chosen.get(start) not in effective:
            chosen[start] = file
    for file in chosen.values():
        assert file.included_at
        directive = unit.sources.text(*file.included_at)
        pieces: tuple[str | File, ...] = ("\n", file, "\n") if file in effective else ()
        if context.options.is_in_place and unit.sources.file_at(file.included_at[0]) is unit.sources.main:
            written = NEWLINE.sub("\n", directive)
            pieces = (f"#ifndef CLPORT_PORTED\n{written}\n#else", *(pieces or ("\n",)), "#endif")
        else:
            pieces = ("// " + " ".join(directive.split()).rstrip("\\"), *pieces)
        edits.text.append(TextEdit(*file.included_at, pieces, is_for_vendor=True))
        for line in unit.program.lines(file) if file in effective else ():
            if line.name == "pragma" and line.text.split()[:1] == ["once"]:
                edits.text.append(TextEdit(line.start, line.end, (), is_for_vendor=True))
    return edits
