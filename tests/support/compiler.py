"""Clang, standing in for a device's compiler."""

import re
import subprocess

from clport.catalog.extensions import SUPPLIED_MACROS

INTEL_MACROS = [f"-D{name}=1" for name in SUPPLIED_MACROS]
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[\w.]+|<<=?|>>=?|->|&&|\|\||\+\+|--|[-+*/%&|^<>=!]=|\S')


def preprocessed(clang, source, options=()):
    """The tokens that a compiler parses if it defines no macros but those of `options`."""
    done = _run([clang, "-x", "c", "-E", "-P", "-undef", *options], source)
    assert done.returncode == 0, done.stderr
    return _TOKEN.findall(done.stdout)


def complaints(clang, source, options=(), triple="spir64"):
    """Every error and warning, or the empty string."""
    return _run([clang, "-x", "cl", "-target", triple, "-fsyntax-only", "-Wall", *options], source).stderr


def _run(command, source):
    return subprocess.run(
        [*command, "-"],
        input=source,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
    )
