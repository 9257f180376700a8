"""Scans one source of OpenCL C."""

from collections.abc import Sequence
from dataclasses import replace

from clport import pipeline, stamp
from clport.attempt import Attempt, about_port, other_target
from clport.diagnostics import Diagnostic, Report
from clport.options import Options
from clport.scan.inventory import Inventory
from clport.scan.model import Source, Verdict
from clport.scan.usage import written_uses
from clport.scan.verdicts import KeptAnalyses, Trial
from clport.syntax.preprocessor import Program


def scan_source(name: str, text: str, options: Options, targets: Sequence[str]) -> Source:
    if found := stamp.find(text):
        verdicts = {each: _of_port(name, text, found, replace(options, target=each)) for each in targets}
        return Source(name, verdicts, ported_for=found.target)
    program = Attempt(name, text, options).program
    report, analyses = Report(program.sources), KeptAnalyses()
    with pipeline.reporting(report):
        inventory = Inventory(analyses.unit(program, ()), options)
        trials = {each: Trial(inventory, replace(options, target=each), analyses) for each in targets}
        kernels = tuple(
            replace(kernel, verdicts={target: trial.kernel(key) for target, trial in trials.items()})
            for key, kernel in inventory.kernels.items()
        )
        verdicts = {target: trial.file for target, trial in trials.items()}
        return Source(name, verdicts, kernels, inventory.other_uses, inventory.requires)
    return _without_outline(program, options, targets, report.diagnostics)


def refused(name: str, targets: Sequence[str], reasons: tuple[Diagnostic, ...]) -> Source:
    return Source(name, dict.fromkeys(targets, Verdict("blocked", reasons=reasons)))


def _without_outline(
    program: Program, options: Options, targets: Sequence[str], errors: tuple[Diagnostic, ...]
) -> Source:
    """Its kernels cannot be told apart, but what it spells can still be listed."""
    main, report = program.sources.main, Report(program.sources)
    pipeline.port(program, options, report, inline=True)
    if report.failed:
        source = refused(main.name, targets, errors)
    else:  # a fragment with nothing to port, which `rewrite` leaves alone
        remarks = tuple(replace(each, severity="warning") for each in errors)
        source = Source(main.name, dict.fromkeys(targets, Verdict("as-is", remarks=remarks)))
    with pipeline.reporting(report):
        return replace(source, other_uses=tuple(written_uses(program, main)))
    return source


def _of_port(name: str, text: str, found: stamp.Stamp, options: Options) -> Verdict:
    remarks = other_target(name, text, found, options)
    if not found.is_intact:
        message = "this port was edited after it was made, and the edits are not checked"
        remarks = about_port(name, text, "warning", message, "run `clport rewrite` on it")
    if found.target not in ("auto", "local", options.target):
        return Verdict("blocked", reasons=tuple(replace(each, severity="error") for each in remarks))
    return Verdict("as-is", remarks=remarks)
