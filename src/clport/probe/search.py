"""Finds the built-ins at fault with few builds: all in one kernel, which is split only if it fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from clport.device import DeviceError, Worker
from clport.device.discovery import Found
from clport.probe import arithmetic, sub_groups
from clport.probe.model import SUB_GROUPS, Probe, Reach
from clport.probe.trial import DIVERGENT, STRAIGHT, Bench, Flow, Setback
from clport.targets.profile import DIVERGENT_SUB_GROUPS, Profile

TIMEOUT_S = 60.0


@dataclass(frozen=True)
class Failure:
    kind: Literal["missing", "wrong", "fault"]
    name: str
    reason: str


@dataclass(frozen=True)
class Report:
    profile: Profile
    """With the failures recorded in it."""
    tested: frozenset[str]
    failures: tuple[Failure, ...]


def probe(device: Found, *, timeout: float = TIMEOUT_S) -> Report:
    """Tests each built-in that the device claims. Raises `DeviceError` if it runs no kernel at all."""
    profile = device.profile
    plain = [each for each in arithmetic.probes() if each.is_claimed_by(profile)]
    collective = [each for each in sub_groups.probes() if each.is_claimed_by(profile)]
    with Worker(device.runtime, timeout=timeout) as worker:
        bench = Bench(worker, profile)
        if setback := bench.attempt([], STRAIGHT, has_sub_groups=False):
            raise DeviceError(f"{profile.name} cannot run a plain kernel: {setback.reason}")
        found = [*_search(bench, plain, STRAIGHT), *_test_sub_groups(bench, collective)]
    failures = tuple({(each.kind, each.name): each for each in found}.values())

    def named(kind: str) -> frozenset[str]:
        return frozenset(each.name for each in failures if each.kind == kind)

    probed = replace(
        profile,
        missing=profile.missing | named("missing"),
        wrong=profile.wrong | named("wrong"),
        faults=profile.faults | named("fault"),
    )
    return Report(probed, frozenset(each.name for each in plain + collective), failures)


def _test_sub_groups(bench: Bench, probes: Sequence[Probe]) -> Iterator[Failure]:
    if probes and (setback := bench.attempt([], STRAIGHT, has_sub_groups=True)):
        yield from (_failure(each, STRAIGHT, setback) for each in probes)  # all rest on the ids
        return
    for flow in (STRAIGHT, *DIVERGENT):
        allowed = [each for each in probes if flow.admits(each)]
        setback = _attempt(bench, allowed, flow)
        if not setback:
            continue
        # Where the basic collectives fail too, the fault is in how the driver runs sub-groups.
        basic = [each for each in allowed if each.claims == SUB_GROUPS and each.reach is Reach.SUB_GROUP]
        if flow is not STRAIGHT and (general := _attempt(bench, basic, flow)):
            yield Failure("fault", DIVERGENT_SUB_GROUPS, f"{flow.name}: {general.reason}")
            return
        failures = list(_split(bench, allowed, flow, setback))
        yield from failures
        probes = [each for each in probes if all(each.name != failure.name for failure in failures)]


def _attempt(bench: Bench, probes: Sequence[Probe], flow: Flow) -> Setback | None:
    return bench.attempt(probes, flow, probes[0].reach is not Reach.WORK_GROUP) if probes else None


def _search(bench: Bench, probes: Sequence[Probe], flow: Flow) -> Iterator[Failure]:
    if setback := _attempt(bench, probes, flow):
        yield from _split(bench, probes, flow, setback)


def _split(bench: Bench, probes: Sequence[Probe], flow: Flow, setback: Setback) -> Iterator[Failure]:
    """Suspects are tried alone, since one fault can spoil its neighbours."""
    if len(probes) == 1:
        yield _failure(probes[0], flow, setback)
        return
    if setback.suspects:
        rest = [each for each in probes if each not in setback.suspects + setback.cleared]
        parts: list[Sequence[Probe]] = [*([each] for each in setback.suspects), rest]
    else:
        parts = [probes[: len(probes) // 2], probes[len(probes) // 2 :]]
    failures = [failure for part in parts for failure in _search(bench, part, flow)]
    if not failures and not setback.is_build:
        reason = "gives wrong numbers only beside other built-ins"
        failures = [_failure(each, flow, Setback(reason)) for each in setback.suspects]
    yield from failures


def _failure(probe: Probe, flow: Flow, setback: Setback) -> Failure:
    if flow is STRAIGHT:
        return Failure("missing" if setback.is_build else "wrong", probe.name, setback.reason)
    return Failure("wrong", probe.name, f"{flow.name}: {setback.reason}")
