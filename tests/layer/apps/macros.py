"""A host that repeats a kernel which tests the macro in its argument, and prints the values that it gave."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void k(global uint *out, int n) {
    uint sum = 0;
    for (int i = 0; i < n; ++i) sum += i;
#ifdef %s
    sum += 100 * get_local_size(0);
#endif
    out[get_global_id(0)] = sum;
}
"""
ITEMS = 1 << 16

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Program(context, SOURCE % sys.argv[1]).build(cache_dir=False).k
out, got, seen = cl.Buffer(context, 0, 4 * ITEMS), np.empty(ITEMS, np.uint32), set()
for _ in range(50):
    kernel(queue, (ITEMS,), (8,), out, np.int32(5))
    cl.enqueue_copy(queue, got, out)
    seen.update(np.unique(got))
print("values", *sorted(seen))
