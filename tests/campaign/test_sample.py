"""A short campaign on clport itself, and proof that a campaign notices a broken port."""

import re
from types import SimpleNamespace

import pytest

import clport

from .campaign import Campaign
from .checks import CHECKS, SUITES


@pytest.fixture(autouse=True)
def _every_runtime(pocl, oclgrind, intel):
    intel()


def without_barriers(source, **options):
    port = clport.rewrite(source, **options)
    text = port.text and re.sub(r"\bbarrier\s*\(", "(void)(", port.text)
    return SimpleNamespace(
        ok=port.ok, text=text, diagnostics=port.diagnostics, build_options=port.build_options
    )


def with_idle_work_items_taking_branches(source, **options):
    return clport.rewrite(
        re.sub(r"\bif \((.*)\) \{$", r"if ((\1), 1) {", source, flags=re.MULTILINE), **options
    )


def with_returned_work_items_going_on(source, **options):
    return clport.rewrite(source.replace("return;", ";"), **options)


def test_every_check_passes_on_a_few_kernels(tmp_path):
    report = Campaign(tuple(CHECKS[name] for name in SUITES["cpu"]), folder=tmp_path).run(range(12))
    assert report.passed, report.summary()
    assert not report.disagreements


def test_more_kernels_pass_in_oclgrind(tmp_path):
    """The check that costs least and sees most."""
    report = Campaign((CHECKS["oclgrind"],), folder=tmp_path).run(range(12, 72))
    assert report.passed, report.summary()


@pytest.mark.parametrize(
    "porter", [without_barriers, with_idle_work_items_taking_branches, with_returned_work_items_going_on]
)
def test_a_broken_port_fails_the_campaign(porter, tmp_path):
    campaign = Campaign((CHECKS["oclgrind"],), porter, tmp_path)
    reports = (campaign.run([seed]) for seed in range(40))
    (failure,) = next(report.failures for report in reports if report.failures)
    assert failure.verdict.value in ("finding", "mismatch"), failure.detail
