"""Compares our table driver with Lark's own parser: `make bench-parsers`."""

import gc
import subprocess
import sys
import tempfile
import time

from clport.base import encoding, resources
from clport.base.source import SourceError
from clport.syntax.parser import run
from clport.syntax.preprocessor import Program
from clport.syntax.terminals import Terminals
from support import trees
from syntax.lark_driver import LarkDriver


def fastest(work, inputs):
    """The least CPU time of three rounds. The collector's share would depend on the heap, so it is off."""
    rounds = []
    for _ in range(3):
        gc.collect()
        gc.disable()
        start = time.process_time()
        for each in inputs:
            work(each)
        rounds.append(time.process_time() - start)
        gc.enable()
    return min(rounds)


def start_up(code):
    timed = f"import time; start = time.process_time(); {code}; print(time.process_time() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(4))


def preprocess(path):
    return Program(str(path), encoding.read(path)[0], {"cl_intel_subgroups": "1"}).preprocess({}).tokens


def main():
    paths, streams = [], []
    for path in sorted(trees.fetch(trees.pins()["llama"]).glob("*.cl"))[::4]:
        try:
            tokens = preprocess(path)
            run(Terminals(tokens, set()))
        except SourceError:
            continue
        paths.append(path)
        streams.append(tokens)
    count = sum(map(len, streams))
    classified = [Terminals(tokens, set()) for tokens in streams]
    print(f"{len(paths)} files of llama.cpp, {count} tokens")
    for name, work, inputs in [
        ("tokenize and preprocess", preprocess, paths),
        ("classify names", lambda tokens: Terminals(tokens, set()), streams),
        ("our driver", run, classified),
        ("Lark's parser", LarkDriver().accepts, classified),
    ]:
        print(f"{name:26}{count / fastest(work, inputs):10,.0f} tokens/s")
    grammar = str(resources.data_folder("grammars") / "opencl.lark")
    with tempfile.TemporaryDirectory() as folder:
        options = f"parser='lalr', lexer='basic', keep_all_tokens=True, cache={folder + '/cache'!r}"
        theirs = start_up(f"import lark; lark.Lark.open({grammar!r}, {options})")
    ours = start_up(
        "import clport.syntax.parser as p; start = time.process_time(); p.parse([], set())",
    )
    print(f"start-up, grammar cached: ours {ours * 1000:.0f} ms, Lark's {theirs * 1000:.0f} ms")


if __name__ == "__main__":
    main()
