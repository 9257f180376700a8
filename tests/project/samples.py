"""Small trees, and what a compiler makes of their files."""

from pathlib import Path

import numpy as np

from clport.device import Launch

VALUES = np.arange(1, 33, dtype=np.int32)
SUM = "p[g] = sub_group_reduce_add(p[g]);"
PRAGMA = "#pragma OPENCL EXTENSION cl_intel_subgroups : enable\n"
HELPER = "int sum(int x) {\n    return sub_group_reduce_add(x);\n}\n"
DIVERGENT = "if (get_sub_group_id() == 1) return;\n    " + SUM


def kernel(body=SUM, size=8, name="k", include=None):
    attribute = f"__attribute__((intel_reqd_sub_group_size({size})))\n" if size else ""
    head = f'#include "{include}"\n' if include else ""
    head += f"{attribute}__kernel void {name}(__global int *p)"
    return f"{head} {{\n    size_t g = get_global_id(0);\n    {body}\n}}\n"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def edit(name, old, new, count=1):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, count))


def snapshot(folder="."):
    paths = (each for each in Path(folder).rglob("*") if each.is_file() and ".git" not in each.parts)
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in paths}


def sums(size=8):
    return np.repeat(VALUES.reshape(-1, size).sum(axis=1), size).tolist()


def results(worker, name, *folders):
    """The text is part of what a driver's cache knows a program by, and its includes are not."""
    path = Path(name).absolute()
    text = f'#include "{path}"\n// {hash(tuple(snapshot().values()))}\n'
    options = [f"-I{Path(each).absolute()}" for each in folders]
    result = worker.run(text, options, [Launch("k", (32,), (32,), [VALUES])])
    assert not result.findings, result.findings[0]
    return result.buffers[0][0].tolist()
