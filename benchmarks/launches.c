// Prints the microseconds that setting a kernel's arguments and launching it take, for `layer.py`.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAUNCHES = 1000 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void check(cl_int status) {
    if (status) exit(fprintf(stderr, "OpenCL error %d\n", status) > 0);
}

// One round for each line of input, so that two processes can take turns.
int main(int count, char **arguments) {
    cl_platform_id platform;
    cl_device_id device;
    check(count != 2);
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&arguments[1], NULL, NULL);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    const size_t global = 64, local = 16;
    for (int next; (next = getchar()) != EOF;) {
        const double start = seconds();
        for (cl_int i = 0; i < LAUNCHES; ++i) {
            check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
            check(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
            check(clSetKernelArg(kernel, 2, sizeof i, &i));
            check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        }
        check(clFinish(queue));
        printf("%f\n", (seconds() - start) * 1e6 / LAUNCHES);
        fflush(stdout);
    }
}
