"""OpenVINO on a GPU, with and without `clport run`, against PyTorch.

It needs torchvision, transformers and onnx too. All programs compile at once, and are then timed in turn.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
BATCHES = {
    "resnet50": 32,
    "resnet18": 8,
    "vgg16": 8,
    "mobilenet_v2": 8,
    "efficientnet_b0": 8,
    "convnext_tiny": 8,
    "vit_b_16": 8,
    "bert": 8,
}
CLPORT = [sys.executable, "-m", "clport", "run", "--quiet", "--as", "intel"]
RUNS = {
    "shipped": ([], "default"),
    "f32": ([*CLPORT, "--"], "f32"),
    "default": ([*CLPORT, "--"], "default"),
    "f16": ([*CLPORT, "--half", "--"], "f16"),
}
"""The command that goes before OpenVINO's, and the precision that it asks for."""


def start(prefix, script, *arguments):
    command = [*prefix, sys.executable, HERE / script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def wait_until_ready(process):
    while process.stdout.readline() not in ("ready\n", ""):
        continue


def result_of(process):
    lines = process.communicate("go\n")[0].splitlines()
    return json.loads(lines[-1]) if lines and not process.returncode else {"failed": process.returncode}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=BATCHES, metavar="NAME", help=", ".join(BATCHES))
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--profile", action="store_true", help="give the time of each kind of kernel")
    parser.add_argument("--folder", type=Path, help="keep the networks here")
    arguments = parser.parse_args()
    mode = "profile" if arguments.profile else "time"
    with tempfile.TemporaryDirectory() as temporary:
        paths = {name: Path(arguments.folder or temporary, name) for name in arguments.names}
        processes = {(n, "PyTorch"): start([], "models.py", path, n, BATCHES[n]) for n, path in paths.items()}
        for name, path in paths.items():
            wait_until_ready(processes[name, "PyTorch"])
            for run in arguments.runs:
                prefix, precision = RUNS[run]
                processes[name, run] = start(prefix, "infer.py", path, precision, mode)
        for name in paths:
            for run in arguments.runs:
                wait_until_ready(processes[name, run])
        for name, run in sorted(processes):
            print(f"{name}, batch {BATCHES[name]}, {run}:", result_of(processes[name, run]), flush=True)


if __name__ == "__main__":
    main()
