// Most launches go straight to the driver. For the rest the porter makes a plan, once for each shape:
// other sizes, and perhaps a variant of the program whose kernel stands in for the application's.
#include "layer.h"

enum { PLAN_FALLBACK, PLAN_GLOBAL, PLAN_LOCAL, PLAN_VARIANT, PLAN_ARGUMENT, PLAN_FIELDS };
enum { MOST_PLANS = 256, MOST_VARIANTS = 8 };

struct Variant {
    Variant *next;
    Bytes name, kernels;
    cl_program built;
};
struct Stand {
    Stand *next;
    const Variant *variant;
    cl_kernel handle;
    cl_uint own_arguments;
    uint64_t time;
};
typedef struct {
    Shape shape; // with no dimensions if there is nothing to try
    cl_int fallback; // if that fails: an error, or success to launch as the application asked
    Variant *variant;
    size_t argument[4], argument_size; // the variant's last
} Course;
struct Plan {
    Plan *next;
    Shape asked;
    Course course;
};

Shape shape_of(const Launch *launch) {
    Shape shape = {.dimensions = launch->dimensions};
    memcpy(shape.global, launch->global, launch->dimensions * sizeof(size_t));
    if (launch->local) memcpy(shape.local, launch->local, launch->dimensions * sizeof(size_t));
    return shape;
}

static void build_variant(Program *program, Variant *variant, bool is_needed) {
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
}

// A host that tries many shapes is not kept waiting for a build of each.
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

// A plan that names a variant is asked for again, with what the porter said of that one's kernels.
static bool ask_course(const Kernel *kernel, const Launch *launch, Bytes variants_kernels, Course *course) {
    size_t most = 0, required[3] = {0};
    onGetKernelWorkGroupInfo(kernel->handle, NULL, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    onGetKernelWorkGroupInfo(kernel->handle, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                             required, NULL);
    Message request = {0};
    add(&request, text("launch"));
    add(&request, kernel->facts->name);
    add(&request, kernel->facts->note);
    add(&request, variants_kernels);
    add_sizes(&request, launch->global, launch->dimensions);
    add_sizes(&request, launch->local, launch->dimensions);
    add_sizes(&request, required, 3);
    add_sizes(&request, &most, 1);
    Message reply = ask(&request, PLAN_FIELDS);
    if (!reply.count) return false;
    const Bytes *fields = reply.fields, argument = fields[PLAN_ARGUMENT];
    *course = (Course){.fallback = atoi(fields[PLAN_FALLBACK].data)};
    course->shape.dimensions = read_sizes(fields[PLAN_GLOBAL], course->shape.global);
    read_sizes(fields[PLAN_LOCAL], course->shape.local);
    if (fields[PLAN_VARIANT].size)
        course->variant = variant_of(kernel->program, fields[PLAN_VARIANT], argument.size);
    if (argument.size <= sizeof course->argument)
        memcpy(course->argument, argument.data, course->argument_size = argument.size);
    discard(&reply);
    const bool is_final = variants_kernels.size || !course->variant || !course->variant->kernels.size;
    return is_final || ask_course(kernel, launch, course->variant->kernels, course);
}

// The latest plan comes first, and the oldest makes room.
static bool find_course(const Kernel *kernel, const Launch *launch, Course *course) {
    const Shape asked = shape_of(launch);
    Plan **link = &kernel->facts->plans, *plan;
    for (int count = 1; *link && memcmp(&(*link)->asked, &asked, sizeof asked) && count < MOST_PLANS; ++count)
        link = &(*link)->next;
    if (*link && !memcmp(&(*link)->asked, &asked, sizeof asked)) *course = (*link)->course;
    else if (!ask_course(kernel, launch, text(""), course)) return false;
    if ((plan = *link)) *link = plan->next;
    else plan = allocate(NULL, sizeof *plan);
    *plan = (Plan){kernel->facts->plans, asked, *course};
    kernel->facts->plans = plan;
    return true;
}

static Stand *stand_for(Kernel *kernel, const Variant *variant) {
    Stand *stand = kernel->stands;
    while (stand && stand->variant != variant) stand = stand->next;
    if (stand) return stand;
    stand = allocate(NULL, sizeof *stand);
    *stand = (Stand){kernel->stands, variant, .handle = NULL};
    if (variant->built) stand->handle = driver.CreateKernel(variant->built, kernel->facts->name.data, NULL);
    driver.GetKernelInfo(kernel->handle, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &stand->own_arguments, NULL);
    return kernel->stands = stand;
}

static cl_int enqueue(cl_kernel handle, const Launch *launch) {
    return driver.EnqueueNDRangeKernel(launch->queue, handle, launch->dimensions, launch->offset,
                                       launch->global, launch->local, launch->wait_count, launch->waits,
                                       launch->event);
}

static cl_int enqueue_variant(Kernel *kernel, const Course *course, const Launch *launch) {
    pthread_mutex_lock(&kernel->lock);
    Stand *stand = stand_for(kernel, course->variant);
    cl_int status = stand->handle ? apply_settings(kernel, stand->handle, stand->time) : course->fallback;
    if (stand->handle && !status) {
        stand->time = kernel->time;
        if (course->argument_size)
            status = driver.SetKernelArg(stand->handle, stand->own_arguments, course->argument_size,
                                         course->argument);
        if (!status) status = enqueue(stand->handle, launch);
    }
    pthread_mutex_unlock(&kernel->lock);
    return stand->handle || status ? status : CL_INVALID_OPERATION;
}

static bool is_ragged(const Launch *launch) {
    for (cl_uint i = 0; launch->local && i < launch->dimensions; ++i)
        if (launch->global[i] % launch->local[i]) return true;
    return false;
}

static cl_int enqueue_as_asked(Kernel *kernel, const Launch *launch) {
    if (kernel->facts->is_captured && !is_ragged(launch)) capture(kernel, launch, launch, text(""));
    return enqueue(kernel->handle, launch);
}

static cl_int enqueue_as_planned(Kernel *kernel, const Launch *asked) {
    Course course;
    pthread_mutex_lock(&kernel->program->lock);
    const bool has_course = find_course(kernel, asked, &course);
    pthread_mutex_unlock(&kernel->program->lock);
    if (!has_course) return CL_OUT_OF_HOST_MEMORY;

    size_t offset[3] = {0};
    if (asked->offset) memcpy(offset, asked->offset, asked->dimensions * sizeof *offset);
    Launch launch = *asked;
    launch.dimensions = course.shape.dimensions;
    launch.offset = asked->offset ? offset : NULL;
    launch.global = course.shape.global;
    launch.local = course.shape.local[0] ? course.shape.local : NULL;
    if (kernel->facts->is_captured && launch.dimensions && (!course.variant || course.variant->built)) {
        Launch seen = *asked; // where the host left the work-group open, the reference must get the same
        if (!seen.local) seen.local = kernel->facts->required[0] ? kernel->facts->required : launch.local;
        capture(kernel, &seen, &launch, course.variant ? course.variant->name : text(""));
    }
    const cl_int status = !launch.dimensions ? course.fallback
                          : course.variant   ? enqueue_variant(kernel, &course, &launch)
                                             : enqueue(kernel->handle, &launch);
    const bool is_done = launch.dimensions && !status;
    return is_done || course.fallback ? status : enqueue_as_asked(kernel, asked);
}

// What is malformed or empty is for the driver to judge.
static bool is_well_formed(const Launch *launch) {
    if (!launch->global || launch->dimensions < 1 || launch->dimensions > 3) return false;
    for (cl_uint i = 0; i < launch->dimensions; ++i)
        if (!launch->global[i] || (launch->local && !launch->local[i])) return false;
    return true;
}

static bool needs_plan(const Facts *facts, const Launch *launch) {
    return is_ragged(launch) || facts->is_planned || (!launch->local && facts->uses_sub_groups);
}

cl_int onEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    const Launch launch = {queue, dimensions, offset, global, local, wait_count, waits, event};
    Kernel *kernel = is_well_formed(&launch) ? kernel_of(handle) : NULL;
    if (!kernel) return enqueue(handle, &launch);
    return (needs_plan(kernel->facts, &launch) ? enqueue_as_planned : enqueue_as_asked)(kernel, &launch);
}

cl_int onEnqueueTask(cl_command_queue queue, cl_kernel handle, EVENTS) {
    const size_t one = 1;
    return onEnqueueNDRangeKernel(queue, handle, 1, NULL, &one, &one, wait_count, waits, event);
}

void discard_plans(Facts *facts) {
    for (Plan *plan; (plan = facts->plans); free(plan)) facts->plans = plan->next;
}

void discard_variants(Program *program) {
    for (Variant *variant; (variant = program->variants); free(variant)) {
        program->variants = variant->next;
        if (variant->built) driver.ReleaseProgram(variant->built);
        free(variant->name.data);
        free(variant->kernels.data);
    }
}

void discard_stands(Kernel *kernel) {
    for (Stand *stand; (stand = kernel->stands); free(stand)) {
        kernel->stands = stand->next;
        if (stand->handle) driver.ReleaseKernel(stand->handle);
    }
}
