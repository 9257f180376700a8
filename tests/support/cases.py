"""The kernels of corpus/cases.

Each is a kernel `k(in, out, n)` whose header gives its launch and build options. `expected.json` beside it
holds a digest of what the original writes on Intel's CPU runtime.

A header `// flags:` gives clport's options.
`// reference:` names a portable twin, which gives the digest where Intel's runtime cannot run the original.
`// refusal: allowed` lets clport refuse the case, or its port stop its own build.
`// standard:` is the `-cl-std` that the original needs, or `none` if only lenient compilers accept it.
`// width:` is the size that Intel's compiler must pick, for a case that states none.
"""

import hashlib
import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clport.device import Launch
from support.environment import ROOT

FOLDER = ROOT / "corpus" / "cases"
WORDS = 1 << 16
UNWRITTEN = 0xDEADBEEF
INPUT = np.frombuffer(hashlib.shake_128(b"clport").digest(4 * WORDS), np.uint32)


@dataclass(frozen=True)
class Case:
    path: Path

    @property
    def name(self):
        return f"{self.path.parent.name}/{self.path.stem}"

    @property
    def source(self):
        return self.path.read_text(encoding="utf-8")

    @property
    def reference(self):
        """The source that gives the digest on Intel's runtime."""
        twin = _header(self.source, "reference")
        return self.path.with_name(twin).read_text(encoding="utf-8") if twin else self.source

    @property
    def expected(self):
        return json.loads(self.path.with_name("expected.json").read_text())[self.path.name]

    @property
    def may_be_refused(self):
        return _header(self.source, "refusal") == "allowed"

    @property
    def standard(self):
        return _header(self.source, "standard")

    @property
    def width(self):
        return int(_header(self.source, "width") or 0) or None

    @property
    def settings(self):
        """Its flags, as arguments of `clport.rewrite`."""
        words = shlex.split(_header(self.source, "flags"))
        return {
            flag[2:].replace("-", "_"): int(value)
            for flag, value in zip(words[::2], words[1::2], strict=True)
        }


def every_case():
    return [Case(path) for path in sorted(FOLDER.rglob("*.cl"))]


def all_cases():
    """Those that must be ported, with no flags, and that have no twin as their reference."""
    plain = (each for each in every_case() if not (each.may_be_refused or each.settings))
    return [each for each in plain if each.reference == each.source]


def case(name):
    """By folder and stem, such as `straight/gemm_tile`."""
    return Case(FOLDER / f"{name}.cl")


def options_of(source):
    return shlex.split(_header(source, "options"))


def defines_of(source):
    pairs = (option[2:].partition("=") for option in options_of(source) if option.startswith("-D"))
    return {name: value if equals else "1" for name, equals, value in pairs}


def launch_of(source):
    fields = dict(field.split("=") for field in _header(source, "launch").split())
    global_size, local_size = (tuple(map(int, fields[key].split(","))) for key in ("global", "local"))
    output = np.full(WORDS, UNWRITTEN, np.uint32)
    return Launch("k", global_size, local_size, [INPUT, output, np.int32(fields["n"])])


def run_case(worker, source, options=()):
    """What a case or its port writes to `out`. A finding of Oclgrind fails the test."""
    result = worker.run(source, [*options_of(source), *options], [launch_of(source)])
    assert not result.findings, result.findings[0]
    return result.buffers[0][1]


def digest(output):
    return hashlib.sha256(output.tobytes()).hexdigest()[:16]


def _header(source, key):
    found = re.search(rf"^// {key}: (.*)$", source, re.MULTILINE)
    return found[1] if found else ""
