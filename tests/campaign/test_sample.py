"""A short campaign on clport itself, and proof that a campaign notices a broken port."""

import re
from dataclasses import replace
from unittest import mock

import pytest

import clport
from clport.passes.control.meetings import Meetings

from .campaign import Campaign
from .checks import CHECKS, SUITES


@pytest.fixture(autouse=True)
def _every_runtime(pocl, oclgrind, intel):
    intel()


def without_barriers(source, **options):
    port = clport.rewrite(source, **options)
    return replace(port, text=port.text and re.sub(r"\bbarrier\s*\(", "(void)(", port.text))


def without_guards(source, **options):
    port = clport.rewrite(source, **options)
    return replace(port, text=port.text and port.text.replace("if (clport_live) ", ""))


def blind_to_divergence(source, **options):
    with mock.patch.object(Meetings, "diverges", return_value=False):
        return clport.rewrite(source, **options)


def test_every_check_passes_on_a_few_kernels(tmp_path):
    report = Campaign(tuple(CHECKS[name] for name in SUITES["cpu"]), folder=tmp_path).run(range(12))
    assert report.passed, report.summary()
    assert not report.disagreements


def test_more_kernels_pass_in_oclgrind(tmp_path):
    """The check that costs least and sees most."""
    report = Campaign((CHECKS["oclgrind"],), folder=tmp_path).run(range(12, 72))
    assert report.passed, report.summary()


@pytest.mark.parametrize("porter", [without_barriers, without_guards, blind_to_divergence])
def test_a_broken_port_fails_the_campaign(porter, tmp_path):
    campaign = Campaign((CHECKS["oclgrind"],), porter, tmp_path)
    reports = (campaign.run([seed]) for seed in range(40))
    (failure,) = next(report.failures for report in reports if report.failures)
    assert failure.verdict.value in ("finding", "mismatch"), failure.detail
