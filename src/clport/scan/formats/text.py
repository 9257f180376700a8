"""Renders a scan for a terminal."""

from collections.abc import Callable, Collection, Iterable, Iterator

from clport.base.causes import table
from clport.scan import causes
from clport.scan.formats import words
from clport.scan.model import Construct, Kernel, Scan, Source, Use, Verdict


def render(scan: Scan) -> str:
    lines = [line for source in scan.sources for line in _source(source)]
    for host in scan.hosts:
        for each in host.findings:
            lines += [words.finding(each)]
            lines += [f"  {each.source_line.strip()[:200].expandtabs(1)}"] * bool(each.line)
            lines += [f"  help: {each.advice}"]
    if any(each.cost and each.cost.lowerings for source in scan.sources for _, each in source.all_verdicts):
        lines += ["", words.STATIC]
    return "".join(f"{words.visible(line)}\n" for line in lines) + "\n" * bool(lines) + summary(scan)


def summary(scan: Scan) -> str:
    """Returns the lines that end a report: the causes, and the counts for each target."""
    lines = list(table(causes.ranked(scan), words.reach))
    lines += [words.hidden_notes(scan.hidden_notes)] * bool(scan.hidden_notes)
    lines.append(words.totals(scan))
    if scan.sources:
        lines += [f"  {target}: {words.tally(scan, target)}" for target in scan.targets]
    return "".join(f"{line}\n" for line in lines)


def _source(source: Source) -> Iterator[str]:
    yield source.path
    told = {each for kernel in source.kernels for found in kernel.verdicts.values() for each in found.remarks}
    yield from _verdicts(source.verdicts, lambda found: words.file_verdict(source, found), "  ", told)
    for kernel in source.kernels:
        yield from _kernel(kernel, source.path)
    if source.other_uses or source.other_constructs:
        yield "  outside its kernels"
        yield from _uses(source.other_uses, source.path)
        yield from _constructs(source.other_constructs, source.path)


def _kernel(kernel: Kernel, path: str) -> Iterator[str]:
    under = f", #if {words.condition(kernel.conditions)}" * bool(kernel.conditions)
    where = "line " if kernel.place.file == path else f"{kernel.place.file}:"
    yield f"  kernel {kernel.name} ({where}{kernel.place.line}{under})"
    if kernel.requires:
        yield f"    needs {words.requirements(kernel.requires)}"
    if kernel.optional:
        yield f"    may use {', '.join(kernel.optional)}"
    if kernel.sizes:
        yield f"    sub-group size {words.sizes(kernel)}"
    yield from _uses(kernel.uses, path)
    yield from _constructs(kernel.constructs, path)
    yield from _verdicts(kernel.verdicts, words.verdict, "    ", ())


def _uses(uses: Iterable[Use], path: str) -> Iterator[str]:
    groups: dict[tuple[str, str, str], dict[int, None]] = {}
    for use in uses:
        groups.setdefault((use.name, use.place.file, words.circumstances(use)), {})[use.place.line] = None
    for (name, file, detail), lines in groups.items():
        yield f"    uses {name}, {_lines(file, lines, path)}" + f" ({detail})" * bool(detail)


def _constructs(constructs: Iterable[Construct], path: str) -> Iterator[str]:
    groups: dict[tuple[str, str], dict[int, None]] = {}
    for each in constructs:
        groups.setdefault((each.phrase, each.place.file), {})[each.place.line] = None
    for (phrase, file), lines in groups.items():
        yield f"    has {phrase}, {_lines(file, lines, path)}"


def _lines(file: str, lines: Collection[int], path: str) -> str:
    where = f"line{'s' * (len(lines) > 1)} " if file == path else f"{file}:"
    return where + ", ".join(map(str, lines))


def _verdicts(
    verdicts: dict[str, Verdict], phrase: Callable[[Verdict], str], margin: str, told: Iterable[object]
) -> Iterator[str]:
    groups: dict[Verdict, list[str]] = {}
    for target, found in verdicts.items():
        groups.setdefault(found, []).append(target)
    shown = set(told)
    for found, targets in groups.items():
        yield f"{margin}{', '.join(targets)}: {phrase(found)}"
        for each in (*found.reasons, *(each for each in found.remarks if each not in shown)):
            yield f"{margin}  {words.finding(each)}"
            if each.severity == "error" and each not in shown:
                yield f"{margin}    help: {each.advice}"
            shown.add(each)
