"""The wall time of verifying the corpus, against what the drivers spend building and running it."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[1] / "corpus" / "cases"
FOLDERS = sorted(each for each in CORPUS.iterdir() if each.name != "language")
"""The reference cannot build most originals of the language's cases with the options that they state."""
AIM = 1.5


def measure(target):
    """The first call also pays for importing clport, as the command does."""
    start = time.perf_counter()
    from clport.project.settings import Finder, Layer
    from clport.verify import verify

    with tempfile.TemporaryDirectory() as cache:
        os.environ["POCL_CACHE_DIR"] = cache  # PoCL would otherwise not compile what it has seen
        report = verify(FOLDERS, Finder(Layer(target), isolated=True), level=3)
        seconds = time.perf_counter() - start
    if report.status != "passed":
        sys.exit(f"the corpus does not verify for {target}")
    return seconds, report.driver_seconds


def main():
    parser = argparse.ArgumentParser(prog="make bench-verify", description=__doc__)
    parser.add_argument("targets", nargs="*", default=["auto", "mali-g52"])
    targets = parser.parse_args().targets
    count = sum(len(list(each.glob("*.cl"))) for each in FOLDERS)
    print(f"Verifying {count} cases at level 3 (aim: a ratio up to {AIM})")
    print(f"{'':16}{'all s':>8}{'drivers s':>11}{'ratio':>8}")
    for target in targets:
        seconds, drivers = measure(target)
        print(f"{target:16}{seconds:8.1f}{drivers:11.1f}{seconds / drivers:8.2f}", flush=True)


if __name__ == "__main__":
    main()
