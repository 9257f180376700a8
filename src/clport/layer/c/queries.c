// Answers queries about a kernel's work-groups and sub-groups with the port's values, not the hardware's.
#include "layer.h"

static const Facts *sized_facts(cl_kernel handle) {
    const Kernel *kernel = kernel_of(handle);
    return kernel && kernel->facts->sub_group_size ? kernel->facts : NULL;
}

cl_int onGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device, QUERY) {
    const Kernel *kernel = kernel_of(handle);
    if (kernel && kernel->facts->required[0] && name == CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        return answer(kernel->facts->required, sizeof kernel->facts->required, room, value, size);
    const Facts *facts = sized_facts(handle);
    if (facts && name == CL_KERNEL_SPILL_MEM_SIZE_INTEL) return ANSWER(cl_ulong, 0);
    if (facts && facts->uses_sub_groups && name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
        return ANSWER(size_t, facts->sub_group_size); // hosts take it for the sub-group size
    const cl_int status = driver.GetKernelWorkGroupInfo(handle, device, ASKED);
    if (!status && value && name == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)value = within_device(*(size_t *)value);
    return status;
}

static size_t sub_groups_in(size_t items, size_t lanes) { return (items + lanes - 1) / lanes; }

// Answers with a local size of `count` sub-groups, or with zeros if the kernel can have none.
static cl_int local_size_for(size_t count, size_t lanes, size_t most, const size_t required[3], size_t room,
                             void *value, size_t *size) {
    size_t shape[3] = {0};
    const size_t dimensions = value && room < sizeof shape ? room / sizeof *shape : 3;
    const size_t items = required[0] * required[1] * required[2];
    if (!dimensions) return CL_INVALID_VALUE;
    if (items && sub_groups_in(items, lanes) == count) memcpy(shape, required, sizeof shape);
    if (!items && count && count <= most / lanes)
        memcpy(shape, (size_t[]){count * lanes, 1, 1}, sizeof shape);
    return answer(shape, dimensions * sizeof *shape, room, value, size);
}

// Returns the sub-group size in work-groups of one shape, or 0 if the compile server does not answer.
static size_t lanes_in(const Facts *facts, const size_t *local, cl_uint dimensions) {
    if (facts->narrowest == facts->sub_group_size) return facts->sub_group_size;
    Message request = {0};
    add(&request, text("lanes"));
    add(&request, facts->note);
    add_sizes(&request, local, dimensions);
    Message reply = ask(&request, 1);
    const size_t lanes = reply.count ? strtoul(reply.fields[0].data, NULL, 10) : 0;
    discard(&reply);
    return lanes;
}

static cl_int sub_group_info(cl_kernel handle, const Facts *facts, cl_device_id device, size_t given_size,
                             const size_t *given, QUERY) {
    const size_t lanes = facts->sub_group_size, count = given ? given_size / sizeof *given : 0;
    const bool has_range = count >= 1 && count <= 3 && given_size % sizeof *given == 0;
    size_t most = 0, required[3] = {0}, items = 1;
    const cl_int status =
        onGetKernelWorkGroupInfo(handle, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    if (status) return status;
    onGetKernelWorkGroupInfo(handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required,
                             NULL);
    for (size_t i = 0; has_range && i < count; ++i) items *= given[i];
    switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: {
        if (!has_range) return CL_INVALID_VALUE;
        const size_t chosen = lanes_in(facts, given, count);
        if (!chosen) return CL_OUT_OF_HOST_MEMORY;
        const bool is_count = name == CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE;
        return ANSWER(size_t, is_count ? sub_groups_in(items, chosen) : chosen);
    }
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
        return count == 1 ? local_size_for(*given, lanes, most, required, room, value, size)
                          : CL_INVALID_VALUE;
    case CL_KERNEL_MAX_NUM_SUB_GROUPS: return ANSWER(size_t, sub_groups_in(most, facts->narrowest));
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return ANSWER(size_t, 0);
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: return ANSWER(size_t, facts->is_stated ? lanes : 0);
    default: return CL_INVALID_VALUE;
    }
}

cl_int onGetKernelSubGroupInfo(cl_kernel handle, cl_device_id device, cl_uint name, size_t given_size,
                               const void *given, size_t room, void *value, size_t *size) {
    const Facts *facts = sized_facts(handle);
    if (facts) return sub_group_info(handle, facts, device, given_size, given, ASKED);
    if (!handle) return CL_INVALID_KERNEL;
    if (!uses_native_sub_groups()) return CL_INVALID_OPERATION; // the driver may lack it
    return driver.GetKernelSubGroupInfo(handle, device, name, given_size, given, room, value, size);
}

cl_int onGetKernelSubGroupInfoKHR(cl_kernel handle, cl_device_id device, cl_uint name, size_t given_size,
                                  const void *given, size_t room, void *value, size_t *size) {
    if (sized_facts(handle) || !uses_native_sub_groups())
        return onGetKernelSubGroupInfo(handle, device, name, given_size, given, room, value, size);
    return driver.GetKernelSubGroupInfoKHR(handle, device, name, given_size, given, room, value, size);
}
