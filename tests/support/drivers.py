"""Compiles small stand-ins for OpenCL libraries."""

import shutil
import subprocess
from pathlib import Path

from support.environment import unavailable


def compile_c(source, output, *flags):
    compiler = shutil.which("cc") or shutil.which("clang") or unavailable("there is no C compiler")
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        [compiler, "-x", "c", "-", "-x", "none", "-o", output, *flags], input=source, text=True, check=True
    )
    return output


def fake_driver(output, *flags):
    source = Path(__file__).with_name("fake_driver.c").read_text()
    return compile_c(source, output, "-shared", "-fPIC", *flags)
