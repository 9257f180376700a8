"""Hides the pragmas of sub-group extensions, since some compilers refuse one that they do not know."""

from clport.analysis.uses import pragma_extension
from clport.edits.model import Edits, TextEdit
from clport.passes.job import Job


def run(job: Job) -> Edits:
    lines = dict.fromkeys(line for each in job.unit.configurations for line in each.pragmas)
    edits = Edits()
    for line in filter(pragma_extension, lines):
        edits.text.append(TextEdit(line.start, line.start, ("#if CLPORT_NATIVE\n",)))
        edits.text.append(TextEdit(line.end, line.end, ("\n#endif",)))
    return edits
