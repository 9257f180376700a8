"""What `clport run` adds to an OpenVINO program's builds, cold and warm, and to a launch.

    python -m benchmarks.layer [-- COMMAND...]

COMMAND compiles models, and prints `compile_seconds` for each in a last line of JSON. OpenVINO builds other
kernels without clport, or none. So its programs are captured, and then given to a new compile server as the
layer gives them. A warm run's figure is the time that takes, with start-up, over the models' compile time.
"""

import argparse
import json
import os
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clport.layer import wire

HERE = Path(__file__).parent
NETWORKS = [sys.executable, str(HERE.parent / "layer" / "apps" / "networks.py"), "--compile-only"]
HEAD = "__attribute__((reqd_work_group_size(16, 1, 1))) kernel void k(global int* a, global int* b, int n)"
PLAIN = HEAD + " { a[get_global_id(0)] = n + get_local_id(0); }"
PORTED = "__attribute__((intel_reqd_sub_group_size(16))) " + PLAIN.replace(
    "get_local_id(0)", "get_sub_group_local_id()"
)


def output_of(command, environment):
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def environment_under(flags, outside):
    listed = output_of([sys.executable, "-m", "clport", "run", "-q", *flags, "--", "env", "-0"], outside)
    return dict(each.split("=", 1) for each in listed.split("\0") if each)


def replay(environment, programs):
    """The compile server's CPU time, and the time until it had answered for each program."""
    ours, theirs = socket.socketpair()
    words = shlex.split(environment["CLPORT_LAYER_SERVER"])
    start, ends = time.perf_counter(), []
    server = subprocess.Popen(
        ["sh", "-c", 'exec "$@" 3<&0', "sh", "env", *words[: words.index("</dev/null")]], stdin=theirs
    )
    theirs.close()
    with ours, ours.makefile("rwb") as stream:
        for each in programs:
            wire.send(stream, [b"build", b"/", each.with_suffix(".options").read_bytes(), each.read_bytes()])
            if wire.receive(stream)[0] == b"refused":
                raise SystemExit(f"{each.name} was refused")
            ends.append(time.perf_counter() - start)
    _, server.returncode, usage = os.wait4(server.pid, 0)
    return usage.ru_utime + usage.ru_stime, ends


def builds(flags, command, outside, folder):
    output_of(command, environment_under([*flags, "--capture", str(folder / "saved")], outside))
    programs = sorted((folder / "saved").glob("*.cl"))
    inside = environment_under(flags, outside)
    runs = (json.loads(output_of(command, inside).splitlines()[-1]) for _ in range(3))
    compiling = statistics.median(sum(each["compile_seconds"] for each in run.values()) for run in runs)
    warm = statistics.median(replay(inside, programs)[1][-1] for _ in range(5))
    for each in (folder / "cache" / "ports").iterdir():
        each.unlink()
    cold, ends = replay(inside, programs)
    sizes = [each.stat().st_size >> 10 for each in programs]
    longest = max(later - earlier for earlier, later in zip([0, *ends], ends, strict=False))
    print(f"{len(programs)} programs of {min(sizes)} to {max(sizes)} KB")
    print(f"cold: {cold / len(programs):.2f} s of CPU for each; the longest took {longest:.2f} s")
    print(
        f"warm: {warm:.3f} s of a compile time of {compiling:.2f} s, or {warm / (compiling - warm):.1%} more"
    )


def launches(flags, outside, folder):
    """Of several pairs of processes, since where one runs moves its time by more than the layer does."""
    host, compiler = folder / "launches", os.environ.get("CC", "cc")
    subprocess.run([compiler, "-O2", HERE / "launches.c", "-o", host, "-lOpenCL"], check=True)
    inside = environment_under(flags, outside)
    bare = {name: value for name, value in inside.items() if name != "OPENCL_LAYERS"}
    pairs = [interleaved([host, PLAIN], bare, [host, PORTED], inside) for _ in range(7)]
    without, under = map(statistics.median, zip(*pairs, strict=True))
    print(f"launch: {under:.2f} us against {without:.2f} us, or {under / without - 1:+.1%}")


def interleaved(first, first_environment, second, second_environment, rounds=21):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    hosts = (
        subprocess.Popen(first, env=first_environment, **pipes),
        subprocess.Popen(second, env=second_environment, **pipes),
    )

    def measure(process):
        process.stdin.write("\n")
        return float(process.stdout.readline())

    times = [[measure(each) for each in hosts] for _ in range(rounds)]
    for each in hosts:
        each.communicate()
    return [statistics.median(each) for each in zip(*times, strict=True)]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", nargs="*", default=NETWORKS)
    command, flags = parser.parse_args().command, ["--as", "intel", "--as-gpu"]
    with tempfile.TemporaryDirectory() as name:
        outside = {**os.environ, "CLPORT_CACHE_DIR": str(Path(name, "cache")), "CI": "true"}
        launches(flags, outside, Path(name))
        builds(flags, command, outside, Path(name))


if __name__ == "__main__":
    main()
