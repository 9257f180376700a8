#include "host.h"

static const char SOURCE[] =
    "#include \"pair.h\"\n"
    "__attribute__((intel_reqd_sub_group_size(8)))\n"
    "kernel void k(global uint* out, global const uint* in, global const uint* again, global uint* none,\n"
    "              local uint* shared, Pair pair, ulong wide, read_only image2d_t image, sampler_t sampler) "
    "{\n"
    "    uint i = get_global_id(0), own = get_local_id(0);\n"
    "    shared[own] = in[i] + read_imageui(image, sampler, (int2)(i, 1)).y + TWICE(again[i]);\n"
    "    out[i] = sub_group_reduce_add(shared[own]) + pair.second + wide + !none;\n"
    "}\n";

// Launches with every kind of argument: twice alike, behind a user event, with no local size, and with a
// non-uniform NDRange.
SCENARIO(every_argument) {
    Words words;
    for (size_t i = 0; i < WORDS; ++i) words.at[i] = i * i;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 4, 2};
    const cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, &words, NULL);
    const cl_mem in = clCreateBuffer(context, 0, sizeof words, NULL, NULL), out = new_words();
    const cl_sampler sampler =
        clCreateSampler(context, false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    const cl_program program = reloaded(built(SOURCE, "-I headers -DTWICE(x)=(2*x) -cl-std=CL2.0"));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    const cl_kernel kernel = kernel_of(program, "k");
    SET(kernel, 1, cl_mem, in);
    SET(kernel, 2, cl_mem, in);
    SET(kernel, 3, cl_mem, NULL);
    OK(clSetKernelArg(kernel, 4, 64, NULL));
    OK(clSetKernelArg(kernel, 5, 8, (cl_uint[]){1, 2}));
    SET(kernel, 6, cl_ulong, 3);
    SET(kernel, 7, cl_mem, image);
    SET(kernel, 8, cl_sampler, sampler);
    OK(clEnqueueWriteBuffer(queue, in, false, 0, sizeof words, &words, 0, NULL, NULL));
    EXPECT(launch(kernel, 1, NULL, SIZES(32), SIZES(16)).at[0], 3 * 140 + 289 + 441 + 625 + 5 * 841 + 6);
    launch(kernel, 1, NULL, SIZES(32), SIZES(16));

    const cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    SET(kernel, 0, cl_mem, out);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(48), SIZES(16), 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    take_words(out);

    launch(kernel, 1, NULL, SIZES(16), NULL);
    launch(kernel, 1, NULL, SIZES(24), SIZES(16));
    OK(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseEvent(gate));
    OK(clReleaseMemObject(in) | clReleaseMemObject(image) | clReleaseSampler(sampler));
}
