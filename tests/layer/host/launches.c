#include "host.h"

static cl_int try_launch(cl_kernel kernel, size_t global, size_t local) {
    const cl_mem out = new_words();
    SET(kernel, 0, cl_mem, out);
    const cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    const Words found = take_words(out);
    if (status) EXPECT(found.at[0], UNWRITTEN);
    return status;
}

SCENARIO(non_uniform) {
    const cl_program program = built(SUMS, "-cl-std=CL2.0");
    const cl_kernel kernel = kernel_of(program, "eight"), plain = kernel_of(program, "plain");
    OK(clReleaseProgram(program));
    EXPECT(try_launch(kernel, 45, 32), CL_INVALID_KERNEL_ARGS);
    SET(kernel, 1, cl_uint, 1);
    expect_sums(kernel, 8, 0, 45, 32, 1);
    expect_sums(kernel, 8, 0, 64, 32, 1);
    const cl_kernel clone = clCloneKernel(kernel, NULL);
    SET(kernel, 1, cl_uint, 2);
    expect_sums(kernel, 8, 0, 3, 32, 2);
    expect_sums(kernel, 8, 7, 45, 32, 2);
    OK(clReleaseKernel(kernel));
    expect_sums(clone, 8, 0, 45, 32, 1);
    EXPECT(lanes_of(clone), 8);
    OK(clReleaseKernel(clone));

    // More shapes than the layer keeps plans for, and then the first again.
    for (size_t count = 1; count < 300; ++count) {
        const size_t width = count % 255 + 1, global[] = {width, count / 255 + 1};
        const Words found = launch(plain, 2, NULL, global, SIZES(256, 1));
        CHECK(found.at[width - 1] == width && found.at[width] == UNWRITTEN);
    }
    EXPECT(launch(plain, 2, NULL, SIZES(2, 1), SIZES(256, 1)).at[1], 2);
    OK(clReleaseKernel(plain));
}

SCENARIO(non_uniform_with_local_memory) {
    const char *source = "__attribute__((intel_reqd_sub_group_size(8)))\n"
                         "kernel void k(global uint* out, local uint* shared, global uint* nothing) {\n"
                         "    uint own = get_local_id(0), count = get_local_size(0);\n"
                         "    shared[own] = get_global_id(0);\n"
                         "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                         "    uint value = shared[count - 1 - own] + 100 * get_sub_group_size();\n"
                         "    out[get_global_id(0)] = value + !!nothing;\n"
                         "}\n";
    const cl_program program = built(source, "-cl-arm-non-uniform-work-group-size");
    const cl_kernel kernel = kernel_of(program, "k");
    const cl_mem out = new_words();
    cl_event gate = clCreateUserEvent(context, NULL), done;
    SET(kernel, 0, cl_mem, out);
    OK(clSetKernelArg(kernel, 1, 16 * sizeof(cl_uint), NULL));
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(21), SIZES(16), 1, &gate, &done));
    CHECK(ASK(cl_int, clGetEventInfo, done, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    const Words found = take_words(out);
    for (size_t i = 0; i < 32; ++i) EXPECT(found.at[i], i < 16 ? 815 - i : i < 21 ? 536 - i : UNWRITTEN);
    OK(clReleaseEvent(gate) | clReleaseEvent(done) | clReleaseKernel(kernel) | clReleaseProgram(program));
}

SCENARIO(non_uniform_where_forbidden) {
    const char *options[] = {NULL, "-cl-std=CL2.0 -cl-uniform-work-group-size"};
    for (size_t i = 0; i < 2; ++i) {
        const cl_program program = built(SUMS, options[i]);
        const cl_kernel kernel = kernel_of(program, "eight"), plain = kernel_of(program, "plain");
        SET(kernel, 1, cl_uint, 0);
        EXPECT(try_launch(kernel, 45, 32), CL_INVALID_WORK_GROUP_SIZE);
        EXPECT(try_launch(plain, 45, 32), CL_INVALID_WORK_GROUP_SIZE);
        OK(clReleaseKernel(kernel) | clReleaseKernel(plain) | clReleaseProgram(program));
    }
}

SCENARIO(no_local_size) {
    const cl_program program = built(SUMS, "-cl-std=CL2.0");
    const cl_kernel kernel = kernel_of(program, "eight"), fixed = kernel_of(program, "sixteen");
    SET(kernel, 1, cl_uint, 0);
    SET(fixed, 1, cl_uint, 0);
    expect_sums(kernel, 8, 0, 40, 0, 0);
    expect_sums(fixed, 16, 0, 64, 0, 0);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, SIZES(1, 1, 1, 1), NULL, 0, NULL, NULL),
           CL_INVALID_WORK_DIMENSION);
    OK(clReleaseKernel(kernel) | clReleaseKernel(fixed) | clReleaseProgram(program));
}

SCENARIO(suggested_local_size) {
    const clGetKernelSuggestedLocalWorkSizeKHR_fn suggest =
        clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR");
    const char *source =
        "kernel void k(global uint* out) {\n"
        "    uint item = get_global_id(0) + get_global_size(0) * get_global_id(1);\n"
        "    out[item] = sub_group_reduce_max(get_local_size(0) + 1000 * get_local_size(1));\n"
        "}\n"
        "__attribute__((reqd_work_group_size(8, 2, 1))) kernel void fixed(global uint* out) {\n"
        "    *out = get_sub_group_id();\n"
        "}\n";
    const cl_program program = built(source, NULL);
    const cl_kernel kernel = kernel_of(program, "k"), fixed = kernel_of(program, "fixed");
    size_t local[3] = {0, 0, UNWRITTEN};
    CHECK(suggest);
    OK(suggest(queue, kernel, 2, NULL, SIZES(48, 5), local));
    EXPECT(launch(kernel, 2, NULL, SIZES(48, 5), NULL).at[0], local[0] + 1000 * local[1]);
    OK(suggest(queue, fixed, 2, NULL, SIZES(64, 4), local));
    CHECK(local[0] == 8 && local[1] == 2 && local[2] == UNWRITTEN);
    EXPECT(suggest(queue, kernel, 4, NULL, SIZES(1, 1, 1, 1), local), CL_INVALID_WORK_DIMENSION);
    EXPECT(suggest(queue, kernel, 1, NULL, SIZES(64), NULL), CL_INVALID_VALUE);
    EXPECT(suggest(NULL, kernel, 1, NULL, SIZES(72), local), CL_INVALID_COMMAND_QUEUE);
    OK(clReleaseKernel(kernel) | clReleaseKernel(fixed) | clReleaseProgram(program));
}

// Prints the type of a task's event.
SCENARIO(task) {
    const cl_program program =
        built("kernel void k(global uint* out) { *out = get_num_sub_groups(); }", NULL);
    const cl_kernel kernel = kernel_of(program, "k");
    const cl_mem out = new_words();
    cl_event done;
    SET(kernel, 0, cl_mem, out);
    OK(clEnqueueTask(queue, kernel, 0, NULL, &done));
    EXPECT(take_words(out).at[0], 1);
    printf("type %u\n", ASK(cl_command_type, clGetEventInfo, done, CL_EVENT_COMMAND_TYPE));
    OK(clReleaseEvent(done) | clReleaseKernel(kernel) | clReleaseProgram(program));
}

SCENARIO(sub_devices) {
    const cl_device_partition_property by_one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0};
    cl_device_id halves[2];
    OK(clCreateSubDevices(device, by_one, 2, halves, NULL));
    OK(clReleaseCommandQueue(queue) | clReleaseContext(context));
    CHECK(context = clCreateContext(NULL, 2, halves, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, halves[1], 0, NULL));
    const cl_program program = program_of(SUMS);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    const cl_kernel kernel = kernel_of(program, "eight"), fixed = kernel_of(program, "sixteen");
    SET(kernel, 1, cl_uint, 0);
    SET(fixed, 1, cl_uint, 0);
    expect_sums(kernel, 8, 0, 40, 0, 0);
    expect_sums(fixed, 16, 0, 64, 0, 0);
    OK(clReleaseKernel(kernel) | clReleaseKernel(fixed) | clReleaseProgram(program));
}

// Whole work-groups, and then short ones.
SCENARIO(offsets) {
    const char *source = "kernel void k(global uint* out) {\n"
                         "    out[get_global_linear_id()] = get_global_id(0) + 100 * get_global_id(1);\n"
                         "}\n";
    const cl_program program = built(source, "-cl-std=CL2.0");
    const cl_kernel kernel = kernel_of(program, "k");
    for (size_t width = 8; width >= 7; --width) {
        const Words found = launch(kernel, 2, SIZES(5, 3), SIZES(width, 4), SIZES(4, 2));
        for (size_t i = 0; i < WORDS; ++i)
            EXPECT(found.at[i], i < width * 4 ? i % width + 5 + 100 * (i / width + 3) : UNWRITTEN);
    }
    OK(clReleaseKernel(kernel) | clReleaseProgram(program));
}

// For each file, the sub-group size that `k` reports, what it writes, and the status of a non-uniform
// NDRange.
SCENARIO(shipped) {
    for (; *arguments; ++arguments) {
        char *source = read_file(*arguments, NULL);
        const cl_program program = built(source, "-cl-std=CL2.0");
        const cl_kernel kernel = kernel_of(program, "k");
        const cl_uint written = launch(kernel, 1, NULL, SIZES(64), SIZES(32)).at[0];
        printf("shipped %zu %u %d\n", lanes_of(kernel), written, try_launch(kernel, 45, 32));
        OK(clReleaseKernel(kernel) | clReleaseProgram(program));
        free(source);
    }
}
