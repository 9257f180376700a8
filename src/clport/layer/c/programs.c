// A program's options are known only when it is built, and its source cannot change. So the application
// keeps a program with the original source, and a second one, which it never sees, holds the port.
#include "layer.h"

static const char KIND;

Program *program_of(cl_program handle) { return recall(handle, &KIND); }

Program *new_program(cl_program handle) {
    Program *program = allocate(NULL, sizeof *program);
    *program = (Program){{&KIND, 1}, handle, handle, .lock = PTHREAD_MUTEX_INITIALIZER};
    remember(handle, program);
    return program;
}

cl_program program_with(cl_context context, Bytes source, cl_int *status) {
    return driver.CreateProgramWithSource(context, 1, (const char **)&source.data, &source.size, status);
}

cl_context context_of(cl_program handle) {
    cl_context context = NULL;
    driver.GetProgramInfo(handle, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    return context;
}

cl_program onCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *status) {
    const cl_program handle = driver.CreateProgramWithSource(context, count, strings, lengths, status);
    if (!handle) return NULL;
    Program *program = new_program(handle);
    for (cl_uint i = 0; i < count; ++i) // a length may count the string's zero
        append(&program->source, strings[i],
               strnlen(strings[i], lengths && lengths[i] ? lengths[i] : PTRDIFF_MAX));
    return handle;
}

cl_int onRetainProgram(cl_program handle) {
    Program *program = program_of(handle);
    const cl_int status = driver.RetainProgram(handle);
    if (program && !status) ++program->record.references;
    return status;
}

cl_int onReleaseProgram(cl_program handle) {
    Program *program = program_of(handle);
    if (program && !--program->record.references) {
        forget(handle);
        discard_facts(program);
        discard_variants(program);
        if (program->built != handle) driver.ReleaseProgram(program->built);
        free(program->source.data);
        free(program->options.data);
        free(program->log.data);
        free(program->recipe.data);
        free(program->kernels.data);
        free(program->deferred.data);
        free(program);
    }
    return driver.ReleaseProgram(handle);
}

cl_int onGetProgramInfo(cl_program handle, QUERY) {
    Program *program = program_of(handle);
    if (!program || name == CL_PROGRAM_REFERENCE_COUNT || name == CL_PROGRAM_SOURCE)
        return driver.GetProgramInfo(handle, ASKED);
    if (program->is_refused && (name == CL_PROGRAM_NUM_KERNELS || name == CL_PROGRAM_KERNEL_NAMES))
        return CL_INVALID_PROGRAM_EXECUTABLE; // the driver may still hold an earlier build
    if ((program->recipe.size || program->deferred.data || program->is_refused) &&
        (name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES))
        return describe_binaries(program, ASKED);
    return driver.GetProgramInfo(program->built, ASKED);
}

// clport's diagnostics come first, and then the driver's.
static cl_int build_log(const Program *program, cl_device_id device, QUERY) {
    size_t length = 0;
    Bytes log = copy_of(program->log.data, program->log.size);
    if (!program->is_refused && !driver.GetProgramBuildInfo(program->built, device, name, 0, NULL, &length)) {
        char *drivers = allocate(NULL, length + 1);
        driver.GetProgramBuildInfo(program->built, device, name, length, drivers, NULL);
        append(&log, drivers, strlen(drivers));
        free(drivers);
    }
    const cl_int status = answer(log.data, log.size + 1, room, value, size);
    free(log.data);
    return status;
}

cl_int onGetProgramBuildInfo(cl_program handle, cl_device_id device, QUERY) {
    const Program *program = program_of(handle);
    if (!program) return driver.GetProgramBuildInfo(handle, device, ASKED);
    if (name == CL_PROGRAM_BUILD_STATUS && program->is_refused) return ANSWER(cl_int, CL_BUILD_ERROR);
    if (name == CL_PROGRAM_BUILD_LOG && program->log.size) return build_log(program, device, ASKED);
    if (name == CL_PROGRAM_BUILD_OPTIONS && program->options.data)
        return answer(program->options.data, program->options.size + 1, room, value, size);
    return driver.GetProgramBuildInfo(program->built, device, ASKED);
}
