"""Value numbers against NumPy's arithmetic, on expressions that wrap around."""

import operator
import random
from math import prod

import numpy as np
import pytest

from clport.compiler.analysis.numbering.values import values_of
from compiler.analysis.marked import Marked

TYPES = {
    "uchar": np.uint8,
    "short": np.int16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
}
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "/": operator.floordiv,
    "%": operator.mod,
    ">>": operator.rshift,
    "<": operator.lt,
    "==": operator.eq,
}
SYMBOLS = OPERATORS | {
    "floor/": operator.floordiv,
    "floor%": operator.mod,
    "unsigned<": lambda a, b: a % 2**64 < b % 2**64,
}
CONSTANTS = (1, 3, 8, 16, 257, 2**31, 2**32 - 1, 2**64 - 1, 6364136223846793005)
LANES = np.arange(16)


def expression(rng, depth):
    """Returns the text of an expression with no undefined behaviour, and its value in each lane."""
    if not depth:
        return "(get_sub_group_local_id() & 15)", LANES.astype(np.uint32)
    text, values = expression(rng, depth - 1)
    name, sign = rng.choice(("uint", "ulong")), rng.choice([*OPERATORS, "-", "-", "+"])
    constant = rng.choice((1, 4, 31) if sign == ">>" else CONSTANTS)
    right = np.array([constant], np.uint64).astype(TYPES[name])
    result = OPERATORS[sign](values.astype(TYPES[name]), right)
    cast = rng.choice(list(TYPES))
    return f"({cast})(({name}){text} {sign} ({name}){constant}UL)", result.astype(TYPES[cast])


def evaluate(value, lane):
    return sum(
        c * prod(evaluate_symbol(each, lane) for each in monomial) for monomial, c in value.terms.items()
    )


def evaluate_symbol(symbol, lane):
    operands = [evaluate(each, lane) for each in symbol.operands]
    if symbol.operator == "wrapped":
        half = 2 ** (symbol.subject - 1)
        return (operands[0] + half) % (2 * half) - half
    number = int(SYMBOLS[symbol.operator](*operands)) if operands else lane
    assert symbol.low <= number <= symbol.high
    return number


def value_of(code):
    kernel = Marked(code)
    return values_of(kernel.body).value(kernel["A"].arguments[0])


@pytest.mark.parametrize("seed", range(200))
def test_a_number_has_the_value_that_c_gives(seed):
    text, expected = expression(random.Random(seed), 4)
    value = value_of(f"A((long){text});")
    found = [evaluate(value, lane) % 2**64 for lane in range(16)]
    assert found == expected.astype(np.uint64).tolist(), text


@pytest.mark.parametrize("start", ["3", "n", "p[0] & 0xffff"])
@pytest.mark.parametrize(
    "step", ["h * h", "h * 1099511628211UL + p[1]", "(h ^ h >> 30) * 0xbf58476d1ce4e5b9UL"]
)
def test_a_hash_stays_small(start, step):
    value = value_of(f"ulong h = {start}; {f'h = {step};' * 30} A(h >> 60);")
    low, high = value.bounds
    assert 0 <= low <= high <= 15
