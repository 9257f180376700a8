// Most launches go straight to the driver. For the rest the compile server makes one plan for each shape:
// other sizes, and perhaps a variant of the program whose kernel stands in for the application's.
#include <stdio.h>

#include "layer.h"

enum { PLAN_FALLBACK, PLAN_GLOBAL, PLAN_LOCAL, PLAN_VARIANT, PLAN_ARGUMENT, PLAN_REFUSAL, PLAN_FIELDS };
enum { MOST_PLANS = 256, MOST_VARIANTS = 8 };

struct VariantKernel {
    VariantKernel *next;
    const Variant *variant;
    cl_kernel handle;
    cl_uint own_arguments;
    uint64_t time;
};
typedef struct {
    Shape shape; // with no dimensions if there is nothing to try
    cl_int fallback; // if that fails: an error, or success to launch as the application asked
    cl_int refusal; // an error to return with no launch, since the port would be wrong
    Variant *variant;
    size_t argument[4], argument_size; // an extra, last argument of the variant
} Plan;
typedef cl_int (*Suggester)(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *);
struct CachedPlan {
    CachedPlan *next;
    Shape asked;
    Bytes given;
    Plan plan;
};

Shape shape_of(const Launch *launch) {
    Shape shape = {.dimensions = launch->dimensions};
    memcpy(shape.global, launch->global, launch->dimensions * sizeof(size_t));
    if (launch->local) memcpy(shape.local, launch->local, launch->dimensions * sizeof(size_t));
    return shape;
}

static void build_variant(Program *program, Variant *variant, bool is_needed) {
    begin_build();
    Message request = {0};
    add(&request, text("variant"));
    add(&request, variant->name);
    add(&request, program->recipe);
    Message reply = ask(&request, BUILD_FIELDS);
    const bool has_port = reply.count && reply.fields[BUILD_TEXT].size;
    cl_program built =
        has_port ? program_with(context_of(program->handle), reply.fields[BUILD_TEXT], NULL) : NULL;
    if (built && driver.BuildProgram(built, 0, NULL, reply.fields[BUILD_OPTIONS].data, NULL, NULL)) {
        if (is_needed) report_failure(program, built);
        driver.ReleaseProgram(built);
        built = NULL;
    }
    if ((variant->built = built)) replace(&variant->kernels, reply.fields[BUILD_KERNELS]);
    discard(&reply);
    end_build();
}

// Returns a variant, built on first use. Optional ones are limited, so that trying many shapes stays quick.
static Variant *variant_of(Program *program, Bytes name, bool is_needed) {
    Variant *variant = program->variants;
    int count = 0;
    for (; variant && strcmp(variant->name.data, name.data); ++count) variant = variant->next;
    if (variant) return variant;
    variant = allocate(NULL, sizeof *variant);
    *variant = (Variant){.next = program->variants, .name = copy_of(name.data, name.size)};
    if (is_needed || count < MOST_VARIANTS) build_variant(program, variant, is_needed);
    return program->variants = variant;
}

cl_device_id device_of(cl_command_queue queue) {
    cl_device_id device = NULL;
    driver.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    return device;
}

// Returns what a checked launch has besides its sizes: its offset, and the formats of its images.
static Bytes given_in(const Kernel *kernel, const Launch *launch) {
    Bytes given = copy_of("", 0);
    char digits[2 * 21 + 1], *next = kernel->facts->images.data;
    append(&given, digits, sprintf(digits, "%zu", launch->offset ? launch->offset[0] : 0));
    while (*next++ == ' ') {
        const Setting *image = argument_of(kernel, strtoul(next, &next, 10));
        cl_uint format[2];
        if (image && image->kind == VALUE && image->value && image->size == sizeof(cl_mem) &&
            !driver.GetImageInfo(*(const cl_mem *)image->value, CL_IMAGE_FORMAT, sizeof format, format, NULL))
            append(&given, digits, sprintf(digits, " %u %u", format[0], format[1]));
    }
    return given;
}

// Asks the compile server for a plan. If that names a variant, asks again with the variant's kernel table.
static bool ask_plan(const Kernel *kernel, const Launch *launch, Bytes given, Bytes variants_kernels,
                     Plan *plan) {
    size_t most = 0, required[3] = {0};
    const cl_device_id device = device_of(launch->queue); // a context may have several sub-devices
    if (!device) return false;
    onGetKernelWorkGroupInfo(kernel->handle, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    onGetKernelWorkGroupInfo(kernel->handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                             required, NULL);
    Message request = {0};
    add(&request, text("launch"));
    add(&request, kernel->facts->name);
    add(&request, kernel->facts->note);
    add(&request, variants_kernels);
    add(&request, given);
    add_sizes(&request, launch->global, launch->dimensions);
    add_sizes(&request, launch->local, launch->dimensions);
    add_sizes(&request, required, 3);
    add_sizes(&request, &most, 1);
    Message reply = ask(&request, PLAN_FIELDS);
    if (!reply.count) return false;
    const Bytes *fields = reply.fields, argument = fields[PLAN_ARGUMENT];
    *plan = (Plan){.fallback = atoi(fields[PLAN_FALLBACK].data), .refusal = atoi(fields[PLAN_REFUSAL].data)};
    plan->shape.dimensions = read_sizes(fields[PLAN_GLOBAL], plan->shape.global);
    read_sizes(fields[PLAN_LOCAL], plan->shape.local);
    if (fields[PLAN_VARIANT].size)
        plan->variant = variant_of(kernel->program, fields[PLAN_VARIANT], argument.size);
    if (argument.size <= sizeof plan->argument)
        memcpy(plan->argument, argument.data, plan->argument_size = argument.size);
    discard(&reply);
    const bool is_final = variants_kernels.size || !plan->variant || !plan->variant->kernels.size;
    return is_final || ask_plan(kernel, launch, given, plan->variant->kernels, plan);
}

static bool is_for(const CachedPlan *cached, const Shape *asked, Bytes given) {
    return !memcmp(&cached->asked, asked, sizeof *asked) && !strcmp(cached->given.data, given.data);
}

// Finds a launch's plan in the cache, or asks for it. The least recently used plan is evicted.
static bool find_plan(const Kernel *kernel, const Launch *launch, Bytes given, Plan *plan) {
    const Shape asked = shape_of(launch);
    CachedPlan **link = &kernel->facts->plans, *cached;
    for (int count = 1; *link && !is_for(*link, &asked, given) && count < MOST_PLANS; ++count)
        link = &(*link)->next;
    const bool is_cached = *link && is_for(*link, &asked, given);
    if (is_cached) *plan = (*link)->plan;
    else if (!ask_plan(kernel, launch, given, text(""), plan)) return false;
    if ((cached = *link)) *link = cached->next;
    else cached = allocate(NULL, sizeof *cached);
    if (!is_cached) replace(&cached->given, given);
    *cached = (CachedPlan){kernel->facts->plans, asked, cached->given, *plan};
    kernel->facts->plans = cached;
    return true;
}

static cl_int plan_for(Kernel *kernel, const Launch *launch, Plan *plan) {
    const bool is_checked = kernel->facts->images.data;
    const Bytes given = is_checked ? given_in(kernel, launch) : text("");
    pthread_mutex_lock(&kernel->program->lock);
    const bool has_plan = find_plan(kernel, launch, given, plan);
    pthread_mutex_unlock(&kernel->program->lock);
    if (is_checked) free(given.data);
    return has_plan                   ? CL_SUCCESS
           : device_of(launch->queue) ? CL_OUT_OF_HOST_MEMORY
                                      : CL_INVALID_COMMAND_QUEUE;
}

static VariantKernel *variant_kernel_for(Kernel *kernel, const Variant *variant) {
    VariantKernel *substitute = kernel->variant_kernels;
    while (substitute && substitute->variant != variant) substitute = substitute->next;
    if (substitute) return substitute;
    substitute = allocate(NULL, sizeof *substitute);
    *substitute = (VariantKernel){kernel->variant_kernels, variant, .handle = NULL};
    if (variant->built)
        substitute->handle = driver.CreateKernel(variant->built, kernel->facts->name.data, NULL);
    driver.GetKernelInfo(kernel->handle, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &substitute->own_arguments,
                         NULL);
    return kernel->variant_kernels = substitute;
}

static cl_int enqueue(cl_kernel handle, const Launch *launch) {
    return driver.EnqueueNDRangeKernel(launch->queue, handle, launch->dimensions, launch->offset,
                                       launch->global, launch->local, launch->wait_count, launch->waits,
                                       launch->event);
}

static cl_int enqueue_variant(Kernel *kernel, const Plan *plan, const Launch *launch) {
    pthread_mutex_lock(&kernel->lock);
    VariantKernel *substitute = variant_kernel_for(kernel, plan->variant);
    cl_int status =
        substitute->handle ? apply_settings(kernel, substitute->handle, substitute->time) : plan->fallback;
    if (substitute->handle && !status) {
        substitute->time = kernel->time;
        if (plan->argument_size)
            status = driver.SetKernelArg(substitute->handle, substitute->own_arguments, plan->argument_size,
                                         plan->argument);
        if (!status) status = enqueue(substitute->handle, launch);
    }
    pthread_mutex_unlock(&kernel->lock);
    return substitute->handle || status ? status : CL_INVALID_OPERATION;
}

static bool is_non_uniform(const Launch *launch) {
    for (cl_uint i = 0; launch->local && i < launch->dimensions; ++i)
        if (launch->global[i] % launch->local[i]) return true;
    return false;
}

static cl_int enqueue_as_asked(Kernel *kernel, const Launch *launch) {
    if (kernel->facts->is_captured && !is_non_uniform(launch)) capture(kernel, launch, launch, text(""));
    return enqueue(kernel->handle, launch);
}

static cl_int enqueue_as_planned(Kernel *kernel, const Launch *asked) {
    Plan plan;
    const cl_int failure = plan_for(kernel, asked, &plan);
    if (failure || plan.refusal) return failure ? failure : plan.refusal;

    size_t offset[3] = {0};
    if (asked->offset) memcpy(offset, asked->offset, asked->dimensions * sizeof *offset);
    Launch launch = *asked;
    launch.dimensions = plan.shape.dimensions;
    launch.offset = asked->offset ? offset : NULL;
    launch.global = plan.shape.global;
    launch.local = plan.shape.local[0] ? plan.shape.local : NULL;
    if (kernel->facts->is_captured && launch.dimensions && (!plan.variant || plan.variant->built)) {
        Launch seen = *asked; // where the host left the work-group open, the reference must get the same
        if (!seen.local) seen.local = kernel->facts->required[0] ? kernel->facts->required : launch.local;
        capture(kernel, &seen, &launch, plan.variant ? plan.variant->name : text(""));
    }
    const cl_int status = !launch.dimensions ? plan.fallback
                          : plan.variant     ? enqueue_variant(kernel, &plan, &launch)
                                             : enqueue(kernel->handle, &launch);
    const bool is_done = launch.dimensions && !status;
    return is_done || plan.fallback ? status : enqueue_as_asked(kernel, asked);
}

// Returns false for a malformed or empty launch, which is left for the driver to judge.
static bool is_well_formed(const Launch *launch) {
    if (!launch->global || launch->dimensions < 1 || launch->dimensions > 3) return false;
    for (cl_uint i = 0; i < launch->dimensions; ++i)
        if (!launch->global[i] || (launch->local && !launch->local[i])) return false;
    return true;
}

static bool needs_plan(const Facts *facts, const Launch *launch) {
    return is_non_uniform(launch) || facts->is_planned || facts->images.data ||
           (!launch->local && facts->uses_sub_groups);
}

cl_int enqueue_untuned(Kernel *kernel, const Launch *launch) {
    return (needs_plan(kernel->facts, launch) ? enqueue_as_planned : enqueue_as_asked)(kernel, launch);
}

cl_int enqueue_reshaped(Kernel *kernel, Variant *variant, Shape shape, const Launch *asked) {
    const Launch launch = {asked->queue, shape.dimensions,  NULL,         shape.global,
                           shape.local,  asked->wait_count, asked->waits, asked->event};
    return variant ? enqueue_variant(kernel, &(Plan){.variant = variant}, &launch)
                   : enqueue(kernel->handle, &launch);
}

static bool may_tune(const Kernel *kernel, const Launch *launch) {
    for (cl_uint i = 0; launch->offset && i < launch->dimensions; ++i)
        if (launch->offset[i]) return false;
    const bool is_plain = launch->local && !is_non_uniform(launch) && !kernel->facts->images.data;
    return is_plain && are_queues_timed() && kernel->program->recipe.size;
}

cl_int onEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    const Launch launch = {queue, dimensions, offset, global, local, wait_count, waits, event};
    Kernel *kernel = is_well_formed(&launch) ? kernel_of(handle) : NULL;
    if (!kernel) return enqueue(handle, &launch);
    return (may_tune(kernel, &launch) ? enqueue_tuned : enqueue_untuned)(kernel, &launch);
}

// One work-item gains nothing by a plan, and only the driver's own call gives the event a task's type.
cl_int onEnqueueTask(cl_command_queue queue, cl_kernel handle, EVENTS) {
    const size_t one = 1;
    const Launch launch = {queue, 1, NULL, &one, &one, wait_count, waits, event};
    Kernel *kernel = kernel_of(handle);
    const size_t *required = kernel ? kernel->facts->required : NULL;
    if (required && required[0] * required[1] * required[2] > 1) return CL_INVALID_WORK_GROUP_SIZE;
    if (kernel && kernel->facts->is_captured) capture(kernel, &launch, &launch, text(""));
    return driver.EnqueueTask(queue, handle, wait_count, waits, event);
}

static _Atomic(Suggester) drivers_suggester;

// Answers with the local size that a launch with none would get.
static cl_int suggest(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t *offset,
                      const size_t *global, size_t *local) {
    const Launch launch = {.queue = queue, .dimensions = dimensions, .offset = offset, .global = global};
    const Suggester drivers = drivers_suggester;
    Kernel *kernel = kernel_of(handle);
    if (drivers && !(kernel && is_well_formed(&launch) && needs_plan(kernel->facts, &launch)))
        return drivers(queue, handle, dimensions, offset, global, local);
    if (!kernel) return CL_INVALID_KERNEL;
    if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
    if (!is_well_formed(&launch)) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (!local) return CL_INVALID_VALUE;
    Plan plan;
    const cl_int failure = plan_for(kernel, &launch, &plan);
    if (failure) return failure;
    size_t required[3] = {0}; // a plan may pack several such work-groups into one
    onGetKernelWorkGroupInfo(handle, device_of(queue), CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                             required, NULL);
    memcpy(local, required[0] ? required : plan.shape.local, dimensions * sizeof *local);
    return CL_SUCCESS;
}

void *suggester_before(void *drivers) {
    if (drivers) drivers_suggester = (Suggester)drivers;
    return (void *)suggest;
}

void discard_plans(Facts *facts) {
    for (CachedPlan *cached; (cached = facts->plans); free(cached)) {
        facts->plans = cached->next;
        free(cached->given.data);
    }
}

void discard_variants(Program *program) {
    for (Variant *variant; (variant = program->variants); free(variant)) {
        program->variants = variant->next;
        if (variant->built) driver.ReleaseProgram(variant->built);
        free(variant->name.data);
        free(variant->kernels.data);
    }
}

void discard_variant_kernels(Kernel *kernel) {
    for (VariantKernel *substitute; (substitute = kernel->variant_kernels); free(substitute)) {
        kernel->variant_kernels = substitute->next;
        if (substitute->handle) driver.ReleaseKernel(substitute->handle);
    }
}
