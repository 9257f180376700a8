"""Ports random kernels, runs them, and compares what they write with what the original must write."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from clport.device import DeviceError

from . import nvptx
from .campaign import FOLDER, Campaign
from .checkout import Checkout
from .checks import CHECKS, SUITES, TIMEOUT_S, Check, Verdict, rewrite
from .features import EVERY, PLAIN, Feature
from .generate import generate
from .render import render


def _checks(text: str) -> tuple[Check, ...]:
    """A check that is asked for by name takes every seed."""
    checks: list[Check] = []
    for name in text.split(","):
        if name in SUITES:
            checks += [CHECKS[member] for member in SUITES[name]]
        elif name in CHECKS:
            checks.append(replace(CHECKS[name], every=1))
        else:
            raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join([*SUITES, *CHECKS])}")
    return tuple(checks)


FEATURES = {feature.name.lower().replace("_", "-"): feature for feature in Feature}


def _features(text: str) -> Feature:
    features, known = PLAIN, FEATURES | {"none": PLAIN}
    for name in text.split(","):
        if name not in known:
            raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(known)}")
        features |= known[name]
    return features


def _checkout(text: str) -> Checkout:
    if not Path(text, "src", "clport").is_dir():
        raise argparse.ArgumentTypeError(f"{text} has no src/clport")
    return Checkout(Path(text))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    add = parser.add_argument
    add("--count", type=_positive, default=100, help="how many kernels (default: %(default)s)")
    add("--seed", type=int, default=0, help="the first kernel's seed; the others count up from it")
    add("--jobs", type=_positive, default=1, help="how many kernels to work on at once")
    add(
        "--checks", type=_checks, default="cpu", help=f"some of {','.join([*SUITES, *CHECKS])} (default: cpu)"
    )
    add(
        "--shrink", type=int, default=2, metavar="N", help="shrink the first N kernels that fail (default: 2)"
    )
    add("--timeout", type=float, default=TIMEOUT_S, help="the seconds after which a build and run is a hang")
    add("--folder", type=Path, default=FOLDER, help="where failing kernels go (default: .cache/campaign)")
    add(
        "--features",
        type=_features,
        default=EVERY,
        help=f"none, or some of {','.join(FEATURES)} (default: all)",
    )
    add(
        "--clport",
        type=_checkout,
        metavar="DIR",
        help="port with the checkout there, and check no packed port",
    )
    add("--resume", action="store_true", help="keep the outcomes that the folder's journal has")
    add("--show", action="store_true", help="print the kernel of --seed, and run nothing")
    args = parser.parse_args(argv)
    if args.show:
        print(render(generate(args.seed, args.features)).text, end="")
        return 0
    try:
        for check in args.checks:
            if check.runtime:
                check.runtime_for(args.seed)
            if check.builds_with_clang:
                nvptx.clang()
    except DeviceError as error:
        parser.error(str(error))

    checks = tuple(check for check in args.checks if not (args.clport and check.packs))
    campaign = Campaign(checks, args.clport or rewrite, args.folder, args.timeout, args.features)
    report = campaign.run(range(args.seed, args.seed + args.count), args.jobs, args.resume)
    print(report.summary(), flush=True)
    # Shrinking a hang would wait out the timeout at every step.
    candidates = [
        o for o in report.failures + report.refusals + report.disagreements if o.verdict != Verdict.HANG
    ]
    first_of_each_seed = {}
    for outcome in candidates:
        first_of_each_seed.setdefault(outcome.seed, outcome)
    for outcome in list(first_of_each_seed.values())[: args.shrink]:
        print(campaign.shrink(outcome).read_text())
    return 0 if report.passed else 1


if __name__ == "__main__":
    sys.exit(main())
