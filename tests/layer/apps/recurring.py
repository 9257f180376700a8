"""A host that repeats a few launches, as a network does, and prints how many of them gave wrong numbers."""

import numpy as np
import pyopencl as cl

SOURCE = """
__attribute__((intel_reqd_sub_group_size(8)))
kernel void product(global const uint *in, global uint *out, int n, ulong offset, uint salt) {
    uint id = get_group_id(0), column = id % 4, row = id / 4, sum = salt;
    for (int k = 0; k < n; k += 8) {
        uint a = intel_sub_group_block_read(in + offset + row * n + k);
        for (int j = 0; j < 8; ++j) sum += intel_sub_group_shuffle(a, j) * in[k + j + column];
    }
    out[get_global_id(0)] += sum + get_sub_group_local_id() + MARK;
}
kernel void copy(global const uint *in, global uint *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
"""
ROWS, ITEMS = 2048, 2048 * 32

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build("-DMARK=77", cache_dir=False)
product, copy = program.product, program.copy
data = np.random.default_rng(1).integers(0, 99, ROWS * 64 + 64, np.uint32)
given = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
out, got = cl.Buffer(context, 0, 4 * ITEMS), np.empty(ITEMS, np.uint32)
wrong = 0
for turn in range(140):
    n, offset = (32, 64)[turn % 2], 3 if turn % 23 == 22 else 16 * (turn % 3)
    salt = 16 * turn + 1
    copy(queue, (ITEMS,), (8,), given, out)
    event = product(queue, (ITEMS,), (8,), given, out, np.int32(n), np.uint64(offset), np.uint32(salt))
    cl.enqueue_copy(queue, got, out)
    rows = data[offset : offset + ROWS * n].reshape(ROWS, n)
    sums = rows @ np.stack([data[column : column + n] for column in range(4)], 1)
    wrong += not np.array_equal(got, data[:ITEMS] + (sums[..., None] + np.arange(8)).ravel() + salt + 77)
    assert event.command_type == cl.command_type.NDRANGE_KERNEL
print("wrong", wrong)
print("properties", queue.properties)
try:
    print("profiled", event.profile.end)
except cl.RuntimeError as error:
    print("unprofiled", -error.code)
