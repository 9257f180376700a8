"""How time and memory grow when a tree has ten times the files: `make bench-trees`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

FACTOR = 10
_SAMPLING = 0.1
_REPEATS = 3


def proportional_memory(pid):
    """Megabytes of a process and its children, with the pages that they share counted once."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    return own + sum(map(proportional_memory, " ".join(children).split()))


def measure(source, copies):
    """Seconds on the clock and of CPU, and the peak megabytes of all processes together."""
    with tempfile.TemporaryDirectory() as folder:
        for index in range(copies):
            shutil.copytree(source, Path(folder, "tree", str(index)))
        flags = ["-o", "out", "--target", "khr", "--shim-header", "shims.h"]
        command = [sys.executable, "-m", "clport", "rewrite", "tree", *flags]
        start, peak = time.monotonic(), 0
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                peak = max(peak, proportional_memory(process.pid))
                time.sleep(_SAMPLING)
        if not Path(folder, "out", "shims.h").exists():
            sys.exit(f"nothing in {source} was ported")
        usage = ended[2]
        return (
            time.monotonic() - start,
            usage.ru_utime + usage.ru_stime,
            max(peak, usage.ru_maxrss * 1024 / 1e6),
        )


def main():
    parser = argparse.ArgumentParser(prog="make bench-trees", description=__doc__)
    parser.add_argument("tree", type=Path, help="a folder of kernels")
    source = parser.parse_args().tree
    print(f"{FACTOR} times the tree (aim: up to 11 times the time, under 500 MB)")
    print(f"{'copies':8}{'clock s':>10}{'CPU s':>10}{'peak MB':>10}")
    # A shared machine's speed drifts, so the short run is repeated on both sides of the long one.
    before = [measure(source, 1) for _ in range(_REPEATS)]
    many = measure(source, FACTOR)
    after = [measure(source, 1) for _ in range(_REPEATS)]
    once = [mean(each) for each in zip(*before, *after, strict=True)]
    for name, row in ((1, once), (FACTOR, many), ("ratio", [b / a for a, b in zip(once, many, strict=True)])):
        print(f"{name:<8}" + "".join(f"{each:10.1f}" for each in row))


if __name__ == "__main__":
    main()
