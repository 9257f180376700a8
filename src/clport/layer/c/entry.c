// The entry points that the loader calls: see `cl_loader_layers`.
#include "layer.h"

#define EXPORTED __attribute__((visibility("default")))
typedef void (*Function)(void);

struct Driver driver;

#define PLACED(place, Result, name, ...) [place] = (Function)on##name,
static const Function hooks[DISPATCH_ENTRIES] = {HOOKED(PLACED)};

cl_int answer(const void *found, size_t length, size_t room, void *value, size_t *size) {
    if (value && room < length) return CL_INVALID_VALUE;
    if (value) memcpy(value, found, length);
    if (size) *size = length;
    return CL_SUCCESS;
}

EXPORTED cl_int clGetLayerInfo(QUERY) {
    if (name == CL_LAYER_API_VERSION) return ANSWER(cl_uint, CL_LAYER_API_VERSION_100);
    return name == CL_LAYER_NAME ? answer("clport", sizeof "clport", room, value, size) : CL_INVALID_VALUE;
}

static bool is_configured;

static void configure(void) {
    const char *server = getenv("CLPORT_LAYER_SERVER"), *device = getenv("CLPORT_LAYER_DEVICE");
    const char *answers = getenv("CLPORT_LAYER_ANSWERS");
    if (!server || !device || !answers) return;
    present_device(device, answers);
    const char *host = getenv("CLPORT_LAYER_HOST"), *hosts_answers = getenv("CLPORT_LAYER_HOSTS_ANSWERS");
    if (host && hosts_answers) present_to_host(host, hosts_answers);
    if (getenv("CLPORT_LAYER_TUNES")) start_tuning();
    if (getenv("CLPORT_LAYER_PREBUILDS")) expect_serial_builds();
    start_servers(server);
    is_configured = true;
}

// This may be called again, since a process may load several loaders. They all reach the same driver.
EXPORTED cl_int clInitLayer(cl_uint count, const Function *next, cl_uint *own_count, const Function **own) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (count < DISPATCH_ENTRIES || !next || !own_count || !own) return CL_INVALID_VALUE;
    pthread_once(&once, configure);
    if (!is_configured) return CL_INVALID_VALUE;
#define TAKEN(place, Result, name, ...) driver.name = (Result (*)(__VA_ARGS__))next[place];
    HOOKED(TAKEN);
    CALLED(TAKEN);
    *own_count = DISPATCH_ENTRIES;
    *own = hooks;
    return CL_SUCCESS;
}

// Newer loaders drop a layer that lacks these two.
EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const Function *next, cl_uint *own_count,
                                          const Function **own, const cl_ulong *properties) {
    (void)properties;
    return clInitLayer(count, next, own_count, own);
}

EXPORTED cl_int clDeinitLayer(void) { return CL_SUCCESS; }

static void *extension_function(const char *name, void *drivers) {
    if (name && !strcmp(name, "clGetKernelSubGroupInfoKHR")) return (void *)onGetKernelSubGroupInfoKHR;
    if (name && !strcmp(name, "clGetKernelSuggestedLocalWorkSizeKHR")) return suggester_before(drivers);
    if (drivers && !strcmp(name, "clGetKernelSuggestedLocalWorkSizeINTEL")) return suggester_before(drivers);
    if (drivers && !strcmp(name, "clSetKernelArgMemPointerINTEL")) return watch_pointer_setter(drivers);
    return drivers;
}

void *onGetExtensionFunctionAddress(const char *name) {
    return extension_function(name, driver.GetExtensionFunctionAddress(name));
}

void *onGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return extension_function(name, driver.GetExtensionFunctionAddressForPlatform(platform, name));
}
