"""Each expression has the type and the address space that clang gives it."""

from itertools import product
from pathlib import Path

import pytest

from clport.base import encoding
from clport.catalog.extensions import SUPPLIED_MACROS
from clport.compiler.sema.unit import Unit
from clport.syntax.preprocessor import Program
from fuzz.generate import generate
from fuzz.render import render
from syntax import reference

from .clang_types import Clang


def missing_declarations():
    """Clang's header lacks Intel's extensions for `char`, for `long` and for local memory."""
    yield "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
    for suffix, element in (
        ("", "uint"),
        ("_ui", "uint"),
        ("_us", "ushort"),
        ("_uc", "uchar"),
        ("_ul", "ulong"),
    ):
        for width, space in product(("", 2, 4, 8, 16), ("global", "local")):
            head, data = "__attribute__((overloadable))", f"{element}{width}"
            yield f"{head} {data} intel_sub_group_block_read{suffix}{width}(const {space} {element} *);"
            yield f"{head} void intel_sub_group_block_write{suffix}{width}({space} {element} *, {data});"
    for data in ("".join(each) for each in product(("char", "uchar"), ("", "2", "3", "4", "8", "16"))):
        head = f"__attribute__((overloadable)) {data} intel_sub_group_"
        yield from (f"{head}{name}({data}, uint);" for name in ("shuffle", "shuffle_xor", "broadcast"))
        yield from (f"{head}{name}({data}, {data}, uint);" for name in ("shuffle_up", "shuffle_down"))
        for fold, operator in product(("reduce", "scan_inclusive", "scan_exclusive"), ("add", "min", "max")):
            yield f"{head}{fold}_{operator}({data});"


@pytest.fixture
def oracle(clang, tmp_path):
    return Clang(clang, tmp_path, "\n".join(missing_declarations()))


def unit_of(clang, name, text, defines=None):
    macros = {**reference.predefined(clang, "2.0"), **dict.fromkeys(SUPPLIED_MACROS, "1"), **(defines or {})}
    return Unit(Program(str(name), text, macros), {})


def check(oracle, capsys, name):
    with capsys.disabled():
        print(f"\n{name}: {dict(oracle.counts)}, {len(oracle.differences)} differences")
    assert not oracle.differences, "\n".join(list(dict.fromkeys(oracle.differences))[:40])
    assert oracle.counts["expressions"]
    assert not oracle.counts["unknown"]


def test_corners_of_the_language(oracle, clang, capsys):
    path = Path(__file__).with_name("corners.cl.txt")
    assert oracle.compare(unit_of(clang, path, path.read_text())), oracle.errors
    check(oracle, capsys, "corners")


@pytest.mark.parametrize("seeds", [5, pytest.param(500, marks=pytest.mark.slow)])
def test_generated_kernels(seeds, oracle, clang, capsys):
    for seed in range(seeds):
        case = render(generate(seed))
        assert oracle.compare(unit_of(clang, "k.cl", case.text, case.defines)), (seed, oracle.errors)
    check(oracle, capsys, "generated")


@pytest.mark.slow
def test_llama(tree, oracle, clang, capsys):
    for path in sorted(tree("llama").rglob("*.cl")):
        text, _ = encoding.read(path)
        if oracle.accepts(text):
            assert oracle.compare(unit_of(clang, path, text)), oracle.errors
    check(oracle, capsys, "llama")
    assert oracle.counts["accepted"] >= 130
