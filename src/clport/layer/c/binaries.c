// Hosts store binaries and load them again, so ours hold clport's records beside the driver's code.
// A driver on its own refuses them, and hosts then build from source.
#include <regex.h>

#include "layer.h"

static const char MAGIC[] = "clport binary 1\n";
enum { MAKER, KERNELS, RECIPE, CODE, FIELDS, MAGIC_SIZE = sizeof MAGIC - 1 };
enum { OPTIONS = FIELDS, DEFERRED_FIELDS }; // in a binary whose code is source

// PoCL compiles a kernel at its first launch, but all of a program's kernels if it is asked for the binary.
void defer_code(Program *program, Bytes source, Bytes options) {
    regex_t include;
    if (!getenv("CLPORT_LAYER_DEFERS_CODE") || strstr(options.data, "-include")) return;
    if (regcomp(&include, "#[[:space:]]*include", REG_NOSUB)) return;
    if (regexec(&include, source.data, 0, NULL, 0)) replace(&program->deferred, options);
    regfree(&include);
}

static Bytes wrapped(const Program *program, Bytes code) {
    Bytes whole = copy_of(MAGIC, MAGIC_SIZE);
    Bytes parts[] = {driver_version(), program->kernels, program->recipe, code, program->deferred};
    const Bytes fields = encode((Message){parts, program->deferred.data ? DEFERRED_FIELDS : FIELDS});
    append(&whole, fields.data, fields.size);
    free(fields.data);
    return whole;
}

static cl_int give_binaries(const Program *program, cl_uint count, const size_t *sizes,
                            unsigned char **wanted) {
    char **codes = allocate(NULL, count * sizeof *codes);
    for (cl_uint i = 0; i < count; ++i) codes[i] = allocate(NULL, sizes[i]);
    const cl_int status =
        driver.GetProgramInfo(program->built, CL_PROGRAM_BINARIES, count * sizeof *codes, codes, NULL);
    for (cl_uint i = 0; i < count; ++i) {
        const Bytes whole = wrapped(program, (Bytes){codes[i], sizes[i]});
        if (!status && sizes[i] && wanted[i]) memcpy(wanted[i], whole.data, whole.size);
        free(whole.data);
        free(codes[i]);
    }
    free(codes);
    return status;
}

static cl_int describe_deferred(const Program *program, cl_uint count, cl_uint name, void *value) {
    size_t length = 0;
    driver.GetProgramInfo(program->built, CL_PROGRAM_SOURCE, 0, NULL, &length);
    char *source = allocate(NULL, length + 1);
    const cl_int status = driver.GetProgramInfo(program->built, CL_PROGRAM_SOURCE, length, source, NULL);
    const Bytes whole = wrapped(program, text(source));
    for (cl_uint i = 0; i < count && !status; ++i) {
        if (name == CL_PROGRAM_BINARY_SIZES) ((size_t *)value)[i] = whole.size;
        else if (((void **)value)[i]) memcpy(((void **)value)[i], whole.data, whole.size);
    }
    free(whole.data);
    free(source);
    return status;
}

cl_int describe_binaries(Program *program, QUERY) {
    cl_uint count = 0;
    driver.GetProgramInfo(program->built, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL);
    const size_t length = count * sizeof(size_t); // that many pointers take as much
    if (size) *size = length;
    if (!value || room < length) return value ? CL_INVALID_VALUE : CL_SUCCESS;
    if (program->is_refused) { // it has no binaries
        if (name == CL_PROGRAM_BINARY_SIZES) memset(value, 0, length);
        return CL_SUCCESS;
    }
    if (program->deferred.data) return describe_deferred(program, count, name, value);
    size_t *sizes = allocate(NULL, length);
    cl_int status = driver.GetProgramInfo(program->built, CL_PROGRAM_BINARY_SIZES, length, sizes, NULL);
    if (!status && name == CL_PROGRAM_BINARIES) {
        status = give_binaries(program, count, sizes, value);
    } else if (!status) {
        const Bytes empty = wrapped(program, text(""));
        for (cl_uint i = 0; i < count; ++i) ((size_t *)value)[i] = sizes[i] ? sizes[i] + empty.size : 0;
        free(empty.data);
    }
    free(sizes);
    return status;
}

static bool is_wrapped(const unsigned char *binary, size_t length) {
    const size_t start = strlen("clport binary ");
    return binary && length >= start && !memcmp(binary, MAGIC, start);
}

// Decodes a binary, unless a run with other settings made it: its code would not match this run's variants.
static bool unwrap(const unsigned char *binary, size_t length, Message *parts) {
    if (length < MAGIC_SIZE || memcmp(binary, MAGIC, MAGIC_SIZE)) return false;
    if (!decode((Bytes){(char *)binary + MAGIC_SIZE, length - MAGIC_SIZE}, parts)) return false;
    return parts->count >= FIELDS && !strcmp(parts->fields[MAKER].data, driver_version().data);
}

cl_program onCreateProgramWithBinary(cl_context context, DEVICES, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *statuses, cl_int *status) {
    if (!device_count || !devices || !lengths || !binaries)
        return with_status(NULL, CL_INVALID_VALUE, status);
    Message *parts = allocate(NULL, device_count * sizeof *parts);
    size_t *sizes = allocate(NULL, device_count * sizeof *sizes);
    const unsigned char **codes = allocate(NULL, device_count * sizeof *codes);
    bool are_valid = true;
    for (cl_uint i = 0; i < device_count; ++i) {
        const bool is_ours = is_wrapped(binaries[i], lengths[i]);
        const bool has_code = is_ours && unwrap(binaries[i], lengths[i], &parts[i]);
        sizes[i] = has_code ? parts[i].fields[CODE].size : lengths[i];
        codes[i] = has_code ? (unsigned char *)parts[i].fields[CODE].data : binaries[i];
        if (statuses) statuses[i] = is_ours && !has_code ? CL_INVALID_BINARY : CL_SUCCESS;
        are_valid &= has_code || !is_ours;
    }
    const bool is_deferred = parts->count == DEFERRED_FIELDS;
    const cl_program handle = !are_valid    ? with_status(NULL, CL_INVALID_BINARY, status)
                              : is_deferred ? program_with(context, parts->fields[CODE], status)
                                            : driver.CreateProgramWithBinary(context, device_count, devices,
                                                                             sizes, codes, statuses, status);
    if (handle && parts->count >= FIELDS) {
        Program *program = new_program(handle);
        if (is_deferred) replace(&program->deferred, parts->fields[OPTIONS]);
        replace(&program->kernels, parts->fields[KERNELS]);
        replace(&program->recipe, parts->fields[RECIPE]);
    }
    for (cl_uint i = 0; i < device_count; ++i) discard(&parts[i]);
    free(parts);
    free(sizes);
    free(codes);
    return handle;
}
