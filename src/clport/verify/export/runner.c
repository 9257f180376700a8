// Checks the ports that `clport verify --export` wrote beside this file, on a device of this machine.
//
//     cc -O2 runner.c -o runner -ldl && ./runner
//
// It needs C99 and POSIX. libOpenCL is opened at run time, and only in child processes, so that a driver
// which crashes or hangs costs one launch. clport's `verify/export/plan.py` describes plan.txt.
#define _POSIX_C_SOURCE 200809L

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PLAN "plan.txt"
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define APPEND(array, count) \
    ((array) = resize(array, ((count) + 1) * sizeof *(array)), memset(&(array)[count], 0, sizeof *(array)))

enum { PLAN_VERSION = 1, SHOWN = 5, DEVICE_TIMEOUT_S = 60, LONGEST_TIMEOUT_S = 86400, MOST_DEVICES = 64 };

// Each is also an exit status.
typedef enum { PASSED, FAILED, ERROR } Status;
static const char *const STATUSES[] = {"passed", "failed", "error"};

static struct {
    const char *device, *library;
    int level;
    double timeout;
    bool lists;
} settings;

// What a child tells its parent, in one byte: a verdict to count, or the end of a step.
typedef enum {
    AT_LEVEL_1,
    AT_LEVEL_2,
    A_FAILURE,
    AN_ERROR,
    NEXT_STEP,
    LAST_STEP,
    GAVE_UP,
    CRASHED,
    HUNG
} Event;

static int to_parent = -1;
static size_t totals[AN_ERROR + 1];

static void tell(Event event) {
    const unsigned char byte = (unsigned char)event;
    if (to_parent < 0 && event <= AN_ERROR) totals[event]++;
    if (to_parent >= 0 && write(to_parent, &byte, 1) != 1) _exit(ERROR);
}

// ---- Text and files ----

static void die(const char *form, ...) {
    va_list values;
    va_start(values, form);
    fputs("runner: error: ", stderr);
    vfprintf(stderr, form, values);
    fputc('\n', stderr);
    va_end(values);
    tell(GAVE_UP);
    _exit(ERROR);
}

static void *resize(void *block, size_t size) {
    if (!(block = realloc(block, size ? size : 1))) die("out of memory");
    return block;
}

static char *format(const char *form, ...) {
    va_list values;
    va_start(values, form);
    size_t size = (size_t)vsnprintf(NULL, 0, form, values) + 1;
    va_end(values);
    char *text = resize(NULL, size);
    va_start(values, form);
    vsnprintf(text, size, form, values);
    va_end(values);
    return text;
}

// Blanks the characters of a driver's text that a terminal would obey.
static char *printable(char *text) {
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\n' && *at != '\t') *at = ' ';
    return text;
}

// Returns a file's bytes with a zero after them, or null.
static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long length = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    char *bytes = length < 0 ? NULL : malloc((size_t)length + 1);
    rewind(file);
    if (bytes && fread(bytes, 1, (size_t)length, file) == (size_t)length) {
        bytes[ *size = (size_t)length] = 0;
    } else {
        free(bytes);
        bytes = NULL;
    }
    fclose(file);
    return bytes;
}

// ---- The part of OpenCL 1.2 that is used ----

typedef void *Handle;
typedef struct {
    uint32_t order, channel;
} ImageFormat;
typedef struct {
    uint32_t type;
    size_t width, height, depth, layers, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
    Handle buffer;
} ImageDescription;

enum {
    CL_INVALID_PROGRAM_EXECUTABLE = -45,
    CL_DEVICE_TYPE_CPU = 2,
    CL_DEVICE_TYPE_GPU = 4,
    CL_MEM_READ_WRITE = 1,
    CL_MEM_COPY_HOST_PTR = 32,
    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
    CL_DEVICE_IMAGE2D_MAX_WIDTH = 0x1011,
    CL_DEVICE_IMAGE2D_MAX_HEIGHT = 0x1012,
    CL_DEVICE_IMAGE_SUPPORT = 0x1016,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_NAME = 0x102B,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_IMAGE_MAX_BUFFER_SIZE = 0x1040,
    CL_CONTEXT_PLATFORM = 0x1084,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6,
    CL_PROGRAM_KERNEL_NAMES = 0x1168,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE = 0x11B1,
    CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2,
};

#define QUERY uint32_t, size_t, void *, size_t *
#define EVENTS uint32_t, const Handle *, Handle *
#define FUNCTIONS(X) \
    X(int32_t, GetPlatformIDs, uint32_t, Handle *, uint32_t *) \
    X(int32_t, GetPlatformInfo, Handle, QUERY) \
    X(int32_t, GetDeviceIDs, Handle, uint64_t, uint32_t, Handle *, uint32_t *) \
    X(int32_t, GetDeviceInfo, Handle, QUERY) \
    X(Handle, CreateContext, const intptr_t *, uint32_t, const Handle *, void *, void *, int32_t *) \
    X(Handle, CreateCommandQueue, Handle, Handle, uint64_t, int32_t *) \
    X(Handle, CreateProgramWithSource, Handle, uint32_t, const char **, const size_t *, int32_t *) \
    X(int32_t, BuildProgram, Handle, uint32_t, const Handle *, const char *, void *, void *) \
    X(int32_t, GetProgramInfo, Handle, QUERY) \
    X(int32_t, GetProgramBuildInfo, Handle, Handle, QUERY) \
    X(Handle, CreateKernel, Handle, const char *, int32_t *) \
    X(int32_t, GetKernelInfo, Handle, QUERY) \
    X(int32_t, GetKernelWorkGroupInfo, Handle, Handle, QUERY) \
    X(int32_t, SetKernelArg, Handle, uint32_t, size_t, const void *) \
    X(Handle, CreateBuffer, Handle, uint64_t, size_t, void *, int32_t *) \
    X(Handle, CreateImage, Handle, uint64_t, const ImageFormat *, const ImageDescription *, void *, \
      int32_t *) \
    X(Handle, CreateSampler, Handle, uint32_t, uint32_t, uint32_t, int32_t *) \
    X(int32_t, EnqueueNDRangeKernel, Handle, Handle, uint32_t, const size_t *, const size_t *, \
      const size_t *, EVENTS) \
    X(int32_t, EnqueueReadBuffer, Handle, Handle, uint32_t, size_t, size_t, void *, EVENTS) \
    X(int32_t, EnqueueReadImage, Handle, Handle, uint32_t, const size_t *, const size_t *, size_t, size_t, \
      void *, EVENTS) \
    X(int32_t, Finish, Handle) \
    X(int32_t, ReleaseMemObject, Handle)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
static struct {
    FUNCTIONS(DECLARE)
} cl;

static void load_opencl(void) {
    const char *const usual[] = {
        "libOpenCL.so.1",
        "libOpenCL.so",
        sizeof(void *) == 8 ? "/vendor/lib64/libOpenCL.so" : "/vendor/lib/libOpenCL.so",
        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    };
    void *library = dlopen(settings.library ? settings.library : usual[0], RTLD_NOW), *address;
    const char *cause = library ? "" : format("%s", dlerror());
    for (size_t i = 1; !library && !settings.library && i < COUNT(usual); i++)
        library = dlopen(usual[i], RTLD_NOW);
    if (!library) die("cannot load OpenCL (%s); give its path with --library", cause);
#define LOAD(result, name, ...) \
    if (!(address = dlsym(library, "cl" #name))) die("the OpenCL library has no cl" #name); \
    memcpy(&cl.name, &address, sizeof address);
    FUNCTIONS(LOAD)
}

// ---- The plan ----

// Zero is no limit.
typedef struct {
    const char *of;
    size_t local_memory, items, extents[3], lacks_images, image_2d[2], image_buffer;
} Limits;

typedef enum { VALUE, LOCAL, NULL_POINTER, SAMPLER, SAME, BUFFER, IMAGE } Kind;
static const char *const KINDS[] = {"value", "local", "null", "sampler", "same", "buffer", "image"};
typedef enum { SIGNED, UNSIGNED, FLOAT } Scalar;
static const char *const SCALARS[] = {"i", "u", "f"};

typedef struct {
    Kind kind;
    size_t size; // in bytes
    const char *bytes; // of a value
    size_t owner; // the argument that has the same memory
    size_t sampler[3]; // whether it is normalized, its addressing and its filter
    size_t image_type, order, channel, extents[3];
    const char *name, *input, *expected; // with no expected file, it is not compared
    Scalar scalar;
    size_t scalar_size, width, steps;
    double relative, absolute;
    Handle handle, storage; // the second is the buffer behind an image
    char *host;
} Argument;

typedef struct {
    Status status;
    int level;
    const char *reason; // why no higher
} Verdict;

typedef struct {
    const char *kernel, *title;
    double timeout;
    Verdict best; // what it gets if the device does no wrong; at level 0 it cannot be run
    size_t dimensions, global[3], local[3], offset[3];
    Argument *arguments;
    size_t argument_count;
} Launch;

typedef struct {
    const char *file, *defines, *port, *options; // with no port, only its verdicts are known
    double timeout;
    bool file_has_launches;
    Limits limits;
    Launch *launches;
    const char **lost; // the original's kernels that the port does not mention
    size_t launch_count, lost_count;
} Program;

static char *cursor;

static void damaged(void) { die(PLAN " is damaged; export it again"); }

// Returns the next word, with its %XX escapes undone. A lone `%` is the empty word.
static char *sized_word(size_t *size) {
    cursor += strspn(cursor, " \r\n");
    char *start = cursor, *end = cursor + strcspn(cursor, " \r\n"), *out = start;
    if (start == end) damaged();
    cursor = *end ? end + 1 : end;
    for (const char *in = start + (end - start == 1 && *start == '%'); in < end; in++) {
        if (*in != '%') {
            *out++ = *in;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2])) damaged();
        const char digits[] = {in[1], in[2], 0};
        *out++ = (char)strtol(digits, NULL, 16);
        in += 2;
    }
    *out = 0;
    *size = (size_t)(out - start);
    return start;
}

static char *word(void) {
    size_t size;
    return sized_word(&size);
}

static size_t number(void) {
    char *end, *text = word();
    unsigned long long value = strtoull(text, &end, 10);
    if (*end || !isdigit((unsigned char)*text)) damaged();
    if ((size_t)value != value) die(PLAN " has the size %s, which is too large for this machine", text);
    return (size_t)value;
}

static void numbers(size_t *values, size_t count) {
    while (count--) *values++ = number();
}

static double real(void) {
    char *end, *text = word();
    double value = strtod(text, &end);
    if (*end || end == text) damaged();
    return value;
}

static int index_in(const char *text, const char *const *choices, size_t count) {
    while (count--)
        if (!strcmp(text, choices[count])) return (int)count;
    damaged();
    return 0;
}

static void read_memory(Argument *memory) {
    memory->name = word();
    memory->size = number();
    memory->input = word();
    memory->expected = word();
    memory->scalar = (Scalar)index_in(word(), SCALARS, COUNT(SCALARS));
    size_t size = memory->scalar_size = number();
    memory->width = number();
    memory->steps = number();
    memory->relative = real();
    memory->absolute = real();
    if (!memory->width || !size || size > 8 || (size & (size - 1)) || memory->size % size) damaged();
}

static void read_argument(Argument *argument, Kind kind) {
    switch (argument->kind = kind) {
    case VALUE: argument->bytes = sized_word(&argument->size); break;
    case LOCAL: argument->size = number(); break;
    case NULL_POINTER: break;
    case SAMPLER: numbers(argument->sampler, 3); break;
    case SAME: argument->owner = number(); break;
    case BUFFER: read_memory(argument); break;
    case IMAGE:
        read_memory(argument);
        argument->image_type = number();
        argument->order = number();
        argument->channel = number();
        numbers(argument->extents, 3);
    }
}

static void read_launch(Launch *launch) {
    launch->kernel = word();
    launch->title = word();
    launch->best.status = (Status)index_in(word(), STATUSES, COUNT(STATUSES));
    launch->best.level = (int)number();
    launch->best.reason = word();
    if (launch->best.level < 0 || launch->best.level > 2) damaged();
    if (!launch->best.level) return;
    launch->timeout = real();
    if ((launch->dimensions = number()) > 3) damaged();
    numbers(launch->global, 3);
    numbers(launch->local, 3);
    numbers(launch->offset, 3);
    for (size_t count = number(); count--; launch->argument_count++) {
        APPEND(launch->arguments, launch->argument_count);
        read_argument(&launch->arguments[launch->argument_count],
                      (Kind)index_in(word(), KINDS, COUNT(KINDS)));
    }
    for (size_t i = 0; i < launch->argument_count; i++)
        if (launch->arguments[i].owner >= launch->argument_count) damaged();
}

static void read_program(Program *program) {
    program->file = word();
    program->defines = word();
    program->port = word();
    program->options = word();
    program->timeout = real();
    program->file_has_launches = number();
    Limits *limits = &program->limits;
    limits->of = word();
    limits->local_memory = number();
    limits->items = number();
    numbers(limits->extents, 3);
    limits->lacks_images = number();
    numbers(limits->image_2d, 2);
    limits->image_buffer = number();
}

static Program *read_plan(size_t *count) {
    size_t size;
    if (!(cursor = read_file(PLAN, &size))) die("cannot read " PLAN "; give the folder of the export");
    if (strcmp(word(), "clport-export")) damaged();
    if (number() != PLAN_VERSION) die(PLAN " is for another version of this program; build runner.c again");
    const uint16_t one = 1;
    const char *const orders[] = {"big", "little"};
    if (index_in(word(), orders, 2) != *(const char *)&one) die("the data has another byte order");
    int demanded = (int)number();
    if (!settings.level) settings.level = demanded;

    Program *programs = NULL, *last = NULL;
    for (const char *record; strcmp(record = word(), "end");) {
        if (!strcmp(record, "program")) {
            APPEND(programs, *count);
            read_program(last = &programs[(*count)++]);
        } else if (last && !strcmp(record, "launch")) {
            APPEND(last->launches, last->launch_count);
            read_launch(&last->launches[last->launch_count++]);
        } else if (last && !strcmp(record, "lost")) {
            APPEND(last->lost, last->lost_count);
            last->lost[last->lost_count++] = word();
        } else {
            damaged();
        }
    }
    return programs;
}

// ---- The report ----

static FILE *report; // standard output, which drivers and kernels cannot reach

// Prints and counts a verdict. In a file with launches, only they are held to the demanded level.
static void conclude(const Program *program, const char *title, bool is_launch, Verdict verdict) {
    if (verdict.status == PASSED && verdict.level < settings.level &&
        (is_launch || !program->file_has_launches))
        verdict = (Verdict){ERROR, verdict.level,
                            format("level %d was not reached: %s", settings.level, verdict.reason)};
    fprintf(report, "%-6s  %-5d  %s%s%s%s%s\n", STATUSES[verdict.status], verdict.level, program->file,
            *title ? "  " : "", title, *verdict.reason ? ": " : "", verdict.reason);
    fflush(report);
    if (verdict.status == PASSED) tell(verdict.level == 2 ? AT_LEVEL_2 : AT_LEVEL_1);
    else tell(verdict.status == FAILED ? A_FAILURE : AN_ERROR);
}

static Status summarize(void) {
    if (totals[AT_LEVEL_2])
        fprintf(report, "%zu passed at level 2 (matches the original); ", totals[AT_LEVEL_2]);
    if (totals[AT_LEVEL_1]) fprintf(report, "%zu passed at level 1 (builds); ", totals[AT_LEVEL_1]);
    fprintf(report, "%s%zu failed", totals[AT_LEVEL_1] + totals[AT_LEVEL_2] ? "" : "0 passed; ",
            totals[A_FAILURE]);
    if (totals[AN_ERROR]) fprintf(report, "; %zu could not be checked", totals[AN_ERROR]);
    fputc('\n', report);
    if (fflush(report) || ferror(report)) die("cannot write the report");
    return totals[AN_ERROR] ? ERROR : totals[A_FAILURE] ? FAILED : PASSED;
}

// ---- Devices ----

typedef struct {
    Handle platform, id;
    char name[256], platform_name[256], driver[256];
    const char *type;
} Device;

static Device devices[MOST_DEVICES], *device;
static size_t device_count;

static void add_device(Handle platform, Handle id) {
    Device *added = &devices[device_count++];
    uint64_t type = 0;
    added->platform = platform;
    added->id = id;
    cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof added->platform_name - 1, added->platform_name,
                       NULL);
    cl.GetDeviceInfo(id, CL_DEVICE_NAME, sizeof added->name - 1, added->name, NULL);
    cl.GetDeviceInfo(id, CL_DRIVER_VERSION, sizeof added->driver - 1, added->driver, NULL);
    cl.GetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    printable(added->platform_name), printable(added->name), printable(added->driver);
    type &= CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU; // Oclgrind claims every type, and so has none
    added->type = type == CL_DEVICE_TYPE_GPU ? "gpu" : type == CL_DEVICE_TYPE_CPU ? "cpu" : "";
}

static void find_devices(void) {
    Handle platforms[MOST_DEVICES], ids[MOST_DEVICES];
    uint32_t platform_count = 0, count;
    load_opencl();
    if (cl.GetPlatformIDs(MOST_DEVICES, platforms, &platform_count)) platform_count = 0;
    for (uint32_t p = 0; p < platform_count && p < MOST_DEVICES; p++) {
        if (cl.GetDeviceIDs(platforms[p], 0xFFFFFFFF, MOST_DEVICES, ids, &count)) continue;
        for (uint32_t d = 0; d < count && device_count < MOST_DEVICES; d++) add_device(platforms[p], ids[d]);
    }
    if (!device_count) die("no OpenCL device found");
}

static char *lowered(const char *text) {
    char *copy = format("%s", text);
    for (char *at = copy; *at; at++) *at = (char)tolower((unsigned char)*at);
    return copy;
}

// Returns how well `wanted` names a device, from 4 for its number to 0 for not at all.
static int fit(size_t index, const char *wanted) {
    const Device *each = &devices[index];
    const char *name = lowered(each->name), *platform = lowered(each->platform_name);
    if (!wanted) return !strcmp(each->type, "gpu") ? 3 : strcmp(platform, "oclgrind") ? 2 : 1;
    wanted = lowered(wanted);
    if (!strcmp(wanted, format("%zu", index))) return 4;
    if (isdigit((unsigned char)*wanted) && !wanted[1]) return 0;
    if (!strcmp(wanted, name) || !strcmp(wanted, each->type)) return 3;
    if (!strcmp(platform, "portable computing language")) platform = "portable computing language, pocl";
    return strstr(platform, wanted) ? 2 : strstr(name, wanted) ? 1 : 0;
}

static void choose_device(void) {
    int best = 0, ties = 0;
    find_devices();
    for (size_t i = 0; i < device_count; i++) {
        int each = fit(i, settings.device);
        if (each > best) best = each, ties = 0, device = &devices[i];
        else if (each == best) ties++;
    }
    if (!best) die("no device matches '%s'; --list shows them", settings.device);
    if (ties && settings.device)
        die("'%s' matches several devices; give a number from --list", settings.device);
}

static Limits device_limits(void) {
    Limits limits = {.of = device->name};
    uint64_t local_memory = 0;
    uint32_t has_images = 0;
    size_t extents[16] = {0};
    cl.GetDeviceInfo(device->id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local_memory, &local_memory, NULL);
    cl.GetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t), &limits.items, NULL);
    cl.GetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof extents, extents, NULL);
    cl.GetDeviceInfo(device->id, CL_DEVICE_IMAGE_SUPPORT, sizeof has_images, &has_images, NULL);
    cl.GetDeviceInfo(device->id, CL_DEVICE_IMAGE2D_MAX_WIDTH, sizeof(size_t), &limits.image_2d[0], NULL);
    cl.GetDeviceInfo(device->id, CL_DEVICE_IMAGE2D_MAX_HEIGHT, sizeof(size_t), &limits.image_2d[1], NULL);
    cl.GetDeviceInfo(device->id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, sizeof(size_t), &limits.image_buffer, NULL);
    memcpy(limits.extents, extents, sizeof limits.extents);
    limits.local_memory = (size_t)local_memory;
    limits.lacks_images = !has_images;
    return limits;
}

// ---- Level 1: the port builds, within the limits ----

typedef struct {
    const char *name;
    Handle handle;
} Kernel;

static Handle context, queue;
static Kernel *kernels;
static size_t kernel_count;
static bool has_refused; // after which a driver may be of no more use

static Verdict does_not_build(const Program *program, Handle built, const char *call, int32_t error) {
    size_t size = 0;
    if (built) cl.GetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = memset(resize(NULL, size + 1), 0, size + 1);
    if (size) cl.GetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fprintf(stderr, "%s: %s gives error %d\n%s\n", program->port, call, (int)error, printable(log));
    return (Verdict){FAILED, 0, "the port does not build"};
}

static Verdict build(const Program *program) {
    size_t size;
    int32_t error;
    const char *source = read_file(program->port, &size);
    if (!source) return (Verdict){ERROR, 0, format("cannot read %s", program->port)};
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    context = cl.CreateContext(properties, 1, &device->id, NULL, NULL, &error);
    if (!error) queue = cl.CreateCommandQueue(context, device->id, 0, &error);
    if (error) return (Verdict){ERROR, 0, format("the device cannot be opened: error %d", (int)error)};

    Handle built = cl.CreateProgramWithSource(context, 1, &source, &size, &error);
    if (error) return does_not_build(program, NULL, "clCreateProgramWithSource", error);
    if ((error = cl.BuildProgram(built, 1, &device->id, program->options, NULL, NULL)))
        return does_not_build(program, built, "clBuildProgram", error);
    error = cl.GetProgramInfo(built, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    if (error == CL_INVALID_PROGRAM_EXECUTABLE) error = size = 0; // how Intel's runtime says that it has none
    if (error) return does_not_build(program, built, "clGetProgramInfo", error);
    char *names = memset(resize(NULL, size + 1), 0, size + 1), *rest;
    if (size && (error = cl.GetProgramInfo(built, CL_PROGRAM_KERNEL_NAMES, size, names, NULL)))
        return does_not_build(program, built, "clGetProgramInfo", error);
    for (char *name = strtok_r(names, ";", &rest); name; name = strtok_r(NULL, ";", &rest)) {
        APPEND(kernels, kernel_count);
        kernels[kernel_count++] =
            (Kernel){name, cl.CreateKernel(built, name, &error)}; // some drivers link now
        if (error) return does_not_build(program, built, format("clCreateKernel(%s)", name), error);
    }
    return (Verdict){PASSED, 1, ""};
}

static const Kernel *kernel_named(const char *name) {
    for (size_t i = 0; i < kernel_count; i++)
        if (!strcmp(kernels[i].name, name)) return &kernels[i];
    return NULL;
}

static bool exceeds(uint64_t value, size_t limit) { return limit && value > limit; }

static const char *image_violation(const Limits *limits, const Argument *image) {
    const size_t *size = image->extents, *most = limits->image_2d;
    if (limits->lacks_images) return format("it takes an image, and %s has none", limits->of);
    if (image->image_type == CL_MEM_OBJECT_IMAGE2D &&
        (exceeds(size[0], most[0]) || exceeds(size[1], most[1])))
        return format("it takes an image of %zux%zu pixels, and %s allows %zux%zu", size[0], size[1],
                      limits->of, most[0], most[1]);
    if (image->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER && exceeds(size[0], limits->image_buffer))
        return format("it takes an image of %zu pixels, and %s allows %zu", size[0], limits->of,
                      limits->image_buffer);
    return NULL;
}

// Returns how a kernel exceeds the limits, or null. `launch` may be null.
static const char *violation(const Limits *limits, Handle kernel, const Launch *launch) {
    uint64_t memory = 0;
    size_t size[3] = {0}, most = 0;
    cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof memory, &memory, NULL);
    cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof size, size, NULL);
    cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    if (launch && launch->local[0]) memcpy(size, launch->local, sizeof size);
    for (size_t i = 0; launch && i < launch->argument_count; i++) {
        const Argument *each = &launch->arguments[i];
        const char *fault = each->kind == IMAGE ? image_violation(limits, each) : NULL;
        if (fault) return fault;
        if (each->kind == LOCAL) memory += each->size;
    }
    const size_t items = size[0] * size[1] * size[2], *extents = limits->extents;
    if (exceeds(memory, limits->local_memory))
        return format("it needs %llu bytes of local memory, and %s has %zu", (unsigned long long)memory,
                      limits->of, limits->local_memory);
    if (exceeds(items, limits->items))
        return format("its work-group has %zu items, and %s allows %zu", items, limits->of, limits->items);
    if (exceeds(size[0], extents[0]) || exceeds(size[1], extents[1]) || exceeds(size[2], extents[2]))
        return format("its work-group is %zux%zux%zu, and %s allows %zux%zux%zu", size[0], size[1], size[2],
                      limits->of, extents[0], extents[1], extents[2]);
    if (exceeds(items, most))
        return format("its work-group has %zu items, and the driver allows it %zu", items, most);
    return NULL;
}

// Holds a kernel to the limits of the port's target, and to those of this device.
static Verdict check_limits(const Program *program, const Kernel *kernel, const Launch *launch) {
    if (!kernel) return (Verdict){FAILED, 0, "the port, as this device builds it, has no such kernel"};
    const Limits own = device_limits();
    const char *fault = violation(&program->limits, kernel->handle, launch);
    if (!fault) fault = violation(&own, kernel->handle, launch);
    return fault ? (Verdict){FAILED, 0, fault} : (Verdict){PASSED, 1, "it has no launch"};
}

static void check_if_not_launched(const Program *program, const char *kernel) {
    for (size_t i = 0; i < program->launch_count; i++)
        if (!strcmp(program->launches[i].kernel, kernel)) return;
    const char *title = format("%s%s%s", kernel, *program->defines ? " " : "", program->defines);
    conclude(program, title, false, check_limits(program, kernel_named(kernel), NULL));
}

static void check_other_kernels(const Program *program) {
    for (size_t i = 0; i < kernel_count; i++) check_if_not_launched(program, kernels[i].name);
    for (size_t i = 0; i < program->lost_count; i++)
        if (!kernel_named(program->lost[i])) check_if_not_launched(program, program->lost[i]);
    if (!kernel_count && !program->lost_count && !program->launch_count)
        conclude(program, program->defines, false,
                 (Verdict){PASSED, 1, "it has no kernel with these defines"});
}

// ---- Level 2: the port leaves every buffer as the original does ----

// Returns the bits of one scalar, with its sign extended.
static uint64_t bits_at(const Argument *memory, const char *data, size_t index) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } raw;
    const size_t size = memory->scalar_size;
    memcpy(&raw, data + index * size, size);
    const uint64_t bits = size == 1 ? raw.u8 : size == 2 ? raw.u16 : size == 4 ? raw.u32 : raw.u64;
    const uint64_t sign = memory->scalar == SIGNED ? (uint64_t)1 << (8 * size - 1) : 0;
    return (bits ^ sign) - sign;
}

static double from_half(uint64_t bits) {
    const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent ? (1024.0 + fraction) * (1u << exponent) / 0x1p25 : fraction / 0x1p24;
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static double as_real(const Argument *memory, uint64_t bits) {
    const uint32_t narrow = (uint32_t)bits;
    float single;
    double wide;
    memcpy(&single, &narrow, sizeof single);
    memcpy(&wide, &bits, sizeof wide);
    return memory->scalar_size == 2 ? from_half(bits) : memory->scalar_size == 4 ? single : wide;
}

static double magnitude(double value) { return value < 0 ? -value : value; }

static bool matches(const Argument *memory, uint64_t wanted, uint64_t actual) {
    if (memory->scalar != FLOAT) return wanted - actual <= memory->steps || actual - wanted <= memory->steps;
    const double original = as_real(memory, wanted), port = as_real(memory, actual);
    if (original == port || (isnan(original) && isnan(port))) return true;
    const volatile double part = memory->relative * magnitude(original); // not to be fused with the sum
    return isfinite(original) && magnitude(port - original) <= memory->absolute + part;
}

static char *spelled(const Argument *memory, uint64_t bits) {
    if (memory->scalar == FLOAT)
        return format("%.*g", memory->scalar_size == 8 ? 17 : 9, as_real(memory, bits));
    if (memory->scalar == SIGNED) return format("%lld", (long long)bits);
    return format("%llu", (unsigned long long)bits);
}

// Prints the first values that differ. Returns how many do, in words, or null if none does.
static const char *mismatch(const Argument *memory, const char *expected) {
    const size_t slots = memory->width == 3 ? 4 : memory->width;
    size_t wrong = 0, total = 0;
    for (size_t i = 0; i < memory->size / memory->scalar_size; i++) {
        if (i % slots >= memory->width) continue; // the fourth slot of a vector of three is undefined
        const uint64_t wanted = bits_at(memory, expected, i), actual = bits_at(memory, memory->host, i);
        total++;
        if (matches(memory, wanted, actual) || wrong++ >= SHOWN) continue;
        fprintf(stderr, "%s[%zu]%s is %s, and should be %s\n", memory->name, i / slots,
                slots > 1 ? format(".s%zx", i % slots) : "", spelled(memory, actual),
                spelled(memory, wanted));
    }
    return wrong ? format("`%s` differs from the original's in %zu of %zu values", memory->name, wrong, total)
                 : NULL;
}

static char *read_data(const char *path, size_t size) {
    size_t actual;
    char *data = read_file(path, &actual);
    if (data && actual == size) return data;
    free(data);
    return NULL;
}

static Verdict unreadable(const char *path) {
    return (Verdict){ERROR, 1, format("%s is missing, cut short or too large to load", path)};
}

static bool is_memory(const Argument *argument) {
    return argument->kind == BUFFER || argument->kind == IMAGE;
}

static int32_t create(Argument *argument) {
    int32_t error = 0;
    const size_t *sampler = argument->sampler, *size = argument->extents;
    const uint64_t copied = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    if (argument->kind == SAMPLER)
        argument->handle = cl.CreateSampler(context, sampler[0], sampler[1], sampler[2], &error);
    if (argument->kind == BUFFER)
        argument->handle = cl.CreateBuffer(context, copied, argument->size, argument->host, &error);
    if (argument->kind != IMAGE) return error;
    if (argument->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        argument->storage = cl.CreateBuffer(context, copied, argument->size, argument->host, &error);
    if (error) return error;
    const Handle storage = argument->storage;
    const ImageFormat layout = {argument->order, argument->channel};
    const ImageDescription shape = {argument->image_type, size[0], size[1], size[2], size[2],
                                    .buffer = storage};
    argument->handle = cl.CreateImage(context, storage ? CL_MEM_READ_WRITE : copied, &layout, &shape,
                                      storage ? NULL : argument->host, &error);
    return error;
}

static int32_t pass(Handle kernel, const Launch *launch, uint32_t index) {
    const Argument *argument = &launch->arguments[index];
    if (argument->kind == SAME) argument = &launch->arguments[argument->owner];
    if (argument->kind == VALUE || argument->kind == LOCAL)
        return cl.SetKernelArg(kernel, index, argument->size, argument->bytes);
    return cl.SetKernelArg(kernel, index, sizeof(Handle), &argument->handle);
}

static int32_t download(Argument *memory) {
    const size_t origin[3] = {0};
    if (memory->kind == BUFFER)
        return cl.EnqueueReadBuffer(queue, memory->handle, true, 0, memory->size, memory->host, 0, NULL,
                                    NULL);
    return cl.EnqueueReadImage(queue, memory->handle, true, origin, memory->extents, 0, 0, memory->host, 0,
                               NULL, NULL);
}

// Runs a launch, and leaves its results in each memory's `host`. Returns why the driver refused, or null.
static const char *execute(Handle kernel, Launch *launch) {
    uint32_t count = 0;
    int32_t error = cl.GetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (error || count != launch->argument_count)
        return format("the kernel takes %u arguments, not %zu", (unsigned)count, launch->argument_count);
    for (uint32_t i = 0; i < count; i++)
        if ((error = create(&launch->arguments[i])))
            return format("making argument %u gives error %d", (unsigned)i, (int)error);
    for (uint32_t i = 0; i < count; i++)
        if ((error = pass(kernel, launch, i)))
            return format("passing argument %u gives error %d", (unsigned)i, (int)error);
    const size_t *offset = launch->offset[0] | launch->offset[1] | launch->offset[2] ? launch->offset : NULL;
    if ((error = cl.EnqueueNDRangeKernel(queue, kernel, launch->dimensions, offset, launch->global,
                                         launch->local[0] ? launch->local : NULL, 0, NULL, NULL)))
        return format("clEnqueueNDRangeKernel gives error %d", (int)error);
    for (uint32_t i = 0; i < count; i++)
        if (is_memory(&launch->arguments[i]) && (error = download(&launch->arguments[i])))
            return format("reading argument %u gives error %d", (unsigned)i, (int)error);
    return (error = cl.Finish(queue)) ? format("clFinish gives error %d", (int)error) : NULL;
}

static Verdict compare(const Launch *launch) {
    Verdict verdict = launch->best;
    for (size_t i = 0; i < launch->argument_count; i++) {
        const Argument *memory = &launch->arguments[i];
        if (!is_memory(memory) || !*memory->expected) continue;
        char *expected = read_data(memory->expected, memory->size);
        if (!expected) return unreadable(memory->expected);
        const char *fault = mismatch(memory, expected);
        if (fault && verdict.status != FAILED) verdict = (Verdict){FAILED, 1, fault};
        free(expected);
    }
    return verdict;
}

static Verdict check_launch(const Program *program, Launch *launch) {
    if (!launch->best.level) return launch->best;
    const Kernel *kernel = kernel_named(launch->kernel);
    const Verdict within = check_limits(program, kernel, launch);
    if (within.status != PASSED) return within;
    if (settings.level == 1) return (Verdict){PASSED, 1, "--level 1 was asked for"};
    for (size_t i = 0; i < launch->argument_count; i++) {
        Argument *each = &launch->arguments[i];
        if (is_memory(each) && !(each->host = read_data(each->input, each->size)))
            return unreadable(each->input);
    }
    const char *refusal = execute(kernel->handle, launch);
    if ((has_refused = refusal)) return (Verdict){FAILED, 1, format("running the port: %s", refusal)};
    const Verdict verdict = compare(launch);
    for (size_t i = 0; i < launch->argument_count; i++) {
        const Argument *each = &launch->arguments[i];
        if (is_memory(each)) cl.ReleaseMemObject(each->handle);
        if (each->storage) cl.ReleaseMemObject(each->storage);
        free(each->host);
    }
    return verdict;
}

// ---- Processes ----

// A child's steps are the build, each launch, and the kernels that have no launch.
typedef struct {
    pid_t id; // zero in the child itself
    int events;
} Child;

static double build_timeout(const Program *program) {
    return settings.timeout > program->timeout ? settings.timeout : program->timeout;
}

static double step_timeout(const Program *program, size_t step) {
    if (step == program->launch_count || !program->launches[step].best.level) return DEVICE_TIMEOUT_S;
    return settings.timeout ? settings.timeout : program->launches[step].timeout;
}

// The parent ends a step that takes too long. This ends it a little later, in case the parent was killed.
static void allow(double seconds) { alarm((unsigned)seconds + 10); }

static void finish(void) {
    tell(LAST_STEP);
    _exit(PASSED); // some drivers crash or hang as they unload
}

static Child start(void) {
    int ends[2];
    pid_t id = -1;
    fflush(NULL);
    if (pipe(ends) || (id = fork()) < 0) die("cannot start a process: %s", strerror(errno));
    close(ends[id ? 1 : 0]);
    if (!id) fcntl(to_parent = ends[1], F_SETFD, FD_CLOEXEC);
    return (Child){id, ends[0]};
}

// Counts the child's verdicts until its step ends.
static Event await(Child child, double seconds) {
    for (;;) {
        unsigned char event;
        struct pollfd pending = {.fd = child.events, .events = POLLIN};
        const int ready = poll(&pending, 1, (int)(seconds * 1000) + 1);
        if (ready < 0 && errno == EINTR) continue;
        if (!ready) return HUNG;
        if (ready < 0 || read(child.events, &event, 1) != 1) return CRASHED;
        if (event == GAVE_UP) _exit(ERROR);
        if (event > AN_ERROR) return event <= LAST_STEP ? (Event)event : CRASHED;
        totals[event]++;
    }
}

// Ends the child, and returns what went wrong with it, or null.
static const char *stop(Child child, Event last, double seconds) {
    int status = 0;
    kill(child.id, SIGKILL);
    waitpid(child.id, &status, 0);
    close(child.events);
    if (last == HUNG) return format("the driver did not finish within %g s", seconds);
    if (last != CRASHED) return NULL;
    if (WIFSIGNALED(status)) return format("the driver crashed (%s)", strsignal(WTERMSIG(status)));
    return format("the driver's process ended with status %d", WEXITSTATUS(status));
}

// In a child: builds a program, and takes its steps from `first` on.
static void work(const Program *program, size_t first) {
    allow(build_timeout(program));
    choose_device();
    const Verdict built = build(program);
    if (built.status != PASSED) {
        conclude(program, program->defines, false, built);
        finish();
    }
    tell(NEXT_STEP);
    for (size_t step = first; step < program->launch_count; step++) {
        allow(step_timeout(program, step));
        const Verdict verdict = check_launch(program, &program->launches[step]);
        conclude(program, program->launches[step].title, true, verdict);
        if (has_refused) finish();
        tell(NEXT_STEP);
    }
    allow(DEVICE_TIMEOUT_S);
    check_other_kernels(program);
    finish();
}

static void check_program(const Program *program) {
    for (size_t step = 0; step <= program->launch_count;) {
        const Child child = start();
        if (!child.id) work(program, step);
        double seconds = build_timeout(program);
        Event event = await(child, seconds);
        const bool is_built = event == NEXT_STEP;
        while (event == NEXT_STEP) event = await(child, seconds = step_timeout(program, step++));
        const char *fault = stop(child, event, seconds);
        if (fault && is_built && step <= program->launch_count)
            conclude(program, program->launches[step - 1].title, true,
                     (Verdict){FAILED, 1, format("running the port: %s", fault)});
        else if (fault)
            conclude(program, program->defines, false,
                     (Verdict){FAILED, 0, format("building the port: %s", fault)});
        if (!is_built) return;
    }
}

// Prints the device that will be used, or all of them.
static void show_devices(void) {
    const Child child = start();
    if (!child.id) {
        allow(DEVICE_TIMEOUT_S);
        settings.lists ? find_devices() : choose_device();
        for (const Device *each = devices; each < devices + device_count; each++)
            if (settings.lists || each == device)
                fprintf(report, "Device %d: %s (%s, driver %s)\n", (int)(each - devices), each->name,
                        each->platform_name, each->driver);
        fflush(report);
        finish();
    }
    const char *fault = stop(child, await(child, DEVICE_TIMEOUT_S), DEVICE_TIMEOUT_S);
    if (fault) die("there is no device to run on: %s", fault);
}

// ---- The command ----

static const char USAGE[] = "usage: runner [options] [FOLDER]\n"
                            "  FOLDER             the export (default: the current folder)\n"
                            "  --list             list the devices\n"
                            "  --device NAME      its number, gpu, cpu, or part of a name (default: a GPU)\n"
                            "  --level 1|2        demand this level, and go no higher\n"
                            "  --timeout SECONDS  for each launch\n"
                            "  --library PATH     the libOpenCL to load\n";

static void set_option(const char *name, const char *value) {
    char *end;
    if (!strcmp(name, "--device") && *value) {
        settings.device = value;
    } else if (!strcmp(name, "--library") && *value) {
        char here[4096]; // the path must outlast the change to the export's folder
        const bool is_relative = *value != '/' && strchr(value, '/') && getcwd(here, sizeof here);
        settings.library = is_relative ? format("%s/%s", here, value) : value;
    } else if (!strcmp(name, "--level")) {
        if (strcmp(value, "1") && strcmp(value, "2")) die("the level must be 1 or 2");
        settings.level = *value - '0';
    } else if (!strcmp(name, "--timeout")) {
        settings.timeout = strtod(value, &end);
        if (*end || !(settings.timeout > 0 && settings.timeout <= LONGEST_TIMEOUT_S))
            die("the timeout must be seconds, up to a day");
    } else {
        die("%s is no option, or lacks its value; see --help", name);
    }
}

int main(int count, char **words) {
    const char *folder = NULL;
    for (int i = 1; i < count; i++) {
        if (!strcmp(words[i], "--help") || !strcmp(words[i], "-h")) return fputs(USAGE, stdout) < 0;
        if (!strcmp(words[i], "--list")) settings.lists = true;
        else if (*words[i] == '-') set_option(words[i], i + 1 < count ? words[i + 1] : ""), i++;
        else if (folder) die("give one folder");
        else folder = words[i];
    }
    if (!(report = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w"))) die("there is no standard output");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    if (settings.lists) return show_devices(), PASSED;
    if (folder && chdir(folder)) die("cannot enter %s: %s", folder, strerror(errno));

    size_t program_count = 0;
    const Program *programs = read_plan(&program_count);
    show_devices();
    fputs("Result  Level  File and kernel: why no higher\n", report);
    for (size_t i = 0; i < program_count; i++) {
        const Program *program = &programs[i];
        if (*program->port) check_program(program);
        for (size_t j = 0; !*program->port && j < program->launch_count; j++)
            conclude(program, program->launches[j].title, true, program->launches[j].best);
    }
    return summarize();
}
