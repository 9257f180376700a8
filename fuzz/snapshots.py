"""Records the ports of the outside trees and of generated kernels, and shows what a change does to them.

The record is kept outside git, since it holds other projects' code.
"""

import argparse
import difflib
import functools
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from clport import Port
from clport.api import port_source
from clport.options import Options
from clport.portfile import stamp
from clport.project.settings import Finder, Layer

from . import packs
from .features import EVERY, PLAIN
from .generate import generate
from .render import render

ROOT = Path(__file__).parents[1]
TREES = ROOT / ".cache" / "trees"
TARGETS = ("auto", "local", "khr", "nvidia")
PLAIN_SEEDS = 500
SEEDS = 800


class Subject(NamedTuple):
    """A file or a generated kernel, and the way in which it is ported."""

    name: str
    source: Path | int
    way: str


def subjects() -> Iterator[Subject]:
    for folder in (ROOT / "corpus" / "cases", ROOT / "tests", TREES):
        for path in sorted(folder.rglob("*.cl")):
            name = (
                path.relative_to(TREES).as_posix()
                if folder is TREES
                else f"own/{path.parent.name}/{path.name}"
            )
            yield from (Subject(f"{name}.{target}", path, target) for target in TARGETS)
    for seed in range(SEEDS):
        yield from (Subject(f"generated/{seed}.{way}", seed, way) for way in (*TARGETS, "template", "packed"))


def ported(subject: Subject) -> str:
    """The port's diagnostics and its text."""
    if isinstance(subject.source, int):
        port = _generated(subject.source, subject.way)
    else:
        path, text = subject.source, subject.source.read_bytes().decode(errors="surrogateescape")
        options = Finder(Layer(subject.way, include_dirs=(path.parent,))).options_for(path, text)
        port = port_source(text, str(path), options)
    found = sorted(f"{each.line}:{each.column} {each.severity} {each.code}\n" for each in port.diagnostics)
    return "".join(found) + (port.text or "")


@functools.lru_cache(maxsize=1)
def _kernel(seed: int):
    """The first seeds give plain kernels, whose ports show what the optimisations do."""
    return generate(seed, PLAIN if seed < PLAIN_SEEDS else EVERY)


def _generated(seed: int, way: str) -> Port:
    case, launch = render(_kernel(seed)), _kernel(seed).launch
    options = Options(
        {"template": "local", "packed": "nvidia"}.get(way, way),
        None if way == "template" else case.defines,
        local_size=launch.local_size if launch.size_known_from == "argument" else None,
    )
    return port_source(case.text, "k.cl", replace(options, pack=packs.MOST_ITEMS * (way == "packed")))


def _body(port: str) -> list[str]:
    """Its lines but for the stamp, whose digests change with any other."""
    found = stamp.find(port)
    return (port[: found.offset] + port[found.end :] if found else port).splitlines(keepends=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz.snapshots", description=__doc__)
    add = parser.add_argument
    add("action", choices=("record", "compare"))
    add("--only", action="append", metavar="TEXT", help="take the ports whose names hold this")
    add("--skip", action="append", default=[], metavar="TEXT", help="leave those whose names hold this")
    add("--every", type=int, default=1, metavar="N", help="take one port in N")
    add("--jobs", type=int, default=1)
    add("--folder", type=Path, default=ROOT / ".cache" / "snapshots")
    args = parser.parse_args()
    chosen = [
        each
        for each in subjects()
        if any(text in each.name for text in args.only or [""]) and not any(t in each.name for t in args.skip)
    ][:: args.every]
    changed = 0
    with ProcessPoolExecutor(args.jobs) as pool:
        for subject, new in zip(chosen, pool.map(ported, chosen, chunksize=6), strict=True):
            path = args.folder / subject.name
            if args.action == "record":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(new.encode(errors="surrogateescape"))
            elif path.exists():
                old = path.read_bytes().decode(errors="surrogateescape")
                patch = "".join(difflib.unified_diff(_body(old), _body(new), subject.name, "now", n=1))
                sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
                changed += bool(patch)
    print(f"{len(chosen)} ports" + f", {changed} changed" * (args.action == "compare"), file=sys.stderr)
    return int(changed > 0)


if __name__ == "__main__":
    sys.exit(main())
