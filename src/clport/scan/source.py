"""Scans one source of OpenCL C."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from clport.base.diagnostics import Diagnostic, Report
from clport.compiler import pipeline
from clport.compiler.compilation import Compilation
from clport.compiler.confinement import refusals
from clport.options import Options
from clport.portfile import duties, stamp
from clport.portfile.checks import about_port, other_target
from clport.portfile.unport import OneWayError, unport
from clport.scan import names
from clport.scan.inventory import Inventory
from clport.scan.language import Constructs
from clport.scan.model import Requirement, Source, Verdict
from clport.scan.usage import written_uses
from clport.scan.verdicts import KeptAnalyses, Trial
from clport.targets.profile import Profile

_DOUBLE = re.compile(r"\bdouble\d*\b")


def scan_source(name: str, text: str, options: Options, targets: Mapping[str, str | Profile]) -> Source:
    """Returns a source's needs and its verdict for each target. `targets` are keyed by their labels."""
    if reasons := refusals(name, text, options):
        return refused(name, targets, reasons)
    aims = {label: options.aimed_at(target) for label, target in targets.items()}
    if found := stamp.find(text):
        verdicts = {label: _of_port(name, text, found, each) for label, each in aims.items()}
        requires = _required_by_port(name, text, found, options)
        return Source(name, verdicts, requires=requires, ported_for=found.target_name)
    attempt, analyses = Compilation(name, text, options), KeptAnalyses()
    aims = {label: replace(each, source_vendor=attempt.options.vendor) for label, each in aims.items()}
    report = Report(attempt.program.sources)
    with pipeline.reporting(report):
        inventory = Inventory(analyses.unit(attempt.program, (), attempt.options), attempt.options)
        trials = {label: Trial(inventory, attempt, each, analyses) for label, each in aims.items()}
        constructs = Constructs(inventory.ported.unit, aims)
        kernels = []
        for key, kernel in inventory.kernels.items():
            own = constructs.reached_by(inventory.ported.kernels.get(key, ()))
            stopped = {target for each in own for target in each.targets}
            verdicts = {target: trial.kernel(key, target in stopped) for target, trial in trials.items()}
            kernels.append(replace(kernel, verdicts=verdicts, constructs=own))
        others = constructs.apart_from(each for kernel in kernels for each in kernel.constructs)
        verdicts = {target: trial.file for target, trial in trials.items()}
        return Source(name, verdicts, tuple(kernels), inventory.other_uses, inventory.requires, None, others)
    return _without_outline(attempt, targets, report.diagnostics)


def refused(name: str, targets: Iterable[str], reasons: tuple[Diagnostic, ...]) -> Source:
    return Source(name, dict.fromkeys(targets, Verdict("blocked", reasons=reasons)))


def _without_outline(attempt: Compilation, targets: Iterable[str], errors: tuple[Diagnostic, ...]) -> Source:
    """Returns the scan of a source whose kernels cannot be told apart, with the names that it spells."""
    main = attempt.program.sources.main
    if attempt.port(inline=True) or attempt.report.failed:
        source = refused(main.name, targets, errors)
    else:  # a fragment with nothing to port, which `rewrite` leaves alone
        remarks = tuple(replace(each, severity="warning") for each in errors)
        source = Source(main.name, dict.fromkeys(targets, Verdict("as-is", remarks=remarks)))
    with pipeline.reporting(attempt.report):
        uses = tuple(written_uses(attempt.program, main))
        return replace(source, other_uses=uses, requires=tuple(sorted({each.extensions for each in uses})))
    return source


def _required_by_port(name: str, text: str, found: stamp.Stamp, options: Options) -> tuple[Requirement, ...]:
    """Returns what a port still needs: doubles, which no port supplies, and sub-groups for `khr`."""
    doubles = (names.TYPES["double"],)
    try:
        has_doubles = doubles in scan_source(name, unport(text), options, {}).requires
    except OneWayError:
        has_doubles = bool(_DOUBLE.search(text.rpartition(stamp.END.strip())[2]))
    return (*[doubles] * has_doubles, *[names.provider("sub_group_barrier")] * (found.target == "khr"))


def _of_port(name: str, text: str, found: stamp.Stamp, options: Options) -> Verdict:
    if found.target != "local" and (reasons := other_target(name, text, found, options)):
        return Verdict("blocked", reasons=tuple(replace(each, severity="error") for each in reasons))
    if found.is_intact:
        return Verdict("as-is", duties=duties.read(text))
    message = "this port was edited after it was made, and a scan does not check the edits"
    remarks = about_port(name, text, "warning", message, "run `clport rewrite` on it")
    return Verdict("as-is", remarks=remarks, duties=duties.read(text))
