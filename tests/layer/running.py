"""Commands under `clport run`, on the embedded PoCL."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep

TIMEOUT_S = 300
CLPORT_RUN = (sys.executable, "-m", "clport", "run")
EIGHT = "__attribute__((intel_reqd_sub_group_size(8)))"


def kernel(value, head=""):
    """Returns a kernel that the host's `build` and `link` scenarios can run."""
    return f"{head}\n{EIGHT} kernel void k(global uint* out) {{ out[get_global_id(0)] = {value}; }}\n"


def call(command, environment, **settings):
    settings = {"stdin": subprocess.DEVNULL, **settings} if "input" not in settings else settings
    return subprocess.run(
        list(map(str, command)),
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=TIMEOUT_S,
        **settings,
    )


def succeed(command, environment, **settings):
    done = call(command, environment, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def environment_under(flags, outside):
    """Returns the environment that `clport run` gives its command.

    Tests share it, since it takes a second.
    """
    listed = succeed([*CLPORT_RUN, *flags, "--", "env", "-0"], outside).stdout
    return dict(each.split("=", 1) for each in listed.split("\0") if each)


def without_layer(environment):
    """Returns an environment with the same loader and driver, and no layer."""
    return {
        name: value
        for name, value in environment.items()
        if name not in ("OPENCL_LAYERS", "CLPORT_LAYER_SERVER")
    }


def numbers(done, name):
    """Returns the numbers on each line of the host's output that starts with `name`."""
    lines = (line.split() for line in done.stdout.splitlines())
    return [list(map(int, words[1:])) for words in lines if words[:1] == [name]]


def compile_servers(environment):
    """Returns the process ids of the compile servers that use this environment's cache."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_bytes()
            if (
                b"clport.layer.compile_server" in words
                and os.fsencode(environment["CLPORT_CACHE_DIR"]) in words
            ):
                found.append(int(process.name))
    return found


def wait_until(condition):
    deadline = monotonic() + TIMEOUT_S
    while not condition():
        assert monotonic() < deadline
        sleep(0.02)
