"""Runs many seeds through the checks, keeps what fails, and sums it up."""

import hashlib
import json
import multiprocessing
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

from . import tree as t
from .checks import TIMEOUT_S, Check, Outcome, PortFunction, Runner, Trait, Verdict, expected_output, rewrite
from .features import EVERY, Feature, features_of
from .generate import generate
from .journal import Journal
from .render import render
from .shrink import shrink

FOLDER = Path(__file__).resolve().parents[1] / ".cache" / "campaign"
MAX_REFUSED = 0.01

_runner_of_this_process: Runner


@dataclass
class Report:
    seeds: Sequence[int]
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def disagreements(self) -> list[Outcome]:
        """Originals on which Intel's runtime and the model differ. They say nothing about clport."""
        return [o for o in self.outcomes if o.check.target is None and o.verdict != Verdict.MATCH]

    @property
    def failures(self) -> list[Outcome]:
        return [
            o for o in self.outcomes if o.check.target and o.verdict not in (Verdict.MATCH, Verdict.REFUSED)
        ]

    @property
    def refusals(self) -> list[Outcome]:
        """Without the defines clport may rightly refuse, so those are counted in the table only."""
        return [o for o in self.outcomes if o.verdict == Verdict.REFUSED and o.check.passes_defines]

    @property
    def refused_share(self) -> float:
        return len({outcome.seed for outcome in self.refusals}) / len(self.seeds)

    @property
    def passed(self) -> bool:
        return not self.failures and self.refused_share <= MAX_REFUSED

    def summary(self) -> str:
        columns = [column.value for column in (*Verdict, *Trait)] + ["port s", "device s"]
        lines = [" " * 20 + "".join(f"{column:>12}" for column in columns)]
        for check in dict.fromkeys(outcome.check for outcome in self.outcomes):
            lines.append(f"{check.name:20}" + "".join(f"{cell:>12}" for cell in self._row(check)))
        for title, outcomes in (
            ("Intel's runtime and the model disagree on the original", self.disagreements),
            ("Failed", self.failures),
            ("Refused", self.refusals),
        ):
            if outcomes:
                lines.append(f"{title}: seeds {', '.join(map(str, sorted({o.seed for o in outcomes})))}")
        counts = f"{len(self.seeds)} kernels, {len(self.failures)} failures, {self.refused_share:.1%} refused"
        return "\n".join([*lines, f"{'PASSED' if self.passed else 'FAILED'}: {counts}"])

    def _row(self, check: Check) -> list[object]:
        outcomes = [outcome for outcome in self.outcomes if outcome.check == check]
        counts = Counter(outcome.verdict for outcome in outcomes)
        counts.update(trait for outcome in outcomes for trait in outcome.traits)
        seconds = sum(o.port_seconds for o in outcomes), sum(o.device_seconds for o in outcomes)
        return [counts[column] for column in (*Verdict, *Trait)] + [
            f"{total / len(outcomes):.2f}" for total in seconds
        ]


@dataclass(frozen=True)
class Campaign:
    checks: tuple[Check, ...]
    port_function: PortFunction = rewrite  # must be picklable to run with several jobs
    folder: Path = FOLDER
    timeout: float = TIMEOUT_S
    features: Feature = EVERY  # that its kernels may have

    def run(self, seeds: Sequence[int], jobs: int = 1, resume: bool = False) -> Report:
        """Saves and prints each failure as it comes. With `resume`, no seed of the journal runs again."""
        checks = [(check.name, check.every) for check in self.checks]
        porter = getattr(self.port_function, "__name__", self.port_function)
        journal = Journal(self.folder / "journal.jsonl", f"{checks} {self.features} {porter}")
        if not resume:
            journal.clear()
        earlier = journal.read(self.checks)
        report = Report(seeds, [outcome for seed in seeds for outcome in earlier.get(seed, ())])
        remaining = [seed for seed in seeds if seed not in earlier]
        results = zip(self._outcomes(remaining, jobs), remaining, strict=True)
        for done, (outcomes, seed) in enumerate(results, len(seeds) - len(remaining) + 1):
            report.outcomes += outcomes
            for outcome in outcomes:
                is_allowed = outcome.verdict == Verdict.REFUSED and not outcome.check.passes_defines
                if outcome.verdict != Verdict.MATCH and not is_allowed:
                    self._save(generate(seed, self.features), outcome)
            journal.add(seed, outcomes)
            if done % 100 == 0:
                print(f"{done} of {len(seeds)} kernels, {len(report.failures)} failures", flush=True)
        return report

    def shrink(self, outcome: Outcome) -> Path:
        """Saves the smallest kernel found that fails in the same way, and returns where."""
        with Runner(self.port_function, self.timeout) as runner:

            def fails_alike(kernel: t.Kernel) -> bool:
                return _symptom(runner.judge(kernel, outcome.seed, outcome.check)) == _symptom(outcome)

            small = shrink(generate(outcome.seed, self.features), fails_alike)
            return self._save(small, runner.judge(small, outcome.seed, outcome.check), "-small")

    def _outcomes(self, seeds: Sequence[int], jobs: int) -> Iterator[list[Outcome]]:
        if jobs == 1:
            with Runner(self.port_function, self.timeout) as runner:
                yield from (_examine(seed, self.checks, self.features, runner) for seed in seeds)
            return
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(jobs, context, _open_runner, (self.port_function, self.timeout))
        try:
            yield from pool.map(_examine, seeds, repeat(self.checks), repeat(self.features))
        finally:
            pool.shutdown(cancel_futures=True)

    def _save(self, kernel: t.Kernel, outcome: Outcome, suffix: str = "") -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{outcome.seed}-{outcome.check.name}{suffix}.cl"
        header, _, code = render(kernel).text.partition("\n")
        if kernel.launch.size_known_from == "argument":
            header += f"\n// flags: --local-size {','.join(map(str, kernel.launch.local_size))}"
        path.write_text(f"{header}\n{code}")
        record = self.folder / "expected.json"
        digests = json.loads(record.read_text()) if record.exists() else {}
        digests[path.name] = hashlib.sha256(expected_output(kernel).tobytes()).hexdigest()[:16]
        record.write_text(json.dumps(digests, indent=1, sort_keys=True) + "\n")
        path.with_suffix(".txt").write_text(f"{outcome.verdict.value}\n{kernel.launch}\n{outcome.detail}\n")
        if outcome.ported is not None:
            path.with_suffix(".ported").write_text(outcome.ported)
        first_line = outcome.detail.partition("\n")[0][:160]
        print(f"{path.name}: {outcome.verdict.value}: {first_line}", flush=True)
        return path


def _symptom(outcome: Outcome) -> tuple[Verdict, str]:
    """A refusal's code is part of it, or shrinking would drift to whatever else is refused."""
    return outcome.verdict, outcome.detail.partition(":")[0] if outcome.verdict == Verdict.REFUSED else ""


def _open_runner(port_function: PortFunction, timeout: float) -> None:
    global _runner_of_this_process  # its workers end when this process does
    _runner_of_this_process = Runner(port_function, timeout)


def _examine(
    seed: int, checks: tuple[Check, ...], allowed: Feature, runner: Runner | None = None
) -> list[Outcome]:
    kernel, features = generate(seed, allowed), features_of(seed, allowed)
    runner = runner or _runner_of_this_process
    return [runner.judge(kernel, seed, check) for check in checks if check.takes(seed, features)]
