"""Generates small templates whose conditions depend on macros that they define conditionally."""

from itertools import count

HOST_MACROS = ("A", "B", "W")
_OWN_MACROS = ("X", "Y")
_TESTS = ("defined {}", "!defined {}", "{} == 2", "{} > 1", "{}", "!{}")


def conditional_template(chance, statement, macro_body):
    """Nested conditionals and conditional definitions. The two functions spell the nth piece of code."""
    numbers = count(1)

    def condition():
        tests = [chance.choice(_TESTS).format(chance.choice(HOST_MACROS + _OWN_MACROS)) for _ in range(2)]
        return chance.choice([tests[0], tests[0], " && ".join(tests), " || ".join(tests)])

    def directive():
        name = chance.choice((*_OWN_MACROS, "W"))
        value = chance.choice(["1", "2", "A", "X"])
        outer, inner = f"#undef outer\n#define outer {macro_body(next(numbers))}", macro_body(next(numbers))
        choices = [
            f"#undef {name}\n#define {name} {value}",
            f"#ifndef {name}\n#define {name} {value}\n#endif",
            f"#undef {name}",
            chance.choice([outer, f"{outer} inner"]),
            f"#undef inner\n#define inner {inner}",
        ]
        return chance.choice(choices)

    def block(depth):
        lines = [statement(next(numbers)) + chance.choice(["", " outer"])]
        for _ in range(chance.randint(1, 2) if depth < 2 else 4):
            lines.append(group(depth - 1) if depth and chance.random() < 0.6 else directive())
        return "\n".join(lines)

    def group(depth):
        heads = [f"#if {condition()}", *chance.choice([[], ["#else"], [f"#elif {condition()}"]])]
        return "".join(f"{head}\n{block(depth)}\n" for head in heads) + "#endif"

    return f"#define outer\n#define inner\n{block(2)}\nouter\n"
