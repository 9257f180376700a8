#include "host.h"

static void expect_queries(clGetKernelSubGroupInfoKHR_fn query, cl_kernel kernel, size_t lanes,
                           bool is_stated, size_t required) {
#define OF(name, ...) ASK(size_t, query, kernel, device, name, sizeof SIZES(__VA_ARGS__), SIZES(__VA_ARGS__))
    const size_t narrowest = is_stated ? lanes : 8;
    EXPECT(OF(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 8, 4), narrowest);
    EXPECT(OF(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 8, 4), 32 / narrowest);
    EXPECT(OF(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 4, 4, 4), 64 / lanes);
    EXPECT(OF(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 33), 32 / lanes + 1);
    EXPECT(OF(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 2), 2 * lanes);
    EXPECT(OF(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 3), required ? 0 : 3 * lanes);
    EXPECT(OF(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1 << 20), 0);
    const size_t most = ASK(size_t, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE);
    EXPECT(ASK(size_t, query, kernel, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL), most / narrowest);
    EXPECT(ASK(size_t, query, kernel, device, CL_KERNEL_COMPILE_NUM_SUB_GROUPS, 0, NULL), 0);
    EXPECT(ASK(size_t, query, kernel, NULL, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0, NULL),
           is_stated * lanes);
    size_t shape[3], size;
    OK(query(kernel, device, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, sizeof size, SIZES(2), sizeof shape,
             shape, &size));
    CHECK(size == sizeof shape && shape[0] == 2 * lanes && shape[1] == 1 && shape[2] == 1);
    EXPECT(query(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 0, NULL, sizeof size, &size, NULL),
           CL_INVALID_VALUE);
    EXPECT(query(kernel, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL, 1, &size, NULL), CL_INVALID_VALUE);
    EXPECT(query(kernel, device, 0, 0, NULL, sizeof size, &size, NULL), CL_INVALID_VALUE);
    EXPECT(query(NULL, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL, sizeof size, &size, NULL),
           CL_INVALID_KERNEL);
}

static void expect_mixed_sizes(cl_program program) {
    const clGetKernelSubGroupInfoKHR_fn queries[] = {
        clGetKernelSubGroupInfo, clGetKernelSubGroupInfoKHR,
        clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSubGroupInfoKHR")};
    cl_kernel kernels[4];
    cl_uint count;
    OK(clCreateKernelsInProgram(program, 4, kernels, &count));
    EXPECT(count, 4);
    for (cl_kernel *each = kernels; each < kernels + count; OK(clReleaseKernel(*each++))) {
        const char initial = ASK_TEXT(clGetKernelInfo, *each, CL_KERNEL_FUNCTION_NAME)[0];
        const size_t lanes = initial == 'e' ? 8 : initial == 's' ? 16 : 32;
        EXPECT(ASK(cl_program, clGetKernelInfo, *each, CL_KERNEL_PROGRAM), program);
        for (size_t i = 0; i < 3; ++i)
            expect_queries(queries[i], *each, lanes, initial == 'e' || initial == 's',
                           initial == 's' ? 32 : 0);
        if (initial == 'p') continue;
        EXPECT(ASK(cl_uint, clGetKernelInfo, *each, CL_KERNEL_NUM_ARGS), 2);
        EXPECT(ASK(size_t, clGetKernelWorkGroupInfo, *each, device,
                   CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
               lanes);
        SET(*each, 1, cl_uint, 5);
        expect_sums(*each, lanes, 0, 64, 32, 5);
        if (initial == 'u') expect_sums(*each, 16, 0, 96, 48, 5);
    }
}

SCENARIO(queries) {
    const cl_program program = built(SUMS, "-cl-std=CL2.0");
    expect_mixed_sizes(program);
    OK(clReleaseProgram(program));
}

SCENARIO(save) {
    size_t size;
    const cl_program program = built(SUMS, "-cl-std=CL2.0");
    unsigned char *binary = binary_of(program, &size);
    FILE *file = fopen(arguments[0], "wb");
    CHECK(file && fwrite(binary, size, 1, file) && !fclose(file));
    free(binary);
    OK(clReleaseProgram(program));
}

SCENARIO(load) {
    size_t size;
    cl_int status, own;
    const char *options = "-cl-std=CL2.0 -cl-intel-no-prera-scheduling";
    const unsigned char *binary = (unsigned char *)read_file(arguments[0], &size);
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, &own, &status);
    free((void *)binary);
    printf("status %d %d\n", status, own);
    if (!program) return;
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    CHECK(!strcmp(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS), options));
    program = reloaded(program);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    expect_mixed_sizes(program);
    const cl_kernel kernel = kernel_of(program, "eight");
    SET(kernel, 1, cl_uint, 1);
    expect_sums(kernel, 8, 0, 45, 32, 1);
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
}

static cl_build_status status_of(cl_program program) {
    return ASK(cl_build_status, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
}

typedef struct {
    cl_program program;
    cl_build_status status;
    int calls;
} Called;

static void on_built(cl_program program, void *data) {
    Called *called = data;
    *called = (Called){program, status_of(program), called->calls + 1};
}

static void expect_build(cl_program program, const char *options, cl_int result) {
    Called called = {0};
    EXPECT(clBuildProgram(program, 0, NULL, options, on_built, &called), result);
    CHECK(called.calls == 1 && called.program == program);
    EXPECT(called.status, result ? CL_BUILD_ERROR : CL_BUILD_SUCCESS);
    CHECK(!strcmp(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS), options));
}

static void expect_refusal(cl_program program) {
    cl_int status;
    size_t count;
    expect_build(program, "-DVALUE=intel_sub_group_media_block_read_ui(0)", CL_BUILD_PROGRAM_FAILURE);
    CHECK(strstr(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "[CP101]"));
    CHECK(!clCreateKernel(program, "k", &status) && status == CL_INVALID_PROGRAM_EXECUTABLE);
    EXPECT(clCreateKernelsInProgram(program, 0, NULL, &(cl_uint){0}), CL_INVALID_PROGRAM_EXECUTABLE);
    EXPECT(clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL),
           CL_INVALID_PROGRAM_EXECUTABLE);
    EXPECT(ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), 0);
}

// One program goes from needing no port, to being refused, to failing in the driver, to being ported.
SCENARIO(rebuilds) {
    const char *source = "kernel void k(global uint* out) { out[get_global_id(0)] = VALUE; } // \xff";
    const char *pieces[] = {"kernel void and more", source + strlen("kernel void")};
    const cl_program program = clCreateProgramWithSource(context, 2, pieces, SIZES(11, 0), NULL);
    EXPECT(status_of(program), CL_BUILD_NONE);
    EXPECT(clBuildProgram(program, 1, NULL, NULL, NULL, NULL), CL_INVALID_VALUE);
    EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, &device), CL_INVALID_VALUE);

    expect_build(program, "-DVALUE=3 -cl-intel-no-prera-scheduling", CL_SUCCESS);
    cl_kernel kernel = kernel_of(program, "k");
    EXPECT(launch(kernel, 1, NULL, SIZES(16), SIZES(16)).at[15], 3);
    EXPECT(clBuildProgram(program, 0, NULL, "-DVALUE=4", NULL, NULL), CL_INVALID_OPERATION);
    OK(clReleaseKernel(kernel));

    expect_refusal(program);
    expect_refusal(program);
    expect_build(program, "-DVALUE=sub_group_reduce_add(1)+undeclared", CL_BUILD_PROGRAM_FAILURE);
    const Text log = ASK(Text, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    CHECK(strstr(log.text, "[CP102]") && strstr(log.text, "undeclared identifier"));

    expect_build(program, "-D VALUE=sub_group_reduce_add(2)", CL_SUCCESS);
    CHECK(!strcmp(ASK_TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE), source));
    CHECK(!strcmp(ASK_TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "k"));
    EXPECT(ASK(cl_context, clGetProgramInfo, program, CL_PROGRAM_CONTEXT), context);
    OK(clRetainProgram(program));
    EXPECT(ASK(cl_uint, clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT), 2);
    kernel = kernel_of(program, "k");
    OK(clReleaseProgram(program));
    OK(clReleaseProgram(program));

    OK(clRetainKernel(kernel));
    OK(clReleaseKernel(kernel));
    EXPECT(ASK(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), program);
    CHECK(!strcmp(ASK_TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE), source));
    EXPECT(launch(kernel, 1, NULL, SIZES(16), SIZES(16)).at[15], 32);
    OK(clReleaseKernel(kernel));
}

// Takes pairs of a file and its options. Prints the status of each build, and then its results or its log.
SCENARIO(build) {
    for (; *arguments; arguments += 2) {
        char *source = read_file(arguments[0], NULL);
        const cl_program program = program_of(source);
        const cl_int status = clBuildProgram(program, 0, NULL, arguments[1], NULL, NULL);
        printf("status %d\n", status);
        if (status) puts(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG));
        else show_results(program, 16);
        OK(clReleaseProgram(program));
        free(source);
    }
}

SCENARIO(intermediate_language) {
    cl_int status;
    const cl_uint header[] = {0x07230203, 0x10000, 0, 1, 0};
    const cl_program program = clCreateProgramWithIL(context, header, sizeof header, &status);
    printf("status %d\n", status);
    if (program) OK(clReleaseProgram(program));
}
