"""How time and output grow when a kernel has ten times the exchanges, or ten times the nesting."""

import gc
import time
from statistics import median

FACTOR = 10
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


KERNELS = {
    "exchanges in a row": (straight, 50),
    "exchanges under branches": (branches, 50),
    "exchanges after returns": (returns, 50),
    "nesting": (nested, 8),
}


def measure(body):
    """CPU seconds, and the bytes of the port without its shims."""
    # Imported late: a child process would count this one's memory as its own peak.
    from clport import rewrite
    from clport.portfile import stamp

    gc.collect()
    start = time.process_time()
    port = rewrite(_HEAD + body + _TAIL)
    seconds = time.process_time() - start
    if not port.ok:
        raise SystemExit("\n".join(map(str, port.diagnostics)))
    return seconds, len(port.text.partition(stamp.END)[2])


def report(rounds):
    measure(nested(2))  # loads the grammar and the shims
    print(f"{FACTOR} times the input (aim: about {FACTOR} times the time and the output, or less)")
    print(f"{'':26}{'count':>12}{'CPU ms':>14}{'ratio':>8}{'output bytes':>18}{'ratio':>8}")
    for name, (write, count) in KERNELS.items():
        samples = [(*measure(write(count)), *measure(write(count * FACTOR))) for _ in range(rounds)]
        short, small, long, large = map(median, zip(*samples, strict=True))
        ratio = median(each[2] / each[0] for each in samples)
        print(
            f"{name:26}{count:6}{count * FACTOR:6}{short * 1000:7.0f}{long * 1000:7.0f}{ratio:8.1f}"
            f"{small:9.0f}{large:9.0f}{large / small:8.1f}"
        )
