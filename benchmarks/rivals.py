"""CPU time against the tools that people would otherwise use: `make bench-rivals`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

RENAME = "@@ @@\n- get_sub_group_local_id()\n+ lane_id()\n"
TENSORS, HELPERS = 205, 330


def cpu_seconds(command, folder, statuses=(0,)):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


def generated_program():
    """In the manner of a host that writes its kernels: thousands of macros, and helpers that few use."""
    lines = ["#define JOIN_(a, b) a##b", "#define JOIN(a, b) JOIN_(a, b)"]
    lines += ["#define INDEX(T, b, f, y, x) (JOIN(T, _OFFSET) + (b) * JOIN(T, _PITCH_0) \\"]
    lines += ["    + (f) * JOIN(T, _PITCH_1) + (y) * JOIN(T, _PITCH_2) + (x) * JOIN(T, _PITCH_3))"]
    for tensor in (f"TENSOR{index}" for index in range(TENSORS)):
        lines += [f"#define {tensor}_OFFSET 0", f"#define {tensor}_TYPE float"]
        for fact in ("SIZE", "PITCH", "PAD_BEFORE", "PAD_AFTER", "BLOCK", "BLOCK_PITCH", "ORDER", "EXTENT"):
            lines += [f"#define {tensor}_{fact}_{axis} ({axis + 1} * 16 + 0)" for axis in range(6)]
    for index in range(HELPERS):
        tensor = f"TENSOR{index % TENSORS}"
        lines += [
            f"static inline {tensor}_TYPE fetch{index}(const __global {tensor}_TYPE* data,",
            "    uint b, uint f, uint x) {",
            f"#if {tensor}_PAD_BEFORE_0 > 0",
            f"    if (x >= {tensor}_SIZE_3) return 0;",
            "#endif",
            f"    return data[INDEX({tensor}, b, f, x / {tensor}_BLOCK_0, x % {tensor}_BLOCK_0)];",
            "}",
        ]
    for index in range(8):
        lines += [
            "__attribute__((intel_reqd_sub_group_size(16)))",
            f"__kernel void kernel{index}(const __global float* data, __global float* out, uint n) {{",
            "    if (get_global_id(0) >= n) return;",
            "    float sum = 0;",
            *(
                f"    sum += intel_sub_group_shuffle(fetch{i}(data, 0, 1, get_global_id(0)), {i});"
                for i in range(16)
            ),
            f"    out[INDEX(TENSOR{index}, 0, 0, 0, get_global_id(0))] = sub_group_reduce_add(sum);",
            "}",
        ]
    return "\n".join(lines) + "\n"


def compare(title, ours, theirs, rounds):
    samples = [(ours(), theirs()) for _ in range(rounds)]
    first, second = (median(each) for each in zip(*samples, strict=True))
    print(f"{title:44}{first:10.2f}{second:10.2f}{median(a / b for a, b in samples):8.2f}")


def main():
    parser = argparse.ArgumentParser(prog="make bench-rivals", description=__doc__)
    parser.add_argument("tree", type=Path, help="a folder of kernels")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not shutil.which("spatch"):
        sys.exit("this needs Coccinelle's spatch")
    rewrite = [sys.executable, "-m", "clport", "rewrite"]
    print(f"{'CPU seconds (aim: a ratio under 1)':44}{'clport':>10}{'other':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(arguments.tree, Path(folder, "tree"))
        Path(folder, "c").mkdir()
        for path in arguments.tree.glob("*.cl"):
            shutil.copy(path, Path(folder, "c", f"{path.stem}.c"))  # Coccinelle looks only at C files
        Path(folder, "rename.cocci").write_text(RENAME)
        Path(folder, "program.cl").write_text(program := generated_program())
        compare(
            "The tree, against Coccinelle's rename",
            lambda: cpu_seconds([*rewrite, "tree", "--diff", "-j", "1"], folder, statuses=(1,)),
            lambda: cpu_seconds(["spatch", "--sp-file", "rename.cocci", "--dir", "c"], folder),
            arguments.rounds,
        )
        compare(
            f"A program of {len(program) // 1000} KB, against pcpp",
            lambda: cpu_seconds([*rewrite, "program.cl"], folder),
            lambda: cpu_seconds([sys.executable, "-m", "pcpp.pcmd", "program.cl"], folder),
            arguments.rounds,
        )


if __name__ == "__main__":
    main()
