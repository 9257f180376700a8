// Tuning needs the device's timer, so each queue profiles. An application that did not ask cannot tell.
#include "layer.h"

typedef struct {
    Record record;
    Bytes properties; // the application's own list
} Queue; // one that profiles for the layer alone

static const char KIND;
static bool is_timed;

void time_queues(void) { is_timed = true; }
bool are_queues_timed(void) { return is_timed; }

static Queue *queue_of(cl_command_queue handle) { return is_timed ? recall(handle, &KIND) : NULL; }

static cl_command_queue recorded(cl_command_queue handle, const cl_ulong *properties, size_t count) {
    if (!handle) return NULL;
    Queue *queue = allocate(NULL, sizeof *queue);
    *queue = (Queue){{&KIND, 1}, copy_of(properties, count * sizeof *properties)};
    remember(handle, queue);
    return handle;
}

static bool needs_timer(cl_ulong flags) {
    return is_timed && !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

cl_command_queue onCreateCommandQueue(cl_context context, cl_device_id device, cl_ulong flags,
                                      cl_int *status) {
    if (!needs_timer(flags)) return driver.CreateCommandQueue(context, device, flags, status);
    const cl_ulong none = 0;
    return recorded(driver.CreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status),
                    &none, 0);
}

cl_command_queue onCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_ulong *properties, cl_int *status) {
    size_t count = 0;
    while (properties && properties[count]) count += 2;
    cl_ulong all[count + 3], *flags = &all[count + 1];
    all[count] = CL_QUEUE_PROPERTIES, all[count + 1] = all[count + 2] = 0;
    for (size_t i = 0; i < count; i += 2) {
        all[i] = properties[i], all[i + 1] = properties[i + 1];
        if (all[i] == CL_QUEUE_PROPERTIES) flags = &all[i + 1], all[count] = 0;
    }
    if (!needs_timer(*flags))
        return driver.CreateCommandQueueWithProperties(context, device, properties, status);
    *flags |= CL_QUEUE_PROFILING_ENABLE;
    const cl_command_queue handle = driver.CreateCommandQueueWithProperties(context, device, all, status);
    return recorded(handle, properties ? properties : all, properties ? count + 1 : 0);
}

cl_int onRetainCommandQueue(cl_command_queue handle) {
    Queue *queue = queue_of(handle);
    const cl_int status = driver.RetainCommandQueue(handle);
    if (queue && !status) ++queue->record.references;
    return status;
}

cl_int onReleaseCommandQueue(cl_command_queue handle) {
    Queue *queue = queue_of(handle);
    if (queue && !--queue->record.references) {
        forget(handle);
        free(queue->properties.data);
        free(queue);
    }
    return driver.ReleaseCommandQueue(handle);
}

cl_int onGetCommandQueueInfo(cl_command_queue handle, QUERY) {
    const Queue *queue = queue_of(handle);
    if (queue && name == CL_QUEUE_PROPERTIES_ARRAY)
        return answer(queue->properties.data, queue->properties.size, room, value, size);
    const cl_int status = driver.GetCommandQueueInfo(handle, ASKED);
    if (queue && name == CL_QUEUE_PROPERTIES && value && !status)
        *(cl_ulong *)value &= ~CL_QUEUE_PROFILING_ENABLE;
    return status;
}

cl_int onGetEventProfilingInfo(cl_event event, QUERY) {
    cl_command_queue handle = NULL;
    if (is_timed) driver.GetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof handle, &handle, NULL);
    return queue_of(handle) ? CL_PROFILING_INFO_NOT_AVAILABLE : driver.GetEventProfilingInfo(event, ASKED);
}
