"""The phrases that formats share, and how users' text is made safe to show."""

import json
import re
from collections.abc import Iterable

from clport.base.causes import Cause
from clport.base.causes import count as count
from clport.base.causes import hidden_notes as hidden_notes
from clport.base.diagnostics import Diagnostic, escaped
from clport.base.diagnostics import visible as visible
from clport.scan import causes
from clport.scan.model import Cost, Kernel, Outcome, Requirement, Scan, Source, Use, Verdict

LABELS: dict[Outcome, str] = {
    "blocked": "blocked",
    "held": "in a blocked file",
    "partial": "partly analysed",
    "portable": "portable",
    "other-vendor": "for another vendor",
    "as-is": "runs as it is",
}
MEANINGS: dict[Outcome, str] = {
    "blocked": "An error in it, or in what it uses, stops `clport rewrite`.",
    "held": "It has no error of its own, but a file is ported whole or not at all.",
    "partial": "clport could not follow all of it, so a build of its port may stop. Give the host's `-D`.",
    "portable": "It was analysed in full, and `clport rewrite` ports it.",
    "other-vendor": "It stands behind an extension that no port supplies.",
    "as-is": "It needs no port, though its file may.",
}
_TALLIED = {"held": "in blocked files", "partial": "partly analysed"}
STATIC = "Exchanges and barriers are static counts: places in the text, not how often they run."
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_json(value: object) -> str:
    """Returns ASCII JSON with lone surrogates spelled out, since strict readers refuse even their escapes."""
    text = json.dumps(value, indent=1, ensure_ascii=False)
    text = _SURROGATE.sub(lambda found: "\\" + escaped(found[0]), text)
    return re.sub(r"[^\n -~]", lambda found: json.dumps(found[0])[1:-1], text) + "\n"


def reach(cause: Cause[causes.Subject]) -> str:
    kernels, files = causes.kernels(cause), count(causes.files(cause), "file")
    return f"{count(kernels, 'kernel')} in {files}" if kernels else files


def requirements(needed: Iterable[Requirement]) -> str:
    return ", ".join(each[0] if len(each) == 1 else f"({' or '.join(each)})" for each in needed)


def sizes(kernel: Kernel) -> str:
    return " or ".join(f"{each.value} ({each.source})" for each in kernel.sizes)


def condition(conditions: tuple[str, ...]) -> str:
    is_loose = re.compile(r"\|\||\?").search
    return " && ".join(f"({each})" if len(conditions) > 1 and is_loose(each) else each for each in conditions)


def circumstances(use: Use) -> str:
    parts = [f"through {' > '.join(use.through)}"] if use.through else []
    parts += [f"spelled at {use.spelled.file}:{use.spelled.line}"] if use.spelled != use.place else []
    parts += [f"#if {condition(use.conditions)}"] if use.conditions else []
    compilers = {"other": ["only other devices compile it"], "none": ["no build that was tried has it"]}
    return "; ".join(parts + compilers.get(use.compiled_by, []))


def how(cost: Cost) -> str:
    if not cost.lowerings:
        return "no exchanges, so no barriers and no local memory"
    parts = [f"lowering {' or '.join(cost.lowerings)}"]
    parts += ["native only"] * cost.native_only
    parts += ["restructured" if cost.restructured else "not restructured"]
    implied = f" and {cost.implied_exchanges} implied" * bool(cost.implied_exchanges)
    parts += [count(cost.exchanges, "exchange") + implied, count(cost.barriers, "barrier") + " (static)"]
    return ", ".join([*parts, f"{cost.local_bytes} bytes of local memory"])


def verdict(found: Verdict) -> str:
    text = LABELS[found.status] + f" ({', '.join(found.unanalysed)})" * bool(found.unanalysed)
    text += f": {how(found.cost)}" if found.cost else ""
    text += " (a comment silences the reason)" * (found.status == "blocked" and not found.reasons)
    return text + "; but its file is blocked elsewhere" * found.blocked_elsewhere


def file_verdict(source: Source, found: Verdict) -> str:
    is_port = source.ported_for and found.status == "as-is"
    return f"already a port for {source.ported_for}" if is_port else LABELS[found.outcome]


def finding(found: Diagnostic) -> str:
    place = f"{found.file}:{found.line}:{found.column}" if found.line else found.file
    return f"{place}: {found.severity}: {found.message} [{found.code}]"


def message(scan: Scan, found: Diagnostic, targets: tuple[str, ...]) -> str:
    scope = f" (for {', '.join(targets)})" if targets != scan.targets else ""
    return visible(f"{found.message}{scope}. Help: {found.advice}")


def totals(scan: Scan) -> str:
    kernels = count(sum(len(each.kernels) for each in scan.sources), "kernel")
    findings = count(sum(len(each.findings) for each in scan.hosts), "finding")
    sources, hosts = count(len(scan.sources), "file"), count(len(scan.hosts), "host file")
    return f"{kernels} in {sources}; {findings} in {hosts}"


def tally(scan: Scan, target: str) -> str:
    kernels = scan.outcomes(target)
    files = sum(each.verdicts[target].status == "blocked" for each in scan.sources)
    parts = [f"{kernels[each]} {_TALLIED.get(each, each)}" for each in reversed(LABELS) if kernels[each]]
    return f"{', '.join(parts) or 'no kernels'}; {count(files, 'file')} blocked"
