"""The effects of expressions, statements and helpers."""

import pytest

from clport.compiler.sema.effects import Effect
from clport.compiler.sema.types import Space

from .probes import body_of, probed

HELPERS = """
constant int table[4] = {0};
int square(int x) { int y = x * x; return y; }
void put(int *p) { *p = 1; }
int total(int x) { return sub_group_reduce_add(square(x)); }
int scaled(int x) { return x * SCALE; }
int endless(int x) { return endless(x); }
int unseen(int x);
"""


def flags(names):
    return sum((Effect[name] for name in names.split()), Effect.NONE)


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("sqrt(2.0f) + get_sub_group_id() + sizeof(g[n]++) + amd_bfm(1u, 2u)", ""),
        ("&g[n] - g", "READ_VARIABLE"),
        ("a", ""),
        ("a[3] / 2 + f / n", "READ_VARIABLE"),
        ("a[4]", "READ_VARIABLE TRAP"),
        ("1 % n", "READ_VARIABLE TRAP"),
        ("a[0] = 1", "WRITE_VARIABLE"),
        ("n++", "READ_VARIABLE WRITE_VARIABLE"),
        ("*g = *l + *c", "READ_VARIABLE WRITE_GLOBAL READ_LOCAL READ_CONSTANT TRAP"),
        ("table[1] + tile[1]", "READ_CONSTANT READ_LOCAL"),
        ("((char *)a)[1] = 0", "WRITE_PRIVATE TRAP"),
        ("*(volatile global int *)0", "READ_GLOBAL VOLATILE TRAP"),
        ("vstore2(vload2(0, tile), 0, a)", "READ_LOCAL WRITE_PRIVATE TRAP"),
        ("frexp(1.0f, a)", "WRITE_PRIVATE TRAP"),
        ("atomic_inc(tile)", "READ_LOCAL WRITE_LOCAL ATOMIC TRAP"),
        ("barrier(0)", "BARRIER FENCE"),
        ("sub_group_barrier(0)", "EXCHANGE FENCE"),
        ("intel_sub_group_block_write(g, 0)", "READ_VARIABLE WRITE_GLOBAL TRAP"),
        ("intel_sub_group_block_read(image, 0)", "READ_VARIABLE READ_IMAGE TRAP"),
        ("({ while (1) break; })", "LOOP JUMP"),
        ("square(2)", ""),
        ("total(2)", "EXCHANGE"),
        ("put(a)", "WRITE_PRIVATE WRITE_LOCAL WRITE_GLOBAL TRAP"),
        *(
            (each, "EVERYTHING")
            for each in ("N", "F(1)", "scaled(1)", "endless(1)", "unseen(1)", "__builtin_trap()")
        ),
    ],
)
def test_expressions(expression, wanted):
    body, node = probed(f"int a[4]; local int tile[4]; probe({expression});", HELPERS)
    assert body.effects.of(node) == flags(wanted)


@pytest.mark.parametrize(
    ("statement", "wanted"),
    [
        ("N + scaled(1);", ""),
        ("(void)TABLE[0];", "READ_PRIVATE READ_LOCAL READ_GLOBAL READ_CONSTANT TRAP"),
        ("N = 1;", "WRITE_PRIVATE WRITE_LOCAL WRITE_GLOBAL"),
        ("FINISH;", "EVERYTHING"),
        ("F(1) + 1;", "EVERYTHING"),
    ],
)
def test_with_constant_macros(statement, wanted):
    body = body_of(statement, HELPERS)
    assert body.effects.of(body.definition.body, constant_macros=True) == flags(wanted)


def test_a_store_belongs_to_its_operator():
    body, node = probed("probe(g[n] += f);")
    assert body.effects.own(node) == flags("READ_GLOBAL WRITE_GLOBAL TRAP")
    assert body.effects.own(node.target) == Effect.NONE


def test_variables_by_name():
    body, node = probed("int2 v; probe(v.x = g[n++]);")
    read, written = ({each.name for each in found} for found in body.effects.variables(node))
    assert (read, written) == ({"g", "n"}, {"v", "n"})


def test_a_built_ins_access_has_its_extent():
    body, call = probed("probe(vloada_half3(n, (global half *)g));")
    [access] = body.effects.accesses(call)
    assert (access.offset, access.operand) == tuple(call.arguments)
    assert (access.space, access.reads, access.writes) == (Space.GLOBAL, True, False)
    assert (access.elements, access.stride) == (3, 4)
