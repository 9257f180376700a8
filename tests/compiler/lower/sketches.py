"""Short kernels, in which `KERNEL` and `END` stand for the lines that all of them share."""

import re
from pathlib import Path

from support.cases import run_case

_HEAD = """__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lid = get_local_id(0);
    const uint lane = get_sub_group_local_id(), sg = get_sub_group_id();
    uint v = in[g];"""
_TAIL = "    out[g] = v;\n}"
_LAUNCH = "// launch: global=64 local=32 n=3\n"


def completed(sketch):
    source = re.sub(r"^END$", _TAIL, re.sub(r"^KERNEL$", _HEAD, sketch, flags=re.M), flags=re.M)
    return source if "// launch:" in source else _LAUNCH + source


def kernel(body, helpers=""):
    return completed(f"{helpers}\nKERNEL\n{body}\nEND\n")


def reference(intel, source):
    """What the original writes, with the barriers that keep Intel's compiler to the order of lockstep."""
    barrier = "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
    return run_case(intel, source.replace("/*sync*/", barrier)).tolist()


def all_sketches():
    """Those in `kernels/`, where `// case: NAME` starts each."""
    found = {}
    for path in sorted(Path(__file__).with_name("kernels").glob("*.cl")):
        for section in path.read_text(encoding="utf-8").split("// case: ")[1:]:
            name, _, sketch = section.partition("\n")
            found[f"{path.stem}/{name}"] = completed(sketch)
    return found
