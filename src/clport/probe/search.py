"""Finds the built-ins at fault with few builds: all in one kernel, which is split only if it fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from clport.device import DeviceError, Worker
from clport.device.discovery import Found
from clport.probe import arithmetic, sub_groups
from clport.probe.model import SUB_GROUPS, Probe, Scope
from clport.probe.trial import DIVERGENT, STRAIGHT, Flow, Runner, TrialFailure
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
    """The device's profile, with the failures recorded in it."""
    tested: frozenset[str]
    failures: tuple[Failure, ...]


def probe(device: Found, *, timeout: float = TIMEOUT_S) -> Report:
    """Tests each built-in that the device claims. Raises `DeviceError` if it runs no kernel at all."""
    profile = device.profile
    plain = [each for each in arithmetic.probes() if each.is_claimed_by(profile)]
    collective = [each for each in sub_groups.probes() if each.is_claimed_by(profile)]
    with Worker(device.runtime, timeout=timeout) as worker:
        runner = Runner(worker, profile)
        if cause := runner.attempt([], STRAIGHT, has_sub_groups=False):
            raise DeviceError(f"{profile.name} cannot run a plain kernel: {cause.reason}")
        found = [*_search(runner, plain, STRAIGHT), *_test_sub_groups(runner, collective)]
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


def _test_sub_groups(runner: Runner, probes: Sequence[Probe]) -> Iterator[Failure]:
    if probes and (cause := runner.attempt([], STRAIGHT, has_sub_groups=True)):
        yield from (_failure(each, STRAIGHT, cause) for each in probes)  # all depend on the ids
        return
    for flow in (STRAIGHT, *DIVERGENT):
        allowed = [each for each in probes if flow.admits(each)]
        cause = _attempt(runner, allowed, flow)
        if not cause:
            continue
        # Where the basic collectives fail too, the fault is in how the driver runs sub-groups.
        basic = [each for each in allowed if each.claims == SUB_GROUPS and each.scope is Scope.SUB_GROUP]
        if flow is not STRAIGHT and (general := _attempt(runner, basic, flow)):
            yield Failure("fault", DIVERGENT_SUB_GROUPS, f"{flow.name}: {general.reason}")
            return
        failures = list(_split(runner, allowed, flow, cause))
        yield from failures
        probes = [each for each in probes if all(each.name != failure.name for failure in failures)]


def _attempt(runner: Runner, probes: Sequence[Probe], flow: Flow) -> TrialFailure | None:
    return runner.attempt(probes, flow, probes[0].scope is not Scope.WORK_GROUP) if probes else None


def _search(runner: Runner, probes: Sequence[Probe], flow: Flow) -> Iterator[Failure]:
    if cause := _attempt(runner, probes, flow):
        yield from _split(runner, probes, flow, cause)


def _split(runner: Runner, probes: Sequence[Probe], flow: Flow, cause: TrialFailure) -> Iterator[Failure]:
    """Yields the failures in a failed kernel. Suspects are tried alone, since a fault can spoil others."""
    if len(probes) == 1:
        yield _failure(probes[0], flow, cause)
        return
    if cause.suspects:
        rest = [each for each in probes if each not in cause.suspects + cause.cleared]
        parts: list[Sequence[Probe]] = [*([each] for each in cause.suspects), rest]
    else:
        parts = [probes[: len(probes) // 2], probes[len(probes) // 2 :]]
    failures = [failure for part in parts for failure in _search(runner, part, flow)]
    if not failures and not cause.is_build:
        reason = "gives wrong numbers only beside other built-ins"
        failures = [_failure(each, flow, TrialFailure(reason)) for each in cause.suspects]
    yield from failures


def _failure(probe: Probe, flow: Flow, cause: TrialFailure) -> Failure:
    if flow is STRAIGHT:
        return Failure("missing" if cause.is_build else "wrong", probe.name, cause.reason)
    return Failure("wrong", probe.name, f"{flow.name}: {cause.reason}")
