// Implements `--capture`: describes a launch's arguments to the compile server, which says what kind each is.
#include <stdio.h>

#include "layer.h"

enum { PARAMETER_KINDS, PARAMETER_BOUNDS, PARAMETER_FIELDS };
struct Captured {
    Captured *next;
    Shape shapes[2]; // as the kernel sees it, and as the driver gets it
    bool is_variant;
};

// While a user event is open, a read may wait for it, and so for the thread that is reading.
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t open_events;

cl_event onCreateUserEvent(cl_context context, cl_int *status) {
    const cl_event event = driver.CreateUserEvent(context, status);
    pthread_mutex_lock(&gate);
    open_events += event != NULL;
    pthread_mutex_unlock(&gate);
    return event;
}

cl_int onSetUserEventStatus(cl_event event, cl_int execution_status) {
    const cl_int status = driver.SetUserEventStatus(event, execution_status);
    open_events -= !status;
    return status;
}

// Returns the contents that the kernel will find, or nothing if unreadable. `region` is null for a buffer.
static Bytes contents_of(cl_mem memory, const size_t *region, size_t size, const Launch *launch,
                         size_t *room) {
    if (size > *room) return (Bytes){0};
    Bytes contents = {allocate(NULL, size), size};
    cl_event read = NULL;
    pthread_mutex_lock(&gate);
    if (!open_events && region)
        driver.EnqueueReadImage(launch->queue, memory, false, (size_t[3]){0}, region, 0, 0, contents.data,
                                launch->wait_count, launch->waits, &read);
    else if (!open_events)
        driver.EnqueueReadBuffer(launch->queue, memory, false, 0, size, contents.data, launch->wait_count,
                                 launch->waits, &read);
    pthread_mutex_unlock(&gate);
    if (!read || driver.WaitForEvents(1, &read)) contents.size = 0;
    if (read) driver.ReleaseEvent(read);
    *room -= contents.size;
    return contents;
}

typedef char Description[160];

static Bytes describe_buffer(Description said, cl_mem buffer, const Launch *launch, size_t *room) {
    size_t size = 0;
    driver.GetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    sprintf(said, "buffer %zu", size);
    return contents_of(buffer, NULL, size, launch, room);
}

static size_t extent_of(cl_mem image, cl_uint name) {
    size_t extent = 0;
    driver.GetImageInfo(image, name, sizeof extent, &extent, NULL);
    return extent ? extent : 1;
}

static Bytes describe_image(Description said, cl_mem image, const Launch *launch, size_t *room) {
    cl_uint type = 0, format[2] = {0};
    const size_t region[] = {extent_of(image, CL_IMAGE_WIDTH), extent_of(image, CL_IMAGE_HEIGHT),
                             extent_of(image, CL_IMAGE_DEPTH) * extent_of(image, CL_IMAGE_ARRAY_SIZE)};
    driver.GetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    driver.GetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, format, NULL);
    sprintf(said, "image %u %u %u %zu %zu %zu", type, format[0], format[1], region[0], region[1], region[2]);
    const size_t size = region[0] * region[1] * region[2] * extent_of(image, CL_IMAGE_ELEMENT_SIZE);
    return contents_of(image, region, size, launch, room);
}

static cl_uint mode_of(cl_sampler sampler, cl_uint name) {
    cl_uint mode = 0;
    driver.GetSamplerInfo(sampler, name, sizeof mode, &mode, NULL);
    return mode;
}

static void *handle_in(const Setting *argument) {
    return argument->kind == VALUE && argument->value && argument->size == sizeof(void *)
               ? *(void **)argument->value
               : NULL;
}

// Adds two fields: what the argument is, and its bytes.
static void add_argument(Message *request, const Kernel *kernel, const char *kinds, cl_uint index,
                         const Launch *launch, size_t *room) {
    const Setting *argument = argument_of(kernel, index);
    void *const handle = kinds[index] == '-' ? NULL : handle_in(argument);
    cl_uint first = 0;
    while (handle && (kinds[first] != kinds[index] || handle_in(argument_of(kernel, first)) != handle))
        ++first;

    Description said = "value";
    Bytes bytes = {0};
    if (argument->kind == POINTED && argument->value) sprintf(said, "shared");
    else if (!argument->value || (kinds[index] != '-' && !handle)) sprintf(said, "null %zu", argument->size);
    else if (!handle) bytes = copy_of(argument->value, argument->size);
    else if (kinds[index] == 's')
        sprintf(said, "sampler %u %u %u", mode_of(handle, CL_SAMPLER_ADDRESSING_MODE),
                mode_of(handle, CL_SAMPLER_FILTER_MODE), mode_of(handle, CL_SAMPLER_NORMALIZED_COORDS));
    else if (first < index) sprintf(said, "same %u", first);
    else bytes = (kinds[index] == 'i' ? describe_image : describe_buffer)(said, handle, launch, room);
    add(request, text(said));
    add(request, bytes);
    free(bytes.data);
}

// Records a launch's shape. Returns its number among the kernel's, from 1, or 0 if it was seen before.
static size_t note_shape(const Kernel *kernel, const Launch *seen, const Launch *made, bool is_variant) {
    const Captured own = {NULL, {shape_of(seen), shape_of(made)}, is_variant};
    size_t number = 1;
    pthread_mutex_lock(&kernel->program->lock);
    Captured **link = &kernel->facts->captured;
    for (; *link; link = &(*link)->next, ++number)
        if ((*link)->is_variant == is_variant && !memcmp((*link)->shapes, own.shapes, sizeof own.shapes))
            break;
    if (*link) number = 0;
    else *(*link = allocate(NULL, sizeof **link)) = own;
    pthread_mutex_unlock(&kernel->program->lock);
    return number;
}

static Message request_about(const char *step, const Kernel *kernel) {
    Message request = {0};
    add(&request, text(step));
    add(&request, kernel->program->recipe);
    add(&request, kernel->facts->name);
    return request;
}

void capture(const Kernel *kernel, const Launch *seen, const Launch *made, Bytes variant) {
    cl_uint count = 0;
    driver.GetKernelInfo(kernel->handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    for (cl_uint i = 0; i < count; ++i)
        if (!argument_of(kernel, i)) return; // the driver will refuse it
    const size_t number = note_shape(kernel, seen, made, variant.size);
    if (!number) return;

    Message request = request_about("parameters", kernel), reply = ask(&request, PARAMETER_FIELDS);
    size_t bounds[3] = {0}, *room = &bounds[0], *most_launches = &bounds[1];
    if (reply.count && reply.fields[PARAMETER_KINDS].size == count)
        read_sizes(reply.fields[PARAMETER_BOUNDS], bounds);
    if (number >= *most_launches) kernel->facts->is_captured = false;
    if (number <= *most_launches) {
        request = request_about("capture", kernel);
        add(&request, variant);
        add_sizes(&request, seen->global, seen->dimensions);
        add_sizes(&request, seen->local, seen->dimensions);
        add_sizes(&request, seen->offset, seen->dimensions);
        add_sizes(&request, made->global, made->dimensions);
        add_sizes(&request, made->local, made->dimensions);
        for (cl_uint i = 0; i < count; ++i)
            add_argument(&request, kernel, reply.fields[PARAMETER_KINDS].data, i, seen, room);
        Message done = ask(&request, 0);
        discard(&done);
    }
    discard(&reply);
}

void discard_captured(Facts *facts) {
    for (Captured *each; (each = facts->captured); free(each)) facts->captured = each->next;
}
