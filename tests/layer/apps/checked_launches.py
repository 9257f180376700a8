"""A pyopencl program whose ports are right only for some launches. It prints each one's status and result."""

import numpy as np
import pyopencl as cl

SOURCE = """#define EIGHT __attribute__((intel_reqd_sub_group_size(8)))
EIGHT kernel void pairs(global uint* out) {
    uint v = get_global_id(0);
    if (get_global_id(0) / 2 % 2) {
        if (v & 1) v += 7;
        v = intel_sub_group_shuffle_xor(v, 1);
    }
    out[get_global_id(0)] = v;
}
uint word(read_only image2d_t image) { return intel_sub_group_block_read(image, (int2)0); }
EIGHT kernel void blocks(global uint* out, read_only image2d_t sampled, read_only image2d_t raw) {
    out[get_global_id(0)] = (word(raw) & 255) + (uint)read_imagef(sampled, (int2)0).x;
}"""

context = cl.create_some_context(interactive=False)
queue, program = cl.CommandQueue(context), cl.Program(context, SOURCE).build()
pairs, blocks = cl.Kernel(program, "pairs"), cl.Kernel(program, "blocks")


def launch(kernel, items, group, *images, offset=0):
    out = np.zeros(32, np.uint32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=out)
    try:
        kernel(queue, (items,), (group,), buffer, *images, global_offset=(offset,))
    except cl.Error as error:
        print("launch", error.code)
    else:
        cl.enqueue_copy(queue, out, buffer)
        print("launch", 0, *out[2:4])


def image(channel_type, pixels):
    form = cl.ImageFormat(cl.channel_order.RGBA, getattr(cl.channel_type, channel_type))
    return cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, form, (8, 1), hostbuf=pixels)


for group, offset in (8, 0), (8, 1), (3, 0), (8, 2):
    launch(pairs, 24, group, offset=offset)
floats = image("FLOAT", np.full(32, 100, np.float32))
for name in "SIGNED_INT8", "SNORM_INT8", "UNORM_INT8":
    launch(blocks, 8, 8, floats, image(name, np.arange(32, dtype=np.uint8)))
launch(blocks, 8, 8, floats, floats)
