"""How time, memory and output grow when a kernel has ten times as much of one thing."""

import gc
import time
import tracemalloc
from fnmatch import fnmatch
from statistics import median

FACTOR = 10
AIM = 12
_HEAD = """\
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global int *p) {
    const uint g = get_global_id(0), row = get_sub_group_id();
    int x = p[g];
"""
_TAIL = "    p[g] = x;\n}\n"


def straight(count):
    return "".join(f"    x += intel_sub_group_shuffle(x, {n % 16}) ^ p[g + {n}];\n" for n in range(count))


def branches(count):
    return "".join(f"    if (p[row + {n}] > 0) x += sub_group_reduce_add(x);\n" for n in range(count))


def returns(count):
    return "".join(
        f"    if (p[row + {n}] < 0) return;\n    x += sub_group_reduce_add(x);\n" for n in range(count)
    )


def nested(depth):
    """Not indented, so that the input itself grows linearly."""
    heads = ["if (p[row + {n}] > 0) {{", "for (int i{n} = 0; i{n} < p[row]; ++i{n}) {{"]
    opening = "".join(heads[n % 2].format(n=n) + "\nx += sub_group_reduce_add(x);\n" for n in range(depth))
    return opening + "x ^= 1;\n}\n" * depth


def global_updates(count):
    updates = "".join(f"    p[g + {n}] += x;\n" for n in range(count))
    return "    x += intel_sub_group_shuffle(x, 1);\n" + updates


def local_stores(count):
    head = f"    __local int slots[{count + 16}];\n    const uint lane = get_sub_group_local_id();\n"
    stores = "".join(f"    slots[lane + {n}] = x + {n};\n" for n in range(count))
    return head + stores + "    x += intel_sub_group_shuffle(slots[lane], 1);\n"


def else_if_chain(count):
    arms = (f"if (p[row] == {n}) x += intel_sub_group_shuffle(x, {n % 16});\n" for n in range(count))
    return "    " + "    else ".join(arms)


def _elif_chain(count, condition, arm):
    arms = (f"{condition.format(n=n)}\n{arm.format(n=n)}\n" for n in range(count))
    return "#if " + "#elif ".join(arms) + "#endif\n"


def elif_code(condition):
    return lambda count: _elif_chain(count, condition, "    x += intel_sub_group_shuffle(x + {n}, 1);")


def elif_definitions(condition):
    use = "    x += intel_sub_group_shuffle(STEP(x), 1);\n"
    return lambda count: _elif_chain(count, condition, "#define STEP(v) ((v) * 3 + {n})") + use


def elif_uses(count):
    """Each of two definitions has to reach every branch."""
    definitions = "#ifdef LOW\n#define PICK(v) min(v, 1)\n#else\n#define PICK(v) max(v, 1)\n#endif\n"
    return definitions + _elif_chain(count, "MODE == {n}", "    x += sub_group_reduce_add(PICK(x) + {n});")


AXES = {
    "exchanges in a row": (straight, 50),
    "exchanges under branches": (branches, 50),
    "exchanges after returns": (returns, 50),
    "nesting": (nested, 8),
    "#elif: code, one macro": (elif_code("MODE == {n}"), 20),
    "#elif: code, many macros": (elif_code("defined(MODE_{n})"), 20),
    "#elif: code, ranges": (elif_code("SIZE <= {n} * 4"), 20),
    "#elif: defines, one macro": (elif_definitions("MODE == {n}"), 20),
    "#elif: defines, many macros": (elif_definitions("defined(MODE_{n})"), 20),
    "#elif: uses of a macro": (elif_uses, 20),
    "updates of global memory": (global_updates, 200),
    "stores to local slots": (local_stores, 50),
    "else if": (else_if_chain, 20),
}
"""For each axis: what writes a kernel's body of a given size, and the smaller of the two sizes."""


def output_bytes(body):
    """Ports a kernel with this body, and returns the size of the port without its shims."""
    # Imported late: a child process would count this one's memory as its own peak.
    from clport import rewrite
    from clport.portfile import stamp

    port = rewrite(_HEAD + body + _TAIL)
    if not port.ok or "this branch was not ported" in port.text:
        raise PortError(str(port.diagnostics[0]).splitlines()[0])
    return len(port.text.partition(stamp.END)[2])


class PortError(Exception):
    """The kernel was refused, or only partly ported, so its cost says nothing."""


def cpu_seconds(body):
    gc.collect()
    start = time.process_time()
    output_bytes(body)
    return time.process_time() - start


def peak_bytes(body):
    """Returns the most memory that the port holds at once. Tracing is slow, so it has a run of its own."""
    gc.collect()
    tracemalloc.start()
    try:
        output_bytes(body)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _columns(small, large, rounds):
    growth = output_bytes(large) / output_bytes(small)  # also loads the grammar and the shims
    samples = [(cpu_seconds(small), cpu_seconds(large)) for _ in range(rounds)]
    short, long = map(median, zip(*samples, strict=True))
    time_ratio = median(second / first for first, second in samples)
    low, high = peak_bytes(small), peak_bytes(large)
    return (
        f"{short * 1000:7.0f}{long * 1000:7.0f}{time_ratio:7.1f}"
        f"{low / 1e6:8.2f}{high / 1e6:8.2f}{high / low:7.1f}{growth:14.1f}"
    )


def report(rounds, patterns=("*",)):
    print(f"{FACTOR} times the input (aim: ratios of at most {AIM})")
    print(f"{'':28}{'count':>12}{'CPU ms':>14}{'ratio':>7}{'peak MB':>16}{'ratio':>7}{'output ratio':>14}")
    for name, (write, count) in AXES.items():
        if any(fnmatch(name, pattern) for pattern in patterns):
            try:
                columns = _columns(write(count), write(count * FACTOR), rounds)
            except PortError as error:
                columns = f"  {error}"
            print(f"{name:28}{count:6}{count * FACTOR:6}{columns}", flush=True)
