"""The campaign's own workings, with stand-ins for clport."""

import json
import re
from types import SimpleNamespace

import pytest

from clport.device import runtimes
from fuzz import model
from fuzz.__main__ import main
from fuzz.campaign import Campaign, Report
from fuzz.checkout import Checkout
from fuzz.checks import CHECKS, Check, Outcome, Runner, Verdict
from fuzz.features import EVERY, PLAIN
from fuzz.generate import generate
from fuzz.render import render
from support.cases import digest

from .samples import kernel_of

ON_INTEL = Check("intel", "auto", runtimes.intel)
HEAD = "__kernel void k(__global const uint* in, __global uint* out, int n)"


def port_of(text):
    return SimpleNamespace(ok=True, text=text, diagnostics=(), build_options=())


def unchanged(source, **options):
    return port_of(source)


def refusing(source, **options):
    diagnostic = SimpleNamespace(code="E1", severity="error", message="cannot")
    return SimpleNamespace(ok=False, text=None, diagnostics=(diagnostic,), build_options=())


def raising(source, **options):
    raise RecursionError


def losing_stores(source, **options):
    """Only empties the kernel, so that no step of shrinking waits for a compiler's optimiser."""
    return port_of(f"{HEAD} {{}}")


@pytest.mark.usefixtures("oclgrind")
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("out[get_global_id(0)] = get_global_id(0) % 4;", Verdict.MATCH),
        ("out[get_global_id(0)] = 0;", Verdict.MISMATCH),
        ("out[0] = get_global_id(0);", Verdict.FINDING),
        ("out[get_global_id(0)] = in[0x3fff0000];", Verdict.FINDING),
        ("undeclared;", Verdict.BUILD_ERROR),
        ('\n#error "clport: not with these options"\n', Verdict.REFUSED),
        ("clport_needs_a_constant;", Verdict.REFUSED),
    ],
)
def test_a_port_gets_the_verdict_that_it_deserves(body, verdict):
    with Runner(lambda source, **options: port_of(f"{HEAD} {{ {body} }}")) as runner:
        assert runner.judge(kernel_of(), 0, CHECKS["oclgrind"]).verdict == verdict


@pytest.mark.usefixtures("clang")
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ('__asm__("mov.u32 %0, %%laneid;" : "=r"(n));', Verdict.MATCH),
        ('__asm__("mov.u32 %0, %%laneid;" : "=x"(n));', Verdict.BUILD_ERROR),
        ("uint get_sub_group_id(void); *out = get_sub_group_id();", Verdict.BUILD_ERROR),
    ],
)
def test_a_port_for_nvidia_must_build(body, verdict):
    with Runner(lambda source, **options: port_of(f"{HEAD} {{ {body} }}")) as runner:
        assert runner.judge(kernel_of(), 0, CHECKS["nvptx"]).verdict == verdict


@pytest.mark.usefixtures("oclgrind")
def test_an_endless_port_is_a_hang():
    endless = f"{HEAD} {{ while (((volatile __global uint*)out)[0]); }}"
    with Runner(lambda source, **options: port_of(endless), timeout=1) as runner:
        assert runner.judge(kernel_of(), 0, CHECKS["oclgrind"]).verdict == Verdict.HANG


@pytest.mark.parametrize(
    ("port_function", "verdict"), [(refusing, Verdict.REFUSED), (raising, Verdict.CRASH)]
)
def test_a_port_function_that_gives_no_port_fails_the_campaign(port_function, verdict, tmp_path):
    report = Campaign((CHECKS["pocl"],), port_function, tmp_path).run([3])
    assert [outcome.verdict for outcome in report.outcomes] == [verdict]
    assert not report.passed
    kernel = generate(3, EVERY)
    assert (tmp_path / "3-pocl.cl").read_text().endswith(render(kernel).text.partition("\n")[2])
    assert json.loads((tmp_path / "expected.json").read_text()) == {
        "3-pocl.cl": digest(model.run(kernel).out)
    }


def test_a_campaign_goes_on_where_it_was_stopped(tmp_path):
    ported = []

    def counting(source, **options):
        ported.append(source)
        return refusing(source)

    campaign = Campaign((CHECKS["pocl"],), counting, tmp_path)
    campaign.run(range(2))
    with (tmp_path / "journal.jsonl").open("a") as journal:
        journal.write('\n["cut off')
    report = campaign.run(range(3), resume=True)
    assert [outcome.seed for outcome in report.refusals] == [0, 1, 2]
    assert len(ported) == 3
    Campaign((CHECKS["pocl"],), counting, tmp_path, features=PLAIN).run(range(3), resume=True)
    assert len(ported) == 6


def test_another_checkout_makes_the_ports(tmp_path):
    package = tmp_path / "src" / "clport"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("def rewrite(**options): raise KeyError(options['target'])")
    with Runner(Checkout(tmp_path)) as runner:
        outcome = runner.judge(kernel_of(), 0, CHECKS["pocl"])
    assert outcome.verdict == Verdict.CRASH
    assert "KeyError('local')" in outcome.detail


@pytest.mark.parametrize(
    ("check", "refused", "passed"), [("pocl", 2, True), ("pocl", 3, False), ("no-defines", 3, True)]
)
def test_one_kernel_in_a_hundred_may_be_refused(check, refused, passed):
    outcomes = [Outcome(seed, CHECKS[check], Verdict.REFUSED) for seed in range(refused)]
    assert Report(range(200), outcomes).passed == passed


def test_a_disagreement_of_the_references_is_listed_apart():
    report = Report(range(9), [Outcome(5, CHECKS["original"], Verdict.MISMATCH)])
    assert report.passed
    assert re.search("disagree.*seeds 5", report.summary())


@pytest.mark.usefixtures("oclgrind")
def test_a_failure_is_shrunk_and_saved(tmp_path):
    campaign = Campaign((CHECKS["oclgrind"],), losing_stores, tmp_path, features=PLAIN)
    (failure,) = campaign.run([0]).failures
    small = campaign.shrink(failure).read_text()
    assert small.startswith("// launch: ")
    assert small.count(";") <= 3


def test_several_jobs_find_that_intel_agrees_with_the_model(intel, tmp_path):
    intel()
    report = Campaign((ON_INTEL,), unchanged, tmp_path, features=PLAIN).run(range(4), jobs=2)
    assert [(outcome.seed, outcome.verdict) for outcome in report.outcomes] == [
        (i, Verdict.MATCH) for i in range(4)
    ]


def test_the_command_shows_a_seed_and_rejects_an_unknown_check(capsys):
    assert main(["--seed", "5", "--show"]) == 0
    assert capsys.readouterr().out == render(generate(5, EVERY)).text
    with pytest.raises(SystemExit, match="2"):
        main(["--checks", "nonsense"])
