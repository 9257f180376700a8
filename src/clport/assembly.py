"""Puts the stamp and the shims on top of a ported source."""

from clport import shims, stamp
from clport.diagnostics import Code, Report
from clport.edits.output import Output
from clport.options import Options
from clport.passes import prelude
from clport.pipeline import Ported
from clport.targets import TARGETS


def with_shims(source: Output, ported: Ported, options: Options) -> Output:
    top = shims.prelude(TARGETS[options.target], ported.needs) + ported.head + stamp.END
    output = source.with_lines(stamp.line(options.target) + top, prelude.position(source.text))
    return Output(stamp.seal(output.text), output.parts)


def is_port(text: str, options: Options, report: Report) -> bool:
    found = stamp.find(text)
    advice = "port the original instead"
    if found and not found.is_intact:
        message = "this port was edited after it was made; it is left as it is, and the edits are not checked"
        report.warning(Code.EDITED_PORT, found.offset, message, advice)
    elif found and found.target not in ("auto", options.target):
        message = f"this is already a port for `{found.target}`, and is left as it is"
        report.warning(Code.EDITED_PORT, found.offset, message, advice)
    return found is not None
