#include "host.h"

static cl_program compiled(const char *source, const char *options) {
    const cl_program program = program_of(source), header = program_of("uint total(uint value);\n");
    OK(clCompileProgram(program, 0, NULL, options, 1, &header, (const char *[]){"lib/total.h"}, NULL, NULL));
    CHECK(!strstr(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "CP108"));
    OK(clReleaseProgram(header));
    return program;
}

static void count_call(cl_program program, void *calls) { *(int *)calls += program != NULL; }

static cl_program linked(const char *options, cl_uint count, const cl_program *inputs, cl_int result) {
    int calls = 0;
    cl_int status;
    const cl_program program =
        clLinkProgram(context, 0, NULL, options, count, inputs, count_call, &calls, &status);
    if (status && program)
        fputs(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), stdout);
    EXPECT(status, result);
    EXPECT(calls, 1);
    for (cl_uint i = 0; i < count; ++i) OK(clReleaseProgram(inputs[i]));
    return program;
}

static const char HELPER[] = "#include \"lib/total.h\"\n"
                             "static uint scaled(uint x) { return x * SCALE; }\n"
                             "uint total(uint value) { return sub_group_reduce_add(scaled(value)); }\n";

// The caller needs no port alone. Its first sub-group skips the call.
SCENARIO(library) {
    const char *caller = "#include <lib/total.h>\n"
                         "static uint scaled(uint x) { return x + SCALE; }\n"
                         "kernel void k(global uint* out) {\n"
                         "    uint i = get_global_id(0);\n"
                         "    out[i] = i >= 16 ? total(i) : scaled(i);\n"
                         "}\n";
    const cl_program helper = reloaded(compiled(HELPER, "-DSCALE=2"));
    const cl_program library =
        linked("-create-library -cl-intel-no-prera-scheduling", 1, &helper, CL_SUCCESS);
    // With the options of a build of that source, PoCL 3.0 would cache this object as the executable.
    const cl_program inputs[] = {compiled(SUMS, "-cl-std=CL2.0 -cl-mad-enable"),
                                 compiled(caller, "-DSCALE=100 -cl-std=CL2.0"), library};
    cl_program program = linked("-cl-fast-relaxed-math -cl-std=CL2.0", 3, inputs, CL_SUCCESS);
    program = reloaded(program);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    const cl_kernel kernel = kernel_of(program, "k"), apart = kernel_of(program, "eight");
    const Words whole = launch(kernel, 1, NULL, SIZES(32), SIZES(32));
    const Words non_uniform = launch(kernel, 1, NULL, SIZES(19), SIZES(32));
    for (size_t i = 0; i < 32; ++i) {
        EXPECT(whole.at[i], i < 16 ? i + 100 : (16 + 31) * 16);
        EXPECT(non_uniform.at[i], i < 16 ? i + 100 : i < 19 ? 2 * (16 + 17 + 18) : UNWRITTEN);
    }
    EXPECT(lanes_of(kernel), 32);
    EXPECT(lanes_of(apart), 8);
    SET(apart, 1, cl_uint, 3);
    expect_sums(apart, 8, 0, 32, 32, 3);
    OK(clReleaseKernel(kernel) | clReleaseKernel(apart) | clReleaseProgram(program));
}

static const char CALLER[] =
    "uint total(uint value);\nkernel void k(global uint* out) { *out = total(1); }\n";

SCENARIO(save_object) {
    size_t size;
    const cl_program program = compiled(CALLER, "");
    unsigned char *binary = binary_of(program, &size);
    FILE *file = fopen(arguments[0], "wb");
    CHECK(file && fwrite(binary, size, 1, file) && !fclose(file));
    free(binary);
    OK(clReleaseProgram(program));
}

// An object that was compiled without clport calls a function that needs no port, and then one that does.
SCENARIO(foreign_object) {
    size_t size;
    const unsigned char *binary = (unsigned char *)read_file(arguments[0], &size);
    for (int is_ported = 0; is_ported < 2; ++is_ported) {
        const char *helper = is_ported ? HELPER : "uint total(uint value) { return 5 * value; }";
        const cl_program inputs[] = {
            clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL),
            compiled(helper, "-DSCALE=2")};
        const cl_program program = linked("", 2, inputs, is_ported ? CL_LINK_PROGRAM_FAILURE : CL_SUCCESS);
        if (is_ported) CHECK(!clCreateKernel(program, "k", NULL));
        else show_results(program, 16);
        OK(clReleaseProgram(program));
    }
    free((void *)binary);
}
