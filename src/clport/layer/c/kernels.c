// Creates the application's kernels from the port. The record of each keeps its program alive.
#include "layer.h"

static const char KIND;

Kernel *kernel_of(cl_kernel handle) { return recall(handle, &KIND); }

// The compile server gives three fields for each kernel: its name, its size and flags, and a note.
// The row with an empty name comes last, and holds for all other kernels.
static Facts *read_facts(Program *program, const char *name) {
    Facts *facts = allocate(NULL, sizeof *facts);
    Message table;
    decode(program->kernels, &table);
    facts->name = copy_of(name, strlen(name));
    for (size_t i = 0; i + 3 <= table.count; i += 3) {
        if (table.fields[i].size && strcmp(table.fields[i].data, name)) continue;
        const char *flags = table.fields[i + 1].data;
        facts->sub_group_size = strtoul(flags, NULL, 10);
        const char *least = strstr(flags, "down to ");
        facts->narrowest = least ? strtoul(least + strlen("down to "), NULL, 10) : facts->sub_group_size;
        facts->uses_sub_groups = strstr(flags, "lanes");
        facts->is_stated = strstr(flags, "stated");
        const char *shape = strstr(flags, "planned for ");
        facts->is_planned = shape && read_sizes(text(shape + strlen("planned for ")), facts->required);
        const char *images = strstr(flags, "checked with images");
        if (images) replace(&facts->images, text(images + strlen("checked with images")));
        replace(&facts->note, table.fields[i + 2]);
        break;
    }
    facts->is_captured = program->recipe.size && getenv("CLPORT_LAYER_CAPTURE");
    discard(&table);
    facts->next = program->facts;
    return program->facts = facts;
}

static Facts *facts_of(Program *program, cl_kernel handle) {
    size_t length = 0;
    driver.GetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &length);
    char *name = allocate(NULL, length + 1);
    driver.GetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, length, name, NULL);
    pthread_mutex_lock(&program->lock);
    Facts *facts = program->facts;
    while (facts && strcmp(facts->name.data, name)) facts = facts->next;
    if (!facts) facts = read_facts(program, name);
    pthread_mutex_unlock(&program->lock);
    free(name);
    return facts;
}

void discard_facts(Program *program) {
    for (Facts *facts; (facts = program->facts); free(facts)) {
        program->facts = facts->next;
        discard_plans(facts);
        discard_captured(facts);
        discard_history(facts);
        free(facts->name.data);
        free(facts->note.data);
        free(facts->images.data);
    }
}

static Kernel *new_kernel(Program *program, cl_kernel handle) {
    Kernel *kernel = allocate(NULL, sizeof *kernel);
    *kernel =
        (Kernel){{&KIND, 1}, handle, program, facts_of(program, handle), .lock = PTHREAD_MUTEX_INITIALIZER};
    onRetainProgram(program->handle);
    ++program->kernel_count;
    remember(handle, kernel);
    return kernel;
}

cl_kernel onCreateKernel(cl_program handle, const char *name, cl_int *status) {
    Program *program = program_of(handle);
    if (program && program->is_refused) return with_status(NULL, CL_INVALID_PROGRAM_EXECUTABLE, status);
    const cl_kernel kernel = driver.CreateKernel(program ? program->built : handle, name, status);
    if (program && kernel) new_kernel(program, kernel);
    return kernel;
}

cl_int onCreateKernelsInProgram(cl_program handle, cl_uint room, cl_kernel *kernels, cl_uint *count) {
    Program *program = program_of(handle);
    if (!program) return driver.CreateKernelsInProgram(handle, room, kernels, count);
    if (program->is_refused) return CL_INVALID_PROGRAM_EXECUTABLE;
    cl_uint made = 0;
    const cl_int status = driver.CreateKernelsInProgram(program->built, room, kernels, &made);
    for (cl_uint i = 0; !status && kernels && i < made; ++i) new_kernel(program, kernels[i]);
    if (count) *count = made;
    return status;
}

cl_kernel onCloneKernel(cl_kernel handle, cl_int *status) {
    const Kernel *kernel = kernel_of(handle);
    const cl_kernel clone = driver.CloneKernel(handle, status);
    if (kernel && clone) copy_settings(kernel, new_kernel(kernel->program, clone));
    return clone;
}

cl_int onRetainKernel(cl_kernel handle) {
    Kernel *kernel = kernel_of(handle);
    const cl_int status = driver.RetainKernel(handle);
    if (kernel && !status) ++kernel->record.references;
    return status;
}

cl_int onReleaseKernel(cl_kernel handle) {
    Kernel *kernel = kernel_of(handle);
    if (!kernel || --kernel->record.references) return driver.ReleaseKernel(handle);
    forget(handle);
    discard_variant_kernels(kernel);
    discard_settings(kernel);
    const cl_int status = driver.ReleaseKernel(handle);
    --kernel->program->kernel_count;
    onReleaseProgram(kernel->program->handle);
    free(kernel);
    return status;
}

cl_int onGetKernelInfo(cl_kernel handle, QUERY) {
    const Kernel *kernel = name == CL_KERNEL_PROGRAM ? kernel_of(handle) : NULL;
    return kernel ? ANSWER(cl_program, kernel->program->handle) : driver.GetKernelInfo(handle, ASKED);
}
