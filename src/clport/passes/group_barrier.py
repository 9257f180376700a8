"""Supplies `work_group_barrier` to compilers before OpenCL C 2.0."""

import re

from clport.analysis.unit import Unit
from clport.edits.model import Edits
from clport.passes.concerns import Concern
from clport.passes.job import Job

_NAME = "work_group_barrier"
_HINT = re.compile(_NAME)


def run(job: Job) -> Edits:
    if _is_used(job.unit):
        job.supplements.add("group_barrier")
    return Edits()


def _is_used(unit: Unit) -> bool:
    return _NAME not in unit.named and any(_NAME in routine.words for routine in unit.routines)


CONCERN = Concern(lambda _: _HINT, lambda unit, _: _is_used(unit))
