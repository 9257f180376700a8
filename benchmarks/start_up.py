"""One run of the command on a 300-line kernel, against importing the two libraries that it needs."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

KERNEL = Path(__file__).with_name("transformer.cl")
BASELINE = "import lark, jinja2"
_REWRITE = ["-m", "clport", "rewrite", str(KERNEL)]
COMMANDS = {
    BASELINE: ["-c", BASELINE],
    "rewrite, as a template": _REWRITE,
    "rewrite, with -D": [*_REWRITE, "-DHEAD_SIZE=64", "-DCAUSAL"],
}


def measure(arguments):
    """CPU seconds, and peak memory in megabytes."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], env=environment, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def report(rounds):
    # The first round fills the caches of the grammar and the shims.
    _, *samples = ({name: measure(each) for name, each in COMMANDS.items()} for _ in range(rounds + 1))
    print(f"Porting {len(KERNEL.read_text().splitlines())} lines (aim: a ratio up to 3, under 150 MB)")
    print(f"{'':26}{'CPU ms':>8}{'ratio':>8}{'peak MB':>9}")
    for name in COMMANDS:
        seconds = median(each[name][0] for each in samples)
        ratio = median(each[name][0] / each[BASELINE][0] for each in samples)
        print(f"{name:26}{seconds * 1000:8.0f}{ratio:8.2f}{max(each[name][1] for each in samples):9.0f}")
