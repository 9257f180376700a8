// clport's OpenCL layer. It carries sources and launches to a compile server, and does what that answers.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

// entry.c: `driver.X` is the next `clX` down the chain, and `onX` is ours.

#define POINTER(place, Result, name, ...) Result (*name)(__VA_ARGS__);
struct Driver {
    HOOKED(POINTER)
    CALLED(POINTER)
};
extern struct Driver driver;
#define HOOK(place, Result, name, ...) Result on##name(__VA_ARGS__);
HOOKED(HOOK)

cl_int answer(const void *found, size_t length, size_t room, void *value, size_t *size);
#define ANSWER(Type, found) answer(&(Type){found}, sizeof(Type), room, value, size)
static inline void *with_status(void *made, cl_int result, cl_int *status) {
    if (status) *status = result;
    return made;
}

// messages.c: lists of byte strings, as in `wire.py`.

typedef struct {
    char *data;
    size_t size;
} Bytes; // data that this layer allocates is followed by a zero
typedef struct {
    Bytes *fields;
    size_t count;
} Message;

void *allocate(void *old, size_t size);
Bytes copy_of(const void *data, size_t size);
void replace(Bytes *old, Bytes with);
void append(Bytes *start, const void *data, size_t size);
static inline Bytes text(const char *string) { return (Bytes){(char *)string, string ? strlen(string) : 0}; }
void add(Message *message, Bytes field);
void add_sizes(Message *message, const size_t *sizes, cl_uint count);
cl_uint read_sizes(Bytes field, size_t sizes[3]);
Bytes encode(Message message);
bool decode(Bytes encoded, Message *message);
void discard(Message *message);

// servers.c

void start_servers(const char *command);
// Sends `request` and discards it. Returns the fields of the reply, or none if there are fewer than `least`.
Message ask(Message *request, size_t least);

// progress.c: each build, compile and link stands between these two.

void begin_build(void);
void end_build(void);

// handles.c: from the application's handles to our records.

void remember(const void *handle, void *record);
void *recall(const void *handle, const void *kind);
void forget(const void *handle);
typedef struct {
    const void *kind;
    atomic_uint references;
} Record;

// devices.c

void present_device(const char *choice, const char *answers);
void present_to_host(const char *library, const char *answers);
size_t within_device(size_t work_group_size);
Bytes driver_version(void);
bool uses_native_sub_groups(void);

// programs.c

typedef struct Facts Facts;
typedef struct Variant {
    struct Variant *next;
    Bytes name, kernels;
    cl_program built;
} Variant; // another build of a program, or of one of its kernels
typedef struct {
    Record record;
    cl_program handle; // the one that the application holds
    cl_program built; // `handle`, or the program that holds the port
    Bytes source, options, log;
    Bytes recipe; // the compile server's record of all that the program was made from
    Bytes kernels; // the compile server's table of facts about each kernel
    Bytes deferred; // the driver's options, if the program's binary holds source in place of code
    bool is_refused;
    atomic_uint kernel_count;
    pthread_mutex_t lock; // guards the fields below
    Facts *facts;
    Variant *variants;
} Program;

Program *program_of(cl_program handle);
Program *new_program(cl_program handle);
cl_program program_with(cl_context context, Bytes source, cl_int *status);
cl_context context_of(cl_program handle);

// builds.c: the fields of the compile server's reply to a build.

enum { BUILD_VERDICT, BUILD_LOG, BUILD_TEXT, BUILD_OPTIONS, BUILD_KERNELS, BUILD_RECIPE, BUILD_FIELDS };
void report_failure(const Program *program, cl_program port);

// binaries.c

// Decides whether the binary of a program that was built with these options of the driver's holds code.
void defer_code(Program *program, Bytes source, Bytes options);
cl_int describe_binaries(Program *program, QUERY);

// kernels.c

typedef struct CachedPlan CachedPlan;
typedef struct Captured Captured;
typedef struct History History;
struct Facts { // shared by all kernels with one name in one program
    Facts *next;
    Bytes name, note; // only the compile server reads the note
    Bytes images; // null unless launches are checked; then the positions of the images whose formats count
    size_t required[3]; // the work-group of a packed kernel, which its driver does not know
    size_t sub_group_size; // 0 if the driver answers for the kernel's sub-groups
    size_t narrowest; // less than that if each launch chooses the size
    bool uses_sub_groups, is_stated, is_planned;
    atomic_bool is_captured;
    CachedPlan *plans;
    Captured *captured;
    History *history;
};

typedef cl_int (*PointerSetter)(cl_kernel, cl_uint, const void *);
typedef struct {
    enum { UNSET, VALUE, POINTED, EXEC_INFO } kind;
    cl_uint key; // the argument's index, or the name of the execution info
    size_t size, capacity;
    void *storage;
    const void *value; // `storage`, a shared pointer, or null
    PointerSetter setter;
    uint64_t time;
} Setting;

typedef struct VariantKernel VariantKernel;
typedef struct {
    Record record;
    cl_kernel handle;
    Program *program;
    Facts *facts;
    Setting *settings; // all that the application has set, for a variant to be given the same
    size_t setting_count;
    uint64_t time;
    pthread_mutex_t lock; // guards the fields below
    VariantKernel *variant_kernels;
} Kernel;

Kernel *kernel_of(cl_kernel handle);
void discard_facts(Program *program);

// settings.c

const Setting *argument_of(const Kernel *kernel, cl_uint index);
cl_int apply_settings(const Kernel *kernel, cl_kernel to, uint64_t since);
void copy_settings(const Kernel *from, Kernel *to);
void discard_settings(Kernel *kernel);
void *watch_pointer_setter(void *setter);

// launches.c

typedef struct {
    cl_command_queue queue;
    cl_uint dimensions;
    const size_t *offset, *global, *local;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
} Launch;

typedef struct {
    size_t dimensions, global[3], local[3]; // a local size of 0 is left to the driver
} Shape;

Shape shape_of(const Launch *launch);
cl_device_id device_of(cl_command_queue queue);
// Makes the launch that the application asked for, or one that its program's own plans put in its place.
cl_int enqueue_untuned(Kernel *kernel, const Launch *launch);
// Launches a variant's kernel in another shape, or with no variant, the application's.
cl_int enqueue_reshaped(Kernel *kernel, Variant *variant, Shape shape, const Launch *launch);
// Returns the layer's `clGetKernelSuggestedLocalWorkSizeKHR`. `drivers` may be null.
void *suggester_before(void *drivers);
void discard_plans(Facts *facts);
void discard_variants(Program *program);
void discard_variant_kernels(Kernel *kernel);

// queues.c

void time_queues(void);
bool are_queues_timed(void);

// signatures.c

enum { MOST_ARGUMENTS = 64 }; // of later ones nothing is known
enum { MOST_VALUES = 4 }; // an argument that has had more counts as varying
typedef struct {
    uint32_t values[MOST_VALUES], count;
} Values; // those that one argument has had
typedef struct {
    Shape shape;
    struct {
        uint32_t bits, factor; // the factor is 0 if the bits are known
    } arguments[MOST_ARGUMENTS];
} Signature;

// Also adds the launch's arguments to `seen`.
Signature signature_of(const Kernel *kernel, const Launch *launch, Values seen[MOST_ARGUMENTS]);
void add_signature(Message *request, const Signature *signature);

// tuning.c

void start_tuning(void);
cl_int enqueue_tuned(Kernel *kernel, const Launch *launch);
void discard_history(Facts *facts);

// prebuilds.c

void expect_serial_builds(void);
// Returns how many programs can be compiled at once.
size_t builders(void);
// Has the driver cache some programs that are about to be built, if that is faster.
void prebuild(const Bytes *sources, const Bytes *options, size_t count);
// Builds a program of this source, without waiting for the builds of other threads if it can.
cl_int build_beside_others(cl_program handle, DEVICES, Bytes source, Bytes options);

// parallel.c

size_t processors(void);
// Calls `job` with each of `count` items, on as many threads as there are processors, and waits for all.
void in_parallel(void (*job)(void *), void **items, size_t count);

// capture.c

// `seen` is the launch as the kernel sees it, and `made` as the driver gets it. `variant` may be empty.
void capture(const Kernel *kernel, const Launch *seen, const Launch *made, Bytes variant);
void discard_captured(Facts *facts);
