"""CPU time of llama.cpp's tree, against the slowest real file and another checkout: `make bench-compile`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
TREES = ROOT / ".cache" / "trees"
SLOWEST = "gemm_image.cl"


def cpu_seconds(checkout, source, bytecode):
    """Ports a file or a tree with the clport of `checkout`, in one process."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(checkout.resolve() / "src"),
        "PYTHONDONTWRITEBYTECODE": "",  # an installed package has its bytecode
        "PYTHONPYCACHEPREFIX": bytecode,
    }
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, source.name)
        command = [sys.executable, "-m", "clport", "rewrite", source, "-o", output, "--target", "khr", "-j1"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            _, _, usage = os.wait4(process.pid, 0)
        if not output.exists():  # the exit status is no guide, since two of llama.cpp's files are refused
            sys.exit(f"the clport in {checkout} did not port {source}")
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(prog="make bench-compile", description=__doc__)
    parser.add_argument("--base", type=Path, help="another checkout of clport")
    parser.add_argument("--rounds", type=int, default=3, help="measurements behind each median (default: 3)")
    parser.add_argument("--tree-only", action="store_true", help=f"leave out {SLOWEST}")
    arguments = parser.parse_args()
    tree = TREES / "llama"
    runs = {"tree": (ROOT, tree)}
    if arguments.base:
        runs["base"] = arguments.base, tree
    if not arguments.tree_only:
        runs["slowest"] = ROOT, next((TREES / "opencv").rglob(SLOWEST))
    with tempfile.TemporaryDirectory() as bytecode:
        for checkout in {checkout for checkout, _ in runs.values()}:
            cpu_seconds(checkout, ROOT / "benchmarks" / "transformer.cl", bytecode)  # fills the caches
        samples = [
            {name: cpu_seconds(*run, bytecode) for name, run in runs.items()} for _ in range(arguments.rounds)
        ]
    print(f"{'CPU seconds':44}{'first':>8}{'second':>8}{'ratio':>8}{'aim':>6}")
    for title, first, second, aim in (
        ("llama.cpp's tree, against the base", "tree", "base", 1),
        (f"{SLOWEST}, against llama.cpp's tree", "slowest", "tree", 2),
    ):
        if first in runs and second in runs:
            times = "".join(f"{median(each[name] for each in samples):8.2f}" for name in (first, second))
            ratio = median(each[first] / each[second] for each in samples)
            print(f"{title:44}{times}{ratio:8.2f}{aim:6}")


if __name__ == "__main__":
    main()
