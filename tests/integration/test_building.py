"""`clport.build`, and a `pyopencl.Device` as a target. The checks run in one process that holds PoCL."""

import subprocess
import sys
from pathlib import Path

from clport.device.process import child_environment


def test_with_pyopencl(pocl):
    environment = {**child_environment(pocl.runtime), "POCL_DEVICES": "pthread basic"}
    checks = Path(__file__).with_name("with_pyopencl.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_wrong_context_loads_no_driver():
    script = """
import sys, clport
try:
    clport.build(None, "")
except ValueError as error:
    print(error, {"pyopencl", "numpy"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "`context` must be a pyopencl.Context, not None set()\n"
