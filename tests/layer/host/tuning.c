// Launches that recur, and so are tuned, while the host does all else that it may.
#include <pthread.h>

#include "host.h"

enum { ITEMS = 1 << 15, TURNS = 48 };
static const char SOURCE[] =
    "__attribute__((intel_reqd_sub_group_size(8)))\n"
    "kernel void k(global uint *out, int n) {\n"
    "    for (int i = 0; i < n; ++i) out[get_global_id(0)] += sub_group_broadcast(i, 1);\n"
    "}";

static cl_int enqueue(cl_command_queue own, cl_kernel kernel, cl_uint count, cl_event *waits,
                      cl_event *event) {
    return clEnqueueNDRangeKernel(own, kernel, 1, NULL, SIZES(ITEMS), SIZES(8), count, waits, event);
}

// Each launch is a new clone's, waits for a user event, and follows one that the driver must refuse.
static void *recur(void *program) {
    const cl_ulong properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    const cl_command_queue own = clCreateCommandQueueWithProperties(context, device, properties, NULL);
    cl_uint *words = calloc(ITEMS, sizeof *words);
    const cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, ITEMS * sizeof *words, words, NULL);
    const cl_kernel first = kernel_of(program, "k");
    SET(first, 0, cl_mem, out);
    SET(first, 1, cl_int, 5);
    for (int turn = 0; turn < TURNS; ++turn) {
        const cl_kernel kernel = clCloneKernel(first, NULL);
        cl_event gate = clCreateUserEvent(context, NULL), done;
        if (turn % 5 == 4) EXPECT(enqueue(own, kernel, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
        OK(enqueue(own, kernel, 1, &gate, &done));
        OK(clReleaseKernel(kernel));
        CHECK(ASK(cl_int, clGetEventInfo, done, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clWaitForEvents(1, &done));
        OK(clReleaseEvent(gate));
        OK(clReleaseEvent(done));
    }
    OK(clEnqueueReadBuffer(own, out, CL_TRUE, 0, ITEMS * sizeof *words, words, 0, NULL, NULL));
    for (size_t i = 0; i < ITEMS; ++i) EXPECT(words[i], TURNS * (1 + 2 + 3 + 4));
    free(words);
    OK(clReleaseKernel(first));
    OK(clReleaseMemObject(out));
    OK(clReleaseCommandQueue(own));
    return NULL;
}

// Threads share the trials, and then the stored choice once the program has been built again.
SCENARIO(recurring) {
    const cl_program program = built(SOURCE, "");
    for (int round = 0; round < 2; ++round) {
        pthread_t threads[3];
        for (size_t i = 0; i < 3; ++i) OK(pthread_create(&threads[i], NULL, recur, program));
        for (size_t i = 0; i < 3; ++i) OK(pthread_join(threads[i], NULL));
        OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    }
    OK(clReleaseProgram(program));
}
