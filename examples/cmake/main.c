// Runs rms_norm on the first OpenCL device, and prints the last value of each row.

#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif
#include <stdio.h>
#include <stdlib.h>

#include "rms_norm.cl.h" // rms_norm_cl, rms_norm_cl_size and rms_norm_cl_options

enum { ROWS = 6, COLUMNS = 100, LANES = 16, GROUP = 64 };

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "cannot %s: OpenCL error %d\n", what, status);
    exit(EXIT_FAILURE);
}

static cl_device_id first_device(void) {
    cl_platform_id platforms[16];
    cl_device_id device = NULL;
    cl_uint count;
    cl_int status = CL_DEVICE_NOT_FOUND;
    check(clGetPlatformIDs(16, platforms, &count), "find a driver");
    for (cl_uint i = 0; i < count && i < 16 && status != CL_SUCCESS; i++)
        status = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    check(status, "find a device");
    return device;
}

static cl_program build(cl_context context, cl_device_id device) {
    const char *source = rms_norm_cl;
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &rms_norm_cl_size, &status);
    check(status, "create the program");
    status = clBuildProgram(program, 1, &device, rms_norm_cl_options, NULL, NULL);
    if (status != CL_SUCCESS) {
        static char messages[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof messages, messages, NULL);
        fputs(messages, stderr);
    }
    check(status, "build the program");
    return program;
}

int main(void) {
    static float values[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i] = (float)i / COLUMNS;

    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_program program = build(context, device);
    cl_kernel kernel = clCreateKernel(program, "rms_norm", &status);
    check(status, "create the kernel");

    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
    check(status, "create the input");
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof values, NULL, &status);
    check(status, "create the output");
    cl_uint rows = ROWS, columns = COLUMNS;
    check(clSetKernelArg(kernel, 0, sizeof in, &in), "pass the input");
    check(clSetKernelArg(kernel, 1, sizeof out, &out), "pass the output");
    check(clSetKernelArg(kernel, 2, sizeof rows, &rows), "pass the rows");
    check(clSetKernelArg(kernel, 3, sizeof columns, &columns), "pass the columns");

    size_t local = GROUP, global = (ROWS * LANES + GROUP - 1) / GROUP * GROUP;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL), "read");
    for (int row = 0; row < ROWS; row++) printf("row %d: %.3f\n", row, values[(row + 1) * COLUMNS - 1]);

    clReleaseMemObject(out);
    clReleaseMemObject(in);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
