#include "host.h"

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

const char SUMS[] = "#define SIZED(n) __attribute__((intel_reqd_sub_group_size(n)))\n"
                    "#define SUM(name) kernel void name(global uint* out, uint add) { \\\n"
                    "    uint i = get_global_id(0); out[i] = sub_group_reduce_add(i) + add; }\n"
                    "SIZED(8) SUM(eight)\n"
                    "SIZED(16) __attribute__((reqd_work_group_size(32, 1, 1))) SUM(sixteen)\n"
                    "SUM(unsized)\n"
                    "kernel void plain(global uint* out) { out[get_global_id(0)] = get_global_size(0); }\n";

static struct {
    const char *name;
    void (*run)(char **);
} scenarios[64];
static size_t scenario_count;

void enlist(const char *name, void (*scenario)(char **)) {
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = scenario;
}

void expect(long long found, long long wanted, const char *what, const char *file, int line) {
    if (found == wanted) return;
    fprintf(stderr, "%s:%d: %s is %lld, and should be %lld\n", file, line, what, found, wanted);
    exit(1);
}

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    const size_t length = ftell(file);
    char *data = calloc(length + 1, 1);
    rewind(file);
    EXPECT(fread(data, 1, length, file), length);
    fclose(file);
    if (size) *size = length;
    return data;
}

cl_program program_of(const char *source) {
    const cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(program);
    return program;
}

cl_program built(const char *source, const char *options) {
    const cl_program program = program_of(source);
    const cl_int status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (status) fputs(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), stderr);
    OK(status);
    return program;
}

cl_kernel kernel_of(cl_program program, const char *name) {
    cl_int status;
    const cl_kernel kernel = clCreateKernel(program, name, &status);
    OK(status);
    return kernel;
}

unsigned char *binary_of(cl_program program, size_t *size) {
    *size = ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *binary = malloc(*size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return binary;
}

cl_program reloaded(cl_program program) {
    size_t size;
    cl_int status;
    const unsigned char *binary = binary_of(program, &size);
    OK(clReleaseProgram(program));
    program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status);
    OK(status);
    free((void *)binary);
    return program;
}

cl_mem new_words(void) {
    Words words;
    for (size_t i = 0; i < WORDS; ++i) words.at[i] = UNWRITTEN;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, &words, NULL);
}

Words take_words(cl_mem buffer) {
    Words words;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, &words, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
    return words;
}

Words launch(cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
             const size_t *local) {
    const cl_mem out = new_words();
    SET(kernel, 0, cl_mem, out);
    OK(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, 0, NULL, NULL));
    return take_words(out);
}

// A local size of 0 is left to the layer.
void expect_sums(cl_kernel kernel, size_t lanes, size_t offset, size_t global, size_t local, cl_uint add) {
    const Words found = launch(kernel, 1, offset ? &offset : NULL, &global, local ? &local : NULL);
    for (size_t i = 0; i < WORDS; ++i) {
        const size_t first = (i - offset) / lanes * lanes;
        cl_uint sum = add;
        for (size_t each = first; each < first + lanes && each < global; ++each) sum += offset + each;
        EXPECT(found.at[i], i >= offset && i < offset + global ? sum : UNWRITTEN);
    }
}

size_t lanes_of(cl_kernel kernel) {
    return ASK(size_t, clGetKernelSubGroupInfo, kernel, device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
               sizeof(size_t), SIZES(32));
}

void show_results(cl_program program, size_t count) {
    const cl_kernel kernel = kernel_of(program, "k");
    const Words found = launch(kernel, 1, NULL, &count, SIZES(16));
    printf("words");
    for (size_t i = 0; i < count; ++i) printf(" %u", found.at[i]);
    printf("\n");
    OK(clReleaseKernel(kernel));
}

int main(int count, char **arguments) {
    CHECK(count > 1);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    size_t chosen = 0;
    while (chosen < scenario_count && strcmp(scenarios[chosen].name, arguments[1])) ++chosen;
    CHECK(chosen < scenario_count);
    scenarios[chosen].run(arguments + 2);
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    return 0;
}
