// The part of OpenCL's interface that the layer uses, so that building it needs no OpenCL headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_sampler *cl_sampler;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef void (*OnBuilt)(cl_program, void *);
typedef void (*OnError)(const char *, const void *, size_t, void *);

enum {
    CL_SUCCESS = 0,
    CL_DEVICE_NOT_FOUND = -1,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_BUILD_PROGRAM_FAILURE = -11,
    CL_COMPILE_PROGRAM_FAILURE = -15,
    CL_LINK_PROGRAM_FAILURE = -17,
    CL_INVALID_VALUE = -30,
    CL_INVALID_DEVICE_TYPE = -31,
    CL_INVALID_COMMAND_QUEUE = -36,
    CL_INVALID_BINARY = -42,
    CL_INVALID_PROGRAM = -44,
    CL_INVALID_PROGRAM_EXECUTABLE = -45,
    CL_INVALID_KERNEL = -48,
    CL_INVALID_WORK_DIMENSION = -53,
    CL_INVALID_WORK_GROUP_SIZE = -54,
    CL_INVALID_OPERATION = -59,
    CL_INVALID_GLOBAL_WORK_SIZE = -63,
    CL_BUILD_ERROR = -2,

    CL_COMPLETE = 0,
    CL_DEVICE_TYPE_DEFAULT = 1,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_QUEUE_ON_DEVICE = 4,
    CL_PLATFORM_VERSION = 0x0901,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_MAX_NUM_SUB_GROUPS = 0x105C,
    CL_CONTEXT_PLATFORM = 0x1084,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_MEM_TYPE = 0x1100,
    CL_MEM_SIZE = 0x1102,
    CL_IMAGE_FORMAT = 0x1110,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_IMAGE_WIDTH = 0x1114,
    CL_IMAGE_HEIGHT = 0x1115,
    CL_IMAGE_DEPTH = 0x1116,
    CL_IMAGE_ARRAY_SIZE = 0x1117,
    CL_SAMPLER_NORMALIZED_COORDS = 0x1152,
    CL_SAMPLER_ADDRESSING_MODE = 0x1153,
    CL_SAMPLER_FILTER_MODE = 0x1154,
    CL_PROGRAM_REFERENCE_COUNT = 0x1160,
    CL_PROGRAM_CONTEXT = 0x1161,
    CL_PROGRAM_NUM_DEVICES = 0x1162,
    CL_PROGRAM_SOURCE = 0x1164,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_NUM_KERNELS = 0x1167,
    CL_PROGRAM_KERNEL_NAMES = 0x1168,
    CL_PROGRAM_BUILD_STATUS = 0x1181,
    CL_PROGRAM_BUILD_OPTIONS = 0x1182,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_KERNEL_PROGRAM = 0x1194,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE = 0x11B1,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x11B3,
    CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT = 0x11B8,
    CL_KERNEL_MAX_NUM_SUB_GROUPS = 0x11B9,
    CL_KERNEL_COMPILE_NUM_SUB_GROUPS = 0x11BA,
    CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE = 0x2033,
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE = 0x2034,
    CL_KERNEL_SPILL_MEM_SIZE_INTEL = 0x4109,
    CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL = 0x410A,
    CL_LAYER_API_VERSION = 0x4240,
    CL_LAYER_NAME = 0x4241,
    CL_LAYER_API_VERSION_100 = 100,
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFFu

// The end of each query: what is asked, and where the answer goes.
#define QUERY cl_uint name, size_t room, void *value, size_t *size
#define ASKED name, room, value, size
#define DEVICES cl_uint device_count, const cl_device_id *devices
#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event

// Each row is a function's place in a dispatch table, its result, its name less `cl`, and its parameters.
// clang-format off
#define HOOKED(F) \
    F(0, cl_int, GetPlatformIDs, cl_uint room, cl_platform_id *platforms, cl_uint *count) \
    F(1, cl_int, GetPlatformInfo, cl_platform_id platform, QUERY) \
    F(2, cl_int, GetDeviceIDs, cl_platform_id platform, cl_ulong type, cl_uint room, cl_device_id *devices, \
      cl_uint *count) \
    F(3, cl_int, GetDeviceInfo, cl_device_id device, QUERY) \
    F(5, cl_context, CreateContextFromType, const intptr_t *properties, cl_ulong type, OnError notify, \
      void *data, cl_int *status) \
    F(9, cl_command_queue, CreateCommandQueue, cl_context context, cl_device_id device, cl_ulong flags, \
      cl_int *status) \
    F(10, cl_int, RetainCommandQueue, cl_command_queue queue) \
    F(11, cl_int, ReleaseCommandQueue, cl_command_queue queue) \
    F(12, cl_int, GetCommandQueueInfo, cl_command_queue queue, QUERY) \
    F(26, cl_program, CreateProgramWithSource, cl_context context, cl_uint count, const char **strings, \
      const size_t *lengths, cl_int *status) \
    F(27, cl_program, CreateProgramWithBinary, cl_context context, DEVICES, const size_t *lengths, \
      const unsigned char **binaries, cl_int *statuses, cl_int *status) \
    F(28, cl_int, RetainProgram, cl_program handle) \
    F(29, cl_int, ReleaseProgram, cl_program handle) \
    F(30, cl_int, BuildProgram, cl_program handle, DEVICES, const char *options, OnBuilt notify, void *data) \
    F(32, cl_int, GetProgramInfo, cl_program handle, QUERY) \
    F(33, cl_int, GetProgramBuildInfo, cl_program handle, cl_device_id device, QUERY) \
    F(34, cl_kernel, CreateKernel, cl_program handle, const char *name, cl_int *status) \
    F(35, cl_int, CreateKernelsInProgram, cl_program handle, cl_uint room, cl_kernel *kernels, \
      cl_uint *count) \
    F(36, cl_int, RetainKernel, cl_kernel handle) \
    F(37, cl_int, ReleaseKernel, cl_kernel handle) \
    F(38, cl_int, SetKernelArg, cl_kernel handle, cl_uint index, size_t size, const void *value) \
    F(39, cl_int, GetKernelInfo, cl_kernel handle, QUERY) \
    F(40, cl_int, GetKernelWorkGroupInfo, cl_kernel handle, cl_device_id device, QUERY) \
    F(45, cl_int, GetEventProfilingInfo, cl_event event, QUERY) \
    F(59, cl_int, EnqueueNDRangeKernel, cl_command_queue queue, cl_kernel handle, cl_uint dimensions, \
      const size_t *offset, const size_t *global, const size_t *local, EVENTS) \
    F(60, cl_int, EnqueueTask, cl_command_queue queue, cl_kernel handle, EVENTS) \
    F(65, void *, GetExtensionFunctionAddress, const char *name) \
    F(84, cl_event, CreateUserEvent, cl_context context, cl_int *status) \
    F(85, cl_int, SetUserEventStatus, cl_event event, cl_int execution_status) \
    F(98, cl_int, CompileProgram, cl_program handle, DEVICES, const char *options, cl_uint header_count, \
      const cl_program *headers, const char **names, OnBuilt notify, void *data) \
    F(99, cl_program, LinkProgram, cl_context context, DEVICES, const char *options, cl_uint count, \
      const cl_program *inputs, OnBuilt notify, void *data, cl_int *status) \
    F(107, void *, GetExtensionFunctionAddressForPlatform, cl_platform_id platform, const char *name) \
    F(123, cl_command_queue, CreateCommandQueueWithProperties, cl_context context, cl_device_id device, \
      const cl_ulong *properties, cl_int *status) \
    F(134, cl_int, SetKernelArgSVMPointer, cl_kernel handle, cl_uint index, const void *pointer) \
    F(135, cl_int, SetKernelExecInfo, cl_kernel handle, cl_uint name, size_t size, const void *value) \
    F(136, cl_int, GetKernelSubGroupInfoKHR, cl_kernel handle, cl_device_id device, cl_uint name, \
      size_t given_size, const void *given, size_t room, void *value, size_t *size) \
    F(137, cl_kernel, CloneKernel, cl_kernel handle, cl_int *status) \
    F(142, cl_int, GetKernelSubGroupInfo, cl_kernel handle, cl_device_id device, cl_uint name, \
      size_t given_size, const void *given, size_t room, void *value, size_t *size)

#define CALLED(F) \
    F(4, cl_context, CreateContext, const intptr_t *properties, DEVICES, OnError notify, void *data, \
      cl_int *status) \
    F(20, cl_int, GetMemObjectInfo, cl_mem memory, QUERY) \
    F(21, cl_int, GetImageInfo, cl_mem image, QUERY) \
    F(25, cl_int, GetSamplerInfo, cl_sampler sampler, QUERY) \
    F(41, cl_int, WaitForEvents, cl_uint count, const cl_event *events) \
    F(42, cl_int, GetEventInfo, cl_event event, QUERY) \
    F(43, cl_int, RetainEvent, cl_event event) \
    F(44, cl_int, ReleaseEvent, cl_event event) \
    F(48, cl_int, EnqueueReadBuffer, cl_command_queue queue, cl_mem buffer, cl_uint blocks, size_t offset, \
      size_t size, void *to, EVENTS) \
    F(51, cl_int, EnqueueReadImage, cl_command_queue queue, cl_mem image, cl_uint blocks, \
      const size_t *origin, const size_t *region, size_t row_pitch, size_t slice_pitch, void *to, EVENTS)
// clang-format on

#define DISPATCH_ENTRIES 143
