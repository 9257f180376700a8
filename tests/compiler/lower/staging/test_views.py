"""A variable that is read through a pointer cast is staged, if no pointer to it goes out of sight."""

import pytest

from clport.portfile.unport import unport
from compiler.lower.programs import Piece, launch, outputs
from support.porting import must_port

PAIRS = "uint2 t[2] = {(uint2)(x, g), (uint2)(x + g, x * g)};"
READ = "for (int i = 0; i < 8; ++i) v = v * 3 + SH(((uint*)(&t[i % 2]))[i / 4], i);"
STAGED = {
    "element": f"{PAIRS} {READ}",
    "whole": "uint4 t = (uint4)(x, g, 1, 2); for (int i = 0; i < 8; ++i) v += SH(((const ushort*)&t)[i], i);",
    "array": PAIRS + READ.replace("(&t[i % 2])", "t"),
    "address_of_array": PAIRS + READ.replace("(&t[i % 2])", "&t"),
    "address_of_matrix": "uint t[2][2] = {{x, g}, {x + g, x * g}};" + READ.replace("(&t[i % 2])", "&t"),
    "written": f"{PAIRS} {READ} ((uint*)t)[lane % 4] += 5; {READ} (((uchar*)&t[1])[2])++; {READ}",
    "in_branch": f"{PAIRS} if (sg) {{ {READ} }}",
    "kept": f"{PAIRS} uint* p = (uint*)t; {READ} *p = 3; {READ}",
    "part_kept": f"{PAIRS} uint* p = &((uint*)t)[1]; {READ} *p = 3; {READ}",
    "stored": f"{PAIRS} {READ} *(uint*)t = 3; {READ}",
}
LEFT_ALONE = {
    "in_memory": f"{PAIRS} uint* p[1] = {{(uint*)t}}; {READ} *p[0] = 3; {READ}",
    "chosen": f"{PAIRS} {READ} _Generic(1, int: ((uint*)t)[1]) = 3; {READ}",
    "own_part": PAIRS + READ.replace("[i / 4]", "[lane % 2]"),
}
PIECES = {name: Piece(body) for name, body in (STAGED | LEFT_ALONE).items()}


def port(name, **settings):
    return must_port(PIECES[name].source(f"k_{name}"), **{"target": "local", "defines": {}, **settings}).text


def results(worker, options=(), **settings):
    launches = [launch(f"k_{name}", (32, 1, 1), (16, 1, 1)) for name in PIECES]
    return outputs(worker, "".join(port(name, **settings) for name in PIECES), launches, options)


@pytest.mark.parametrize("target", ["local", "auto"])
def test_numbers_are_those_of_plain_shuffles(oclgrind, target):
    expected = results(oclgrind, ["-cl-opt-disable"], optimize=False)
    assert results(oclgrind, ["-cl-opt-disable"], target=target) == expected


@pytest.mark.parametrize("name", PIECES)
def test_only_variables_in_plain_sight_are_staged(name):
    assert ("CLPORT_ON_BOARD" in port(name).rpartition("__kernel")[2]) == (name in STAGED)


def test_the_original_comes_back():
    assert unport(port("element")) == PIECES["element"].source("k_element")
