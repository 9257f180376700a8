"""Ports one kernel, runs it on one runtime, and says how that went."""

import functools
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from itertools import takewhile
from math import prod
from typing import Any

import numpy as np

import clport
from clport import device
from clport.api import port_source
from clport.device import runtimes
from clport.options import Options

from . import model, nvptx, packs, tuning
from . import tree as t
from .features import Feature
from .generate import has_small_groups
from .payloads import INPUT
from .render import COMPONENT_NAMES, Case, render

PortFunction = Callable[..., Any]  # with the signature of `rewrite`
NATIVE_WIDTHS = (4, 8, 16, 32)
TIMEOUT_S = 60.0
JOBS_IN_A_WORKERS_LIFE = 200  # drivers keep memory for each program that they have built
# Oclgrind misreads the two-bit integers that its optimiser makes of `switch (x % 4)`, port or no port.
# Unoptimised, it also sees every load that the source asks for.
AS_WRITTEN = ("-cl-opt-disable",)
NO_DISK_CACHES = (("POCL_KERNEL_CACHE", "0"), ("CUDA_CACHE_DISABLE", "1"))
OWN_ERROR = re.compile(r"error: [^\n]*(clport:|clport_needs_)")  # a port stops its own build


class Verdict(Enum):
    MATCH = "match"
    MISMATCH = "mismatch"
    HANG = "hang"
    CRASH = "crash"
    BUILD_ERROR = "build error"
    FINDING = "finding"
    REFUSED = "refused"


class Trait(Enum):
    STAGED = "staged"
    PACKED = "packed"
    IN_STEP = "in step"
    TUNED = "tuned"
    MERGED = "merged"


@dataclass(frozen=True)
class Check:
    name: str
    target: str | None  # None runs the original
    runtime: Callable[..., device.Runtime] | None  # None runs nothing
    every: int = 1  # it takes one seed in this many
    sets_native_width: bool = False
    passes_defines: bool = True
    options: tuple[str, ...] = ()
    packs: bool = False
    tunes: bool = False
    small_groups_only: bool = False
    builds_with_clang: bool = False

    def takes(self, seed: int, features: Feature) -> bool:
        if not self.passes_defines and Feature.HOST_MACROS in features:
            return True
        if self.small_groups_only and not has_small_groups(seed):
            return False
        return random.Random(f"{self.name} {seed}").randrange(self.every) == 0

    def runtime_for(self, seed: int) -> device.Runtime:
        runtime = self.runtime(NATIVE_WIDTHS[seed % 4]) if self.sets_native_width else self.runtime()
        return replace(runtime, environment=runtime.environment + NO_DISK_CACHES)


CHECKS = {
    check.name: check
    for check in (
        Check("original", None, runtimes.intel, options=("-cl-std=CL2.0",)),  # for work-group collectives
        Check("pocl", "local", runtimes.pocl),
        Check("oclgrind", "local", runtimes.oclgrind, options=AS_WRITTEN),
        Check("khr", "khr", runtimes.intel, sets_native_width=True),
        Check("auto", "auto", runtimes.pocl, every=10),
        Check("no-defines", "local", runtimes.oclgrind, every=5, passes_defines=False, options=AS_WRITTEN),
        Check("packed", "local", runtimes.oclgrind, options=AS_WRITTEN, packs=True, small_groups_only=True),
        Check("tuned", "local", runtimes.oclgrind, every=2, options=AS_WRITTEN, tunes=True),
        Check("in-step", "nvidia", None, packs=True),
        Check("nvptx", "nvidia", None, builds_with_clang=True),
        Check("device-nvidia", "nvidia", runtimes.default),
        Check("device-nvidia-packed", "nvidia", runtimes.default, packs=True, small_groups_only=True),
        Check("device-nvidia-tuned", "nvidia", runtimes.default, packs=True, tunes=True),
        Check("device-auto", "auto", runtimes.default),
        Check("device-local", "local", runtimes.default),
        Check("device-local-packed", "local", runtimes.default, packs=True, small_groups_only=True),
    )
}
SUITES = {
    "cpu": tuple(name for name in CHECKS if not name.startswith("device-")),
    "nvidia": tuple(name for name in CHECKS if name.startswith("device-")),
}


@dataclass(frozen=True)
class Outcome:
    seed: int
    check: Check
    verdict: Verdict
    detail: str = ""
    ported: str | None = None
    port_seconds: float = 0.0
    device_seconds: float = 0.0
    traits: frozenset[Trait] = frozenset()


def rewrite(source: str, pack: int = 0, **options: Any) -> Any:
    """`clport.rewrite`. With `pack`, the port that `clport run` makes for a device with warps."""
    if pack:
        return port_source(source, "<source>", Options(pack=pack, **options))
    return clport.rewrite(source, **options)


def _traits(text: str, is_packed: bool) -> frozenset[Trait]:
    kernel = text.rpartition("void k(")[2]
    holds = {
        Trait.STAGED: "CLPORT_PUBLISHES" in kernel or "CLPORT_VERSIONS" in kernel,
        Trait.PACKED: is_packed,
        Trait.IN_STEP: "CLPORT_IN_STEP" in kernel,
    }
    return frozenset(trait for trait, is_held in holds.items() if is_held)


def as_reference(kernel: t.Kernel) -> t.Kernel:
    """The kernel as Intel's runtime can run it: with its size stated, and with no barrier after an exit."""
    *statements, store = kernel.body.statements
    kept = takewhile(lambda each: t.Barrier(True, after_exit=True) not in each.walk(), statements)
    launch = replace(kernel.launch, width_from="attribute")
    return replace(kernel, launch=launch, body=t.Block((*kept, store)))


@functools.lru_cache(maxsize=2)
def expected_output(kernel: t.Kernel) -> np.ndarray:
    return model.run(kernel).out


def _after_the_drivers_header(text: str, options: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Moves macros such as `lo` from the options to the text. PoCL's own header does not survive them."""
    moved = dict.fromkeys(each for each in options if each[2:].partition("=")[0] in COMPONENT_NAMES)
    lines = [f"#define {option[2:].replace('=', ' ', 1)}\n" for option in moved]
    return "".join(lines) + text, tuple(option for option in options if option not in moved)


def _build_failure(log: str) -> tuple[Verdict, str]:
    errors = [line for line in log.splitlines() if "error" in line.lower()]
    own = list(filter(OWN_ERROR.search, errors))
    verdict = Verdict.REFUSED if own else Verdict.BUILD_ERROR
    return verdict, "\n".join(["at build: " + "".join((own or errors)[:1]), log])


class Runner:
    """A runner ports kernels and runs them. It keeps a worker for each runtime that it has used."""

    def __init__(self, port_function: PortFunction = rewrite, timeout: float = TIMEOUT_S):
        self.port_function = port_function
        self.ports: dict[tuple, Any] = {}  # of the last kernel, for the checks that differ only in runtime
        self.timeout = timeout
        self.workers: dict[device.Runtime, device.Worker] = {}
        self.jobs: Counter[device.Runtime] = Counter()

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self.workers.values():
            worker.close()

    def judge(self, kernel: t.Kernel, seed: int, check: Check) -> Outcome:
        if check.target:
            return self._judge(kernel, seed, check)
        outcome = self._judge(as_reference(kernel), seed, check)
        if outcome.verdict == Verdict.MISMATCH and not kernel.is_volatile:
            # Its compiler may have moved an access that lanes share. Forbidding that makes it much slower.
            return self._judge(replace(as_reference(kernel), is_volatile=True), seed, check)
        return outcome

    def _judge(self, kernel: t.Kernel, seed: int, check: Check) -> Outcome:
        case, started = render(kernel), time.perf_counter()
        launch, tuned = kernel.launch, tuning.rewritten(case, kernel.launch, seed) if check.tunes else None
        if tuned:
            case, launch = tuned
        text, options = case.text, (*case.options, *check.options)
        sizes = as_written = packs.Sizes(launch.global_size, launch.local_size)
        if check.target is not None:
            try:
                port = self.port(case, launch, check, is_tuned=bool(tuned))
            except Exception as error:  # one of the things that the campaign looks for
                return Outcome(seed, check, Verdict.CRASH, f"clport raised {error!r}")
            if not port.ok:
                reasons = "\n".join(
                    f"{d.code}: {d.message}" for d in port.diagnostics if d.severity == "error"
                )
                return Outcome(seed, check, Verdict.REFUSED, reasons)
            text, options = port.text, (*options, *port.build_options)
            sizes = packs.planned(port, launch) if check.packs else sizes
        if check.runtime is runtimes.pocl:
            text, options = _after_the_drivers_header(text, options)
        ported, traits = time.perf_counter(), _traits(text, sizes != as_written)
        if tuned:
            traits |= {Trait.TUNED, *[Trait.MERGED] * (prod(launch.groups) < prod(kernel.launch.groups))}
        verdict, detail = Verdict.MATCH, ""
        if Trait.IN_STEP in traits and not tuned and not packs.are_in_step(kernel, sizes):
            verdict, detail = Verdict.FINDING, "sub-groups of one warp come to different exchanges"
        elif check.builds_with_clang and (log := nvptx.errors(text, options)):
            verdict, detail = _build_failure(log)
        elif check.runtime:
            verdict, detail = self.run(kernel, text, options, check.runtime_for(seed), sizes)
        seconds = ported - started, time.perf_counter() - ported
        return Outcome(seed, check, verdict, detail, text if check.target else None, *seconds, traits)

    def port(self, case: Case, launch: t.Launch, check: Check, is_tuned: bool = False) -> Any:
        options = {
            "target": check.target,
            "defines": case.defines if check.passes_defines else None,
            "local_size": launch.local_size if launch.size_known_from == "argument" else None,
            **({"pack": packs.MOST_ITEMS} if check.packs else {}),
            **({"sub_group_size": launch.sub_group_size} if is_tuned else {}),
        }
        key = case.text, repr(options)
        if key not in self.ports:
            self.ports = {other: port for other, port in self.ports.items() if other[0] == case.text}
            self.ports[key] = self.port_function(case.text, **options)
        return self.ports[key]

    def worker(self, runtime: device.Runtime) -> device.Worker:
        worker = self.workers.setdefault(runtime, device.Worker(runtime, timeout=self.timeout))
        self.jobs[runtime] += 1
        if self.jobs[runtime] % JOBS_IN_A_WORKERS_LIFE == 0:
            worker.close()
        return worker

    def run(
        self,
        kernel: t.Kernel,
        text: str,
        options: tuple[str, ...],
        runtime: device.Runtime,
        sizes: packs.Sizes | None = None,
    ) -> tuple[Verdict, str]:
        arguments = [INPUT, np.full(t.WORDS, model.UNWRITTEN, np.uint32), np.int32(kernel.launch.n)]
        launch = device.Launch(
            "k", *(sizes or (kernel.launch.global_size, kernel.launch.local_size)), arguments
        )
        worker = self.worker(runtime)
        try:
            result = worker.run(text, options, [launch])
        except device.BuildError as error:
            return _build_failure(error.result.log)
        except device.DriverTimeoutError as error:
            return Verdict.HANG, str(error)
        except device.DeviceError as error:
            worker.close()  # after a fault, a GPU's context refuses all further work
            return Verdict.CRASH, str(error)
        if result.findings:
            return Verdict.FINDING, result.findings[0]
        got, expected = result.buffers[0][1], expected_output(kernel)
        wrong = np.flatnonzero(got != expected)
        if not len(wrong):
            return Verdict.MATCH, ""
        worker.close()  # a wrong kernel may have damaged the process that the next one would run in
        at = wrong[0]
        first = f"out[{at}] is {got[at]:#x}, and {expected[at]:#x} in the model"
        return Verdict.MISMATCH, f"{len(wrong)} words differ on {runtime.name}: {first}"
