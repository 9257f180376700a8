// Records a kernel's arguments and execution info, which OpenCL has no query for.
#include "layer.h"

static Setting *slot(Kernel *kernel, bool is_info, cl_uint key) {
    Setting *settings = kernel->settings, *end = settings + kernel->setting_count;
    // Hosts set arguments in order, so most are found at once.
    for (Setting *each = key < kernel->setting_count && settings[key].key == key ? settings + key : settings;
         each < end; ++each)
        if (each->key == key && (each->kind == EXEC_INFO) == is_info) return each;
    kernel->settings = allocate(settings, (kernel->setting_count + 1) * sizeof *settings);
    return memset(&kernel->settings[kernel->setting_count++], 0, sizeof *settings);
}

static void keep(Kernel *kernel, Setting given) {
    Setting *kept = slot(kernel, given.kind == EXEC_INFO, given.key);
    given.storage = kept->storage;
    given.capacity = kept->capacity;
    given.time = ++kernel->time;
    if (given.kind != POINTED && given.value) {
        if (given.size >= given.capacity)
            given.storage = allocate(given.storage, given.capacity = given.size + 1);
        given.value = memcpy(given.storage, given.value, given.size);
    }
    *kept = given;
}

static cl_int apply(cl_kernel handle, const Setting *setting) {
    if (setting->kind == POINTED) return setting->setter(handle, setting->key, setting->value);
    return (setting->kind == VALUE ? driver.SetKernelArg : driver.SetKernelExecInfo)(
        handle, setting->key, setting->size, setting->value);
}

static cl_int set(cl_kernel handle, Setting setting) {
    const cl_int status = apply(handle, &setting);
    Kernel *kernel = status ? NULL : kernel_of(handle);
    if (kernel) keep(kernel, setting);
    return status;
}

// Hosts set each argument before each launch, so a new value goes straight over an old one of its size.
cl_int onSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    Kernel *kernel = kernel_of(handle);
    Setting *old = kernel && index < kernel->setting_count ? &kernel->settings[index] : NULL;
    if (!(old && old->kind == VALUE && old->key == index && old->size == size && old->value && value))
        return set(handle, (Setting){VALUE, index, size, .value = value});
    const cl_int status = driver.SetKernelArg(handle, index, size, value);
    if (status) return status;
    memcpy(old->storage, value, size);
    old->time = ++kernel->time;
    return CL_SUCCESS;
}

cl_int onSetKernelArgSVMPointer(cl_kernel handle, cl_uint index, const void *pointer) {
    return set(handle, (Setting){POINTED, index, .value = pointer, .setter = driver.SetKernelArgSVMPointer});
}

cl_int onSetKernelExecInfo(cl_kernel handle, cl_uint name, size_t size, const void *value) {
    return set(handle, (Setting){EXEC_INFO, name, size, .value = value});
}

static _Atomic PointerSetter extension_setter;

static cl_int set_extension_pointer(cl_kernel handle, cl_uint index, const void *pointer) {
    return set(handle, (Setting){POINTED, index, .value = pointer, .setter = extension_setter});
}

void *watch_pointer_setter(void *setter) {
    extension_setter = (PointerSetter)setter;
    return (void *)set_extension_pointer;
}

const Setting *argument_of(const Kernel *kernel, cl_uint index) {
    for (size_t i = 0; i < kernel->setting_count; ++i)
        if (kernel->settings[i].key == index && kernel->settings[i].kind != EXEC_INFO)
            return &kernel->settings[i];
    return NULL;
}

cl_int apply_settings(const Kernel *kernel, cl_kernel to, uint64_t since) {
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; i < kernel->setting_count && !status; ++i)
        if (kernel->settings[i].time > since) status = apply(to, &kernel->settings[i]);
    return status;
}

void copy_settings(const Kernel *from, Kernel *to) {
    for (size_t i = 0; i < from->setting_count; ++i) keep(to, from->settings[i]);
}

void discard_settings(Kernel *kernel) {
    for (size_t i = 0; i < kernel->setting_count; ++i) free(kernel->settings[i].storage);
    free(kernel->settings);
}
