// Reports a process that reaches the driver without the layer, as through a loader that is linked statically.
// The layer is then not there to say so, so this is a library of its own, preloaded into every process.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *driver, *layer; // copies, since a process may change its environment

__attribute__((constructor)) static void watch(void) {
    const char *drivers_path = getenv("CLPORT_LAYER_DRIVER"), *layers_path = getenv("CLPORT_LAYER_LIBRARY");
    // clport's own commands unset CLPORT_LAYER_SERVER, to see the device as it is.
    if (!drivers_path || !layers_path || !getenv("CLPORT_LAYER_SERVER")) return;
    driver = strdup(drivers_path);
    layer = strdup(layers_path);
}

static bool is_loaded(const char *path) { return dlopen(path, RTLD_LAZY | RTLD_NOLOAD); }

__attribute__((destructor)) static void report(void) {
    if (!driver || !layer || !is_loaded(driver) || is_loaded(layer)) return;
    fprintf(stderr,
            "clport: error: %s loaded %s without clport's layer, so none of its OpenCL sources were ported\n"
            "  help: have it open libOpenCL.so.1 by name and keep OPENCL_LAYERS, or use `clport rewrite`\n",
            program_invocation_short_name, driver);
}
