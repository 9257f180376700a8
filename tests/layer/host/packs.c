#include "host.h"

enum { WIDTH = 64, HEIGHT = 32, ITEMS = 16 * WIDTH * HEIGHT };

// Its last word is the work-group as launched: the built-in's own symbol gets past the port's macro.
static const char PACKABLE[] =
    "size_t launched(uint) __asm__(\"_Z14get_local_sizej\");\n"
    "__attribute__((intel_reqd_sub_group_size(16))) SHAPE kernel void k(global uint* out) {\n"
    "    uint x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);\n"
    "    uint sum = sub_group_reduce_add((uint)get_global_id(0)) + 1000000 * (uint)get_group_id(1);\n"
    "    out[y * get_global_size(0) + x] = sum + get_local_id(0) + get_local_size(0);\n"
    "    if (x + y == 0)\n"
    "        out[get_global_size(0) * get_global_size(1)] = launched(0) * launched(1) * launched(2);\n"
    "}\n";

static void expect_values(cl_kernel kernel, cl_mem out, const size_t *local) {
    static cl_uint found[ITEMS + 1];
    OK(clEnqueueFillBuffer(queue, out, &(cl_uint){0}, sizeof(cl_uint), 0, sizeof found, 0, NULL, NULL));
    cl_event done;
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, SIZES(5, 3), SIZES(16 * WIDTH, HEIGHT), local, 0, NULL,
                              &done));
    OK(clWaitForEvents(1, &done));
    CHECK(ASK(cl_ulong, clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_END) >
          ASK(cl_ulong, clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_START));
    OK(clReleaseEvent(done));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof found, found, 0, NULL, NULL));
    for (cl_uint i = 0; i < ITEMS; ++i) {
        const cl_uint lane = i % 16, first = i % (16 * WIDTH) - lane + 5;
        EXPECT(found[i], 16 * first + 120 + 1000000 * (i / (16 * WIDTH)) + lane + 16);
    }
    printf("launched %u\n", found[ITEMS]);
}

SCENARIO(packs) {
    const cl_program program = built(PACKABLE, "-DSHAPE=__attribute__((reqd_work_group_size(16,1,1)))");
    const cl_kernel kernel = kernel_of(program, "k");
    const cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, (ITEMS + 1) * sizeof(cl_uint), NULL, NULL);
    SET(kernel, 0, cl_mem, out);
    size_t shape[3];
    OK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof shape, shape,
                                NULL));
    CHECK(shape[0] == 16 && shape[1] == 1 && shape[2] == 1);
    expect_values(kernel, out, SIZES(16, 1));
    expect_values(kernel, out, NULL);
    const size_t wrong[][2] = {{32, 1}, {8, 2}, {16, 2}};
    for (size_t i = 0; i < 3; ++i)
        EXPECT(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, SIZES(16 * WIDTH, HEIGHT), wrong[i], 0, NULL,
                                      NULL),
               CL_INVALID_WORK_GROUP_SIZE);
    OK(clReleaseMemObject(out) | clReleaseKernel(kernel) | clReleaseProgram(program));
}

// The kernel states no work-group, so it is ported again for the one that it is launched with.
SCENARIO(sized_packs) {
    const cl_program program = built(PACKABLE, "-DSHAPE=");
    const cl_kernel kernel = kernel_of(program, "k");
    size_t shape[3];
    OK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof shape, shape,
                                NULL));
    CHECK(!shape[0] && !shape[1] && !shape[2]);
    for (int turn = 0; turn < 2; ++turn) { // the second build must get each new argument too
        const cl_mem out =
            clCreateBuffer(context, CL_MEM_READ_WRITE, (ITEMS + 1) * sizeof(cl_uint), NULL, NULL);
        SET(kernel, 0, cl_mem, out);
        const cl_kernel clone = turn ? clCloneKernel(kernel, NULL) : NULL;
        expect_values(kernel, out, SIZES(16, 1));
        if (clone) {
            SET(kernel, 0, cl_mem, NULL);
            expect_values(clone, out, SIZES(16, 1));
            OK(clReleaseKernel(clone));
        }
        OK(clReleaseMemObject(out));
    }
    OK(clReleaseKernel(kernel) | clReleaseProgram(program));
}
