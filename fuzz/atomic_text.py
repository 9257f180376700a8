"""Writes an atomic update, in OpenCL C 1.2's form or in C11's."""

from . import tree as t

_RESULTS = {"add": "seen + operand", "xor": "seen ^ operand", "min": "min(seen, operand)"}


def update(op: str, space: str, address: str, operand: str, form: t.C11Form | None) -> str:
    """A statement, less its semicolon. Unless it retries, it is also an expression for the old value."""
    if form is None:
        return f"atomic_{op}({address}, {operand})"
    atomic, suffix = f"(volatile __{space} atomic_uint*)({address})", "_explicit" * bool(form.explicit)
    if not form.retries:
        name = "exchange" if op == "xchg" else f"fetch_{op}"
        return f"atomic_{name}{suffix}({', '.join((atomic, operand, *form.explicit))})"
    orders = (*form.explicit[:1], *["memory_order_relaxed"] * bool(form.explicit), *form.explicit[1:])
    swap = f"atomic_compare_exchange_weak{suffix}({', '.join((atomic, '&seen', _RESULTS[op], *orders))})"
    start = f"const uint operand = {operand}; uint seen = atomic_load({atomic});"
    return f"do {{ {start} while (!{swap}) {{}} }} while (0)"
