"""Builds and checks all variants at once, and then times them alternately, with the device to themselves."""

import contextlib
import secrets
import statistics
import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from clport.device import Runtime
from clport.device.process import child_environment

from .cases import Case
from .remote import Remote, VariantError
from .variants import HAND, RUNS


@dataclass
class Entry:
    case: Case
    variant: str
    remote: Remote | None = None
    ready_s: float = 0
    times: list[float] = field(default_factory=list)
    failure: str | None = None

    def record(self):
        if self.failure:
            return {"failure": self.failure}
        return {
            "ms": statistics.median(self.times),
            "rounds_ms": self.times,
            "ready_s": round(self.ready_s, 1),
        }


def measure(entries, runtime, options):
    """Builds, checks and times each entry, and fills it in. `options` are the command line's."""
    settings = secrets.randbits(64), options.scale == "small"
    with contextlib.ExitStack() as stack:
        lanes = []
        for prefix, waiting, share in _queues(entries, options.device):
            # `clport run` selects the device itself.
            environment = child_environment(Runtime("") if prefix else runtime)
            for _ in range(min(len(waiting), max(1, int(options.jobs * share)))):
                lanes.append((Remote(prefix, environment, settings, options.limit), waiting))
                stack.callback(lanes[-1][0].stop)
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(lambda lane: _make_ready(*lane), lanes))
        for _ in range(options.rounds):
            for entry in (each for each in entries if not each.failure):
                with _noting_failure(entry):
                    entry.times.append(entry.remote.time(entry.case, entry.variant))


def _queues(entries, device):
    """Yields the command prefix, the entries and the share of processes for each way to start a host."""
    direct = sorted((each for each in entries if each.variant not in RUNS), key=_is_quick_to_build)
    yield [], deque(direct), 2 / 3
    for variant, flags in RUNS.items():
        ours = deque(each for each in entries if each.variant == variant)
        sizes = [
            f"--sub-group-size={e.case.original.kernel}={e.case.sub_group_size}"
            for e in ours
            if e.case.original.kernel
        ]
        chosen = ["--device", device] if device else []
        yield [sys.executable, "-m", "clport", "run", "--quiet", *chosen, *flags, *sizes, "--"], ours, 1 / 6


def _is_quick_to_build(entry):
    return not entry.case.shuffles_in_loop, entry.variant.startswith(HAND)


def _make_ready(remote, waiting):
    while True:
        try:
            entry = waiting.popleft()
        except IndexError:
            return
        entry.remote, start = remote, time.monotonic()
        with _noting_failure(entry):
            remote.check(entry.case, entry.variant)
        entry.ready_s = time.monotonic() - start
        state = "failed" if entry.failure else "is right"
        sys.stderr.write(f"{entry.case.name} {entry.variant} {state} ({entry.ready_s:.1f} s)\n")


@contextlib.contextmanager
def _noting_failure(entry):
    try:
        yield
    except VariantError as error:
        entry.failure = str(error)
