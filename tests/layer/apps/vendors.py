"""An ordinary pyopencl program for Mali or Adreno, whichever it finds. It prints what its kernel writes."""

import json

import numpy as np
import pyopencl as cl

ARM = """
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
__attribute__((vec_type_hint(int))) KERNEL(k)(global int* out) {
    const int g = get_global_id(0);
    out[g] = arm_dot((uchar4)(g, 200, 0, 0), (uchar4)(3, 5, 0, 0)) + 10000 * get_local_size(0);
}"""
QCOM = """
#pragma OPENCL EXTENSION cl_qcom_subgroup_shuffle : enable
__attribute__((qcom_reqd_sub_group_size("half"))) KERNEL(k)(global int* out) {
    const int g = get_global_id(0);
    const int other = qcom_sub_group_shuffle_xor(g, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM, g);
    out[g] = other + 10000 * get_sub_group_size();
}"""

if __name__ == "__main__":
    context = cl.create_some_context(interactive=False)
    queue, out = cl.CommandQueue(context), np.zeros(80, np.int32)
    is_arm = "cl_arm_non_uniform_work_group_size" in context.devices[0].extensions
    source, option = (ARM, "-cl-arm-non-uniform-work-group-size") if is_arm else (QCOM, "-cl-std=CL2.0")
    program = cl.Program(context, f"#define KERNEL(name) __kernel void name{source}").build([option])
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=out)
    program.k(queue, (70,), (64,), buffer, global_offset=(4,))
    cl.enqueue_copy(queue, out, buffer)
    print(json.dumps(out.tolist()))
