#include "host.h"

static bool is_found_as(cl_device_type type) {
    cl_uint count = 0;
    const cl_int status = clGetDeviceIDs(platform, type, 0, NULL, &count);
    if (!getenv("OPENCL_LAYERS")) return count; // PoCL alone makes contexts that have no device
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    const cl_context made = clCreateContextFromType(properties, type, NULL, NULL, NULL);
    EXPECT(status, count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND);
    EXPECT(!!made, count);
    if (made) OK(clReleaseContext(made));
    return count;
}

// Prints a name and a value on each line.
SCENARIO(describe) {
    cl_uint platforms;
    size_t size, sizes[8];
    OK(clGetPlatformIDs(0, NULL, &platforms));
    EXPECT(platforms, 1);
    CHECK(is_found_as(CL_DEVICE_TYPE_DEFAULT) && !is_found_as(CL_DEVICE_TYPE_ACCELERATOR));
    CHECK(clGetDeviceIDs(platform, 0, 0, NULL, &platforms));
    EXPECT(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 1, sizes, NULL), CL_INVALID_VALUE);
    EXPECT(is_found_as(CL_DEVICE_TYPE_CPU), !is_found_as(CL_DEVICE_TYPE_GPU));
    EXPECT(ASK(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE),
           is_found_as(CL_DEVICE_TYPE_GPU) ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);

    printf("type %s\n", is_found_as(CL_DEVICE_TYPE_GPU) ? "GPU" : "CPU");
    printf("platform %s\n", ASK_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VENDOR));
    printf("name %s\n", ASK_TEXT(clGetDeviceInfo, device, CL_DEVICE_NAME));
    printf("vendor %s\n", ASK_TEXT(clGetDeviceInfo, device, CL_DEVICE_VENDOR));
    printf("id %x\n", ASK(cl_uint, clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID));
    printf("driver %s\n", ASK_TEXT(clGetDeviceInfo, device, CL_DRIVER_VERSION));
    printf("extensions %s\n", ASK_TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS));

    cl_name_version versioned[128];
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof versioned, versioned, &size));
    printf("versioned");
    for (size_t i = 0; i < size / sizeof *versioned; ++i) printf(" %s", versioned[i].name);
    if (clGetDeviceInfo(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, &size)) size = 0;
    printf("\nsizes");
    for (size_t i = 0; i < size / sizeof *sizes; ++i) printf(" %zu", sizes[i]);
    printf("\n");
}
