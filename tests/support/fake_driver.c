// An OpenCL driver that only describes one device. It also serves as a vendor's own libOpenCL.so.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef EXTENSIONS
#define EXTENSIONS "cl_khr_fp16"
#endif

static void *dispatch[256];
static struct {
    void **dispatch;
} platform = {dispatch}, device = {dispatch};

static int answer(const char *text, size_t size, void *value, size_t *needed) {
    if (needed) *needed = strlen(text) + 1;
    if (value && size > strlen(text)) strcpy(value, text);
    return 0;
}

static int platform_info(void *self, unsigned query, size_t size, void *value, size_t *needed) {
    enum { VERSION = 0x901, PLATFORM_EXTENSIONS = 0x904 };
    const char *text = query == VERSION               ? "OpenCL 1.2 "
                       : query == PLATFORM_EXTENSIONS ? "cl_khr_icd"
                                                      : "Fake";
    return answer(text, size, value, needed);
}

static int numbers(const size_t *words, size_t count, size_t size, void *value, size_t *needed) {
    if (needed) *needed = count * sizeof *words;
    if (value) memcpy(value, words, size < count * sizeof *words ? size : count * sizeof *words);
    return 0;
}

static int device_info(void *self, unsigned query, size_t size, void *value, size_t *needed) {
    enum { TYPE = 0x1000, DIMENSIONS = 0x1003, MOST_ITEMS, EXTENTS, LOCAL_MEMORY = 0x1023, NAME = 0x102B };
    enum { VENDOR = 0x102C, DRIVER, PROFILE, VERSION, DEVICE_EXTENSIONS, PLATFORM, LANGUAGE = 0x103D };
    enum { GPU = 4 };
    switch (query) {
    case NAME: return answer("Fake-G52", size, value, needed);
    case VENDOR:
    case DRIVER: return answer("Fake", size, value, needed);
    case PROFILE: return answer("FULL_PROFILE", size, value, needed);
    case VERSION: return answer("OpenCL 1.2 ", size, value, needed);
    case LANGUAGE: return answer("OpenCL C 1.2 ", size, value, needed);
    case DEVICE_EXTENSIONS: return answer(EXTENSIONS, size, value, needed);
    case TYPE: return numbers((size_t[]){GPU}, 1, size, value, needed);
    case DIMENSIONS: return numbers((size_t[]){3}, 1, size, value, needed);
    case MOST_ITEMS: return numbers((size_t[]){256}, 1, size, value, needed);
    case EXTENTS: return numbers((size_t[]){256, 256, 256}, 3, size, value, needed);
    case LOCAL_MEMORY: return numbers((size_t[]){32768}, 1, size, value, needed);
    case PLATFORM: return numbers((size_t[]){(size_t)&platform}, 1, size, value, needed);
    default: return numbers((size_t[]){0}, 1, size, value, needed);
    }
}

static int devices(void *self, unsigned long long type, unsigned room, void **list, unsigned *count) {
#ifdef NO_DEVICE
    return -1;
#endif
    if (list && room) *list = &device;
    if (count) *count = 1;
    return 0;
}

static int platforms(unsigned room, void **list, unsigned *count) {
#ifdef FIRST
    FIRST;
#endif
    dispatch[1] = platform_info, dispatch[2] = devices, dispatch[3] = device_info;
    if (list && room) *list = &platform;
    if (count) *count = 1;
    return 0;
}

#define EXPORT(name, function) extern __typeof__(function) name __attribute__((alias(#function)));
EXPORT(clGetPlatformIDs, platforms)
EXPORT(clGetPlatformInfo, platform_info)
EXPORT(clGetDeviceIDs, devices)
EXPORT(clGetDeviceInfo, device_info)

void *clGetExtensionFunctionAddress(const char *name) {
#ifndef NO_ICD
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return platforms;
#endif
    return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}
