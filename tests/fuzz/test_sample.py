"""A short campaign on clport itself, and proof that a campaign notices a broken port."""

import re
from dataclasses import replace
from functools import reduce
from operator import or_
from unittest import mock

import pytest

import clport
from clport.compiler.analysis.aliases import Aliases
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from fuzz.campaign import Campaign
from fuzz.checks import CHECKS, SUITES, Runner, Trait, rewrite
from fuzz.features import EVERY, PLAIN, Feature, features_of
from fuzz.generate import generate
from fuzz.packs import planned
from fuzz.render import render


@pytest.fixture(autouse=True)
def _every_runtime(pocl, oclgrind, intel):
    intel()


def without_barriers(source, **options):
    port = clport.rewrite(source, **options)
    return replace(port, text=port.text and re.sub(r"\bbarrier\s*\(", "(void)(", port.text))


def without_guards(source, **options):
    port = clport.rewrite(source, **options)
    return replace(port, text=port.text and port.text.replace("if (clport_live) ", ""))


def without_lockstep(source, **options):
    port = clport.rewrite(source, **options)
    return replace(port, text=port.text and re.sub(r"(?<!#define )\bCLPORT_(GLOBAL_)?SYNC\b", "", port.text))


def blind_to_divergence(source, **options):
    with mock.patch.object(ConvergentOps, "diverges", return_value=False):
        return clport.rewrite(source, **options)


def blind_to_writes(source, **options):
    with mock.patch.object(Aliases, "changes", return_value=[]):
        return rewrite(source, **options)


def blind_to_controlling(source, **options):
    with mock.patch.object(Uniformity, "axes_of", return_value=frozenset()):
        return rewrite(source, **options)


def with_the_launchs_own_ids(source, **options):
    port = rewrite(source, **options)
    return replace(port, text=port.text.replace("#define get_group_id(", "#define unused("))


def test_every_check_passes_on_a_few_kernels(tmp_path):
    report = Campaign(tuple(CHECKS[name] for name in SUITES["cpu"]), folder=tmp_path, features=PLAIN).run(
        range(12)
    )
    assert report.passed, report.summary()
    assert not report.disagreements
    assert {trait for outcome in report.outcomes for trait in outcome.traits} == set(Trait)
    assert all(trait.value in report.summary() for trait in Trait)


def test_more_kernels_pass_in_oclgrind(tmp_path):
    """The check that costs least and sees most."""
    report = Campaign((CHECKS["oclgrind"],), folder=tmp_path, features=PLAIN).run(range(12, 72))
    assert report.passed, report.summary()


def test_kernels_with_features_pass_in_oclgrind(tmp_path):
    features = Feature.TYPES | Feature.STRUCTS | Feature.LOCKSTEP | Feature.JUMPS
    report = Campaign((CHECKS["oclgrind"],), folder=tmp_path, features=features).run(range(100, 124))
    assert report.passed, report.summary()


def test_intel_agrees_with_the_model_on_every_feature(tmp_path):
    seeds = (45, 79, 80, 83)
    assert reduce(or_, (features_of(seed, EVERY) for seed in seeds)) == EVERY
    assert not Campaign((CHECKS["original"],), folder=tmp_path).run(seeds).disagreements


def test_a_port_without_lockstep_fails_the_campaign(tmp_path):
    campaign = Campaign((CHECKS["oclgrind"],), without_lockstep, tmp_path, features=Feature.LOCKSTEP)
    reports = (campaign.run([seed]) for seed in range(40))
    (failure,) = next(report.failures for report in reports if report.failures)
    assert "data race" in failure.detail


@pytest.mark.parametrize("port_function", [without_barriers, without_guards, blind_to_divergence])
def test_a_broken_port_fails_the_campaign(port_function, tmp_path):
    campaign = Campaign((CHECKS["oclgrind"],), port_function, tmp_path, features=PLAIN)
    reports = (campaign.run([seed]) for seed in range(40))
    (failure,) = next(report.failures for report in reports if report.failures)
    assert failure.verdict.value in ("finding", "mismatch"), failure.detail


@pytest.mark.parametrize(
    ("port_function", "check", "trait"),
    [
        (blind_to_writes, "oclgrind", Trait.STAGED),
        (blind_to_controlling, "packed", Trait.PACKED),
        (with_the_launchs_own_ids, "packed", Trait.PACKED),
        (blind_to_controlling, "in-step", Trait.IN_STEP),
    ],
)
def test_a_broken_optimisation_fails_the_campaign(port_function, check, trait, tmp_path):
    def is_changed(seed):
        """Only these can fail, and porting costs less than running."""
        kernel = generate(seed)
        ports = [
            Runner(each).port(render(kernel), kernel.launch, CHECKS[check])
            for each in (port_function, rewrite)
        ]
        return len({(port.text, planned(port, kernel.launch)) for port in ports}) > 1

    campaign = Campaign((CHECKS[check],), port_function, tmp_path, features=PLAIN)
    reports = (campaign.run([seed]) for seed in range(2, 200, 4) if is_changed(seed))
    (failure,) = next(report.failures for report in reports if report.failures)
    assert failure.verdict.value in ("finding", "mismatch"), failure.detail
    assert trait in failure.traits
