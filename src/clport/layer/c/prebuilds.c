// NVIDIA's driver compiles one program at a time in a process, and caches each on the disk. So other
// processes, the builders, compile first, and the application's own build then finds the result.
#include "layer.h"

enum { LARGE = 400 << 10 }; // a shorter source builds in less time than a builder takes to start
enum { LEAST_SHARE = 2 }; // the programs that are worth a builder
static const cl_ulong MEMORY_OF_BUILDER = 4ull << 30; // its context takes about an eighth of this

static bool is_serial;
static atomic_size_t in_driver, busy;

void expect_serial_builds(void) { is_serial = true; }

size_t builders(void) {
    cl_device_id device = NULL;
    cl_ulong memory = 0;
    if (!is_serial) return processors();
    onGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    driver.GetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    const size_t room = memory / MEMORY_OF_BUILDER;
    return room > processors() ? processors() : room ? room : 1;
}

static void send_to_builder(void *request) {
    Message reply = ask(request, 0);
    discard(&reply);
}

static void add_program(Message *request, Bytes source, Bytes options) {
    if (!request->count) add(request, text("prebuild"));
    add(request, source);
    add(request, options);
}

void prebuild(const Bytes *sources, const Bytes *options, size_t count) {
    const size_t most = is_serial ? builders() : 0,
                 shares = count / LEAST_SHARE < most ? count / LEAST_SHARE : most;
    if (shares < 2) return;
    Message requests[shares];
    void *jobs[shares];
    for (size_t i = 0; i < shares; ++i) jobs[i] = memset(&requests[i], 0, sizeof *requests);
    for (size_t i = 0; i < count; ++i) add_program(&requests[i % shares], sources[i], options[i]);
    in_parallel(send_to_builder, jobs, shares);
}

cl_int build_beside_others(cl_program handle, DEVICES, Bytes source, Bytes options) {
    if (in_driver++ && is_serial && source.size >= LARGE) {
        if (++busy < builders()) {
            Message request = {0};
            add_program(&request, source, options);
            send_to_builder(&request);
        }
        --busy;
    }
    const cl_int status = driver.BuildProgram(handle, device_count, devices, options.data, NULL, NULL);
    --in_driver;
    return status;
}
