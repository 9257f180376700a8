"""Says what the shims for Intel's blocks on images assume."""

from collections.abc import Iterator

from clport.analysis import uses
from clport.analysis.uniformity import Level
from clport.catalog.builtins import Builtin, Kind
from clport.diagnostics import Code
from clport.edits.model import Edits
from clport.passes.job import Job
from clport.syntax import tree

_ELEMENT_BYTES = {"uchar": 1, "ushort": 2}


def run(job: Job) -> Edits:
    if not uses.uses_blocks(job.unit):
        return Edits()
    noted: set[int] = set()
    for builtin, name, arguments in uses.builtin_calls(job.unit):
        if builtin.is_on_image(len(arguments)) and name.start not in noted:
            noted.add(name.start)  # once for all the uses of a macro
            advice = "with another format, the kernel prints a message, reads all ones and writes nothing"
            job.report.note(Code.IMAGE_FORMAT, name.shown_at, _assumption(builtin), advice)
    for call in _with_lane_dependent_coordinates(job):
        message = "this coordinate may differ by lane, which is undefined; the port uses each lane's own"
        advice = "if it never differs, `reqd_work_group_size` or --local-size may prove it"
        job.report.warning(Code.LANE_COORDINATE, call.first.shown_at, message, advice)
    return Edits()


def _assumption(builtin: Builtin) -> str:
    most = _ELEMENT_BYTES.get(builtin.element, 4) if builtin.kind is Kind.BLOCK_WRITE else 4
    return (
        f"`{builtin.name}` needs an R, RG, RGBA or BGRA image of integer, UNORM or floating-point channels, "
        f"with at most {most * 8} bits a pixel"
    )


def _with_lane_dependent_coordinates(job: Job) -> Iterator[tree.Call]:
    for body in job.study.bodies.values():
        for call in (each for each in body.calls if isinstance(each, tree.Call)):
            builtin = body.builtin(call)
            is_on_image = builtin and builtin.is_on_image(len(call.arguments))
            if is_on_image and job.study.uniformity.exceeds(call.arguments[1], Level.SUB_GROUP):
                yield call
