// An OpenCL driver that only describes one device. It also serves as a vendor's own libOpenCL.so.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef EXTENSIONS
#define EXTENSIONS "cl_khr_fp16"
#endif

static void* dispatch[256];
static struct { void** dispatch; } platform = {dispatch}, device = {dispatch};

static int answer(const char* text, size_t size, void* value, size_t* needed) {
    if (needed) *needed = strlen(text) + 1;
    if (value && size > strlen(text)) strcpy(value, text);
    return 0;
}

static int platform_info(void* self, unsigned query, size_t size, void* value, size_t* needed) {
    enum { VERSION = 0x901, PLATFORM_EXTENSIONS = 0x904 };
    const char* text = query == VERSION ? "OpenCL 1.2 " : query == PLATFORM_EXTENSIONS ? "cl_khr_icd" : "Fake";
    return answer(text, size, value, needed);
}

static int device_info(void* self, unsigned query, size_t size, void* value, size_t* needed) {
    enum { DEVICE_EXTENSIONS = 0x1030 };
    return answer(query == DEVICE_EXTENSIONS ? EXTENSIONS : "Fake-G52", size, value, needed);
}

static int devices(void* self, unsigned long long type, unsigned room, void** list, unsigned* count) {
#ifdef NO_DEVICE
    return -1;
#endif
    if (list && room) *list = &device;
    if (count) *count = 1;
    return 0;
}

static int platforms(unsigned room, void** list, unsigned* count) {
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

void* clGetExtensionFunctionAddress(const char* name) {
#ifndef NO_ICD
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return platforms;
#endif
    return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}
