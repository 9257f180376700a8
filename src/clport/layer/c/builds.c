// Builds, compiles and links programs. Each call is synchronous, and then runs the application's callback.
#include <limits.h>
#include <unistd.h>

#include "layer.h"

enum { LINK_OPTIONS = BUILD_FIELDS, LINK_REPLACED }; // a link that is not refused has these fields too

static Message request_for(const char *step, const char *options) {
    char folder[PATH_MAX];
    Message request = {0};
    add(&request, text(step));
    add(&request, text(getcwd(folder, sizeof folder))); // where `-I` starts
    add(&request, text(options));
    return request;
}

// Returns the compile server's verdict, or a refusal if it does not answer.
static Message verdict_on(Message *request) {
    Message reply = ask(request, BUILD_FIELDS);
    if (reply.count) return reply;
    add(&reply, text("refused"));
    add(&reply, text("clport: error: the process that ports did not answer [CP007]\n"));
    while (reply.count < BUILD_FIELDS) add(&reply, text(""));
    return reply;
}

static bool is(const Message *reply, const char *verdict) {
    return !strcmp(reply->fields[BUILD_VERDICT].data, verdict);
}

static void record(Program *program, const char *options, const Message *reply) {
    discard_facts(program);
    discard_variants(program);
    free(program->deferred.data);
    program->deferred = (Bytes){0};
    replace(&program->options, text(options));
    replace(&program->log, reply->fields[BUILD_LOG]);
    replace(&program->kernels, reply->fields[BUILD_KERNELS]);
    replace(&program->recipe, reply->fields[BUILD_RECIPE]);
    program->is_refused = is(reply, "refused");
}

// Makes `program->built` the one to give the driver. Fails with `failure` if there is none.
static cl_int take_port(Program *program, const char *options, const Message *reply, cl_int failure) {
    cl_int status = CL_SUCCESS;
    record(program, options, reply);
    if (program->built != program->handle) driver.ReleaseProgram(program->built);
    program->built = program->handle;
    if (!is(reply, "ported")) return program->is_refused ? failure : CL_SUCCESS;
    const cl_program port = program_with(context_of(program->handle), reply->fields[BUILD_TEXT], &status);
    program->is_refused = !port;
    if (port) program->built = port;
    return status;
}

static cl_int finish(cl_program handle, cl_int status, cl_int failure, OnBuilt notify, void *data) {
    if (notify && handle && (!status || status == failure)) notify(handle, data);
    return status;
}

// Builds a binary with translated options: the host repeats its own, and this driver may refuse them.
static cl_int build_binary(Program *program, DEVICES, const char *options) {
    Message request = request_for("options", options), reply = verdict_on(&request);
    const Bytes own = program->deferred.data ? program->deferred : reply.fields[BUILD_OPTIONS];
    const cl_int status = driver.BuildProgram(program->handle, device_count, devices, own.data, NULL, NULL);
    replace(&program->options, text(options));
    discard(&reply);
    return status;
}

// Tells the user that a port did not build. Hosts may hide the log, and its lines are not the user's.
void report_failure(const Program *program, cl_program port) {
    cl_device_id device = NULL;
    size_t length = 0;
    onGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    driver.GetProgramBuildInfo(port, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
    char *log = allocate(NULL, length + 1);
    driver.GetProgramBuildInfo(port, device, CL_PROGRAM_BUILD_LOG, length, log, NULL);
    Message request = {0};
    add(&request, text("failed"));
    add(&request, program->recipe);
    add(&request, text(log));
    free(log);
    Message reply = ask(&request, 0);
    discard(&reply);
}

static cl_int build_source(Program *program, DEVICES, const char *options) {
    Message request = request_for("build", options);
    add(&request, program->source);
    Message reply = verdict_on(&request);
    cl_int status = take_port(program, options, &reply, CL_BUILD_PROGRAM_FAILURE);
    const Bytes source = is(&reply, "ported") ? reply.fields[BUILD_TEXT] : program->source;
    if (!status)
        status =
            build_beside_others(program->built, device_count, devices, source, reply.fields[BUILD_OPTIONS]);
    if (status == CL_BUILD_PROGRAM_FAILURE && program->built != program->handle)
        report_failure(program, program->built);
    if (!status) defer_code(program, source, reply.fields[BUILD_OPTIONS]);
    discard(&reply);
    return status;
}

cl_int onBuildProgram(cl_program handle, DEVICES, const char *options, OnBuilt notify, void *data) {
    Program *program = program_of(handle);
    if (!program) return driver.BuildProgram(handle, device_count, devices, options, notify, data);
    if (!devices != !device_count || (data && !notify)) return CL_INVALID_VALUE;
    if (program->kernel_count) return CL_INVALID_OPERATION;
    begin_build();
    const cl_int status =
        (program->source.data ? build_source : build_binary)(program, device_count, devices, options);
    end_build();
    return finish(handle, status, CL_BUILD_PROGRAM_FAILURE, notify, data);
}

cl_int onCompileProgram(cl_program handle, DEVICES, const char *options, cl_uint header_count,
                        const cl_program *headers, const char **names, OnBuilt notify, void *data) {
    Program *program = program_of(handle);
    if (!program || !program->source.data)
        return driver.CompileProgram(handle, device_count, devices, options, header_count, headers, names,
                                     notify, data);
    const bool is_malformed =
        !devices != !device_count || !headers != !header_count || !names != !header_count;
    if (is_malformed || (data && !notify)) return CL_INVALID_VALUE;
    if (program->kernel_count) return CL_INVALID_OPERATION;
    for (cl_uint i = 0; i < header_count; ++i)
        if (!program_of(headers[i])) return CL_INVALID_PROGRAM;

    begin_build();
    Message request = request_for("compile", options);
    add(&request, program->source);
    for (cl_uint i = 0; i < header_count; ++i) {
        add(&request, text(names[i]));
        add(&request, program_of(headers[i])->source);
    }
    Message reply = verdict_on(&request);
    cl_int status = take_port(program, options, &reply, CL_COMPILE_PROGRAM_FAILURE);
    if (!status)
        status =
            driver.CompileProgram(program->built, device_count, devices, reply.fields[BUILD_OPTIONS].data,
                                  header_count, headers, names, NULL, NULL);
    discard(&reply);
    end_build();
    return finish(handle, status, CL_COMPILE_PROGRAM_FAILURE, notify, data);
}

// Links the inputs. If the compile server joined some into one source, that takes their place.
static cl_program link_as(const Message *reply, cl_context context, DEVICES, cl_uint count,
                          const cl_program *inputs, cl_int *status) {
    cl_program joined = NULL, *objects = allocate(NULL, (count + 1) * sizeof *objects);
    cl_uint object_count = 0;
    *status = CL_SUCCESS;
    if (is(reply, "ported") && (joined = program_with(context, reply->fields[BUILD_TEXT], status))) {
        const char *own = reply->fields[BUILD_OPTIONS].data;
        if (driver.CompileProgram(joined, device_count, devices, own, 0, NULL, NULL, NULL, NULL)) {
            free(objects);
            return with_status(joined, CL_LINK_PROGRAM_FAILURE, status); // the host reads its log
        }
        objects[object_count++] = joined;
    }
    for (cl_uint i = 0; i < count; ++i) {
        const Program *input = program_of(inputs[i]);
        if (!joined || reply->fields[LINK_REPLACED].data[i] != '+')
            objects[object_count++] = input ? input->built : inputs[i];
    }
    const char *options = reply->fields[LINK_OPTIONS].data;
    const cl_program linked = *status ? NULL
                                      : driver.LinkProgram(context, device_count, devices, options,
                                                           object_count, objects, NULL, NULL, status);
    if (joined) driver.ReleaseProgram(joined);
    free(objects);
    return linked;
}

cl_program onLinkProgram(cl_context context, DEVICES, const char *options, cl_uint count,
                         const cl_program *inputs, OnBuilt notify, void *data, cl_int *status) {
    if (!count || !inputs || !devices != !device_count || (data && !notify))
        return with_status(NULL, CL_INVALID_VALUE, status);
    for (cl_uint i = 0; i < count; ++i)
        if (program_of(inputs[i]) && program_of(inputs[i])->is_refused)
            return with_status(NULL, CL_INVALID_OPERATION, status);

    begin_build();
    Message request = request_for("link", options);
    for (cl_uint i = 0; i < count; ++i)
        add(&request, program_of(inputs[i]) ? program_of(inputs[i])->recipe : text(""));
    Message reply = verdict_on(&request);
    cl_int result = CL_LINK_PROGRAM_FAILURE;
    const cl_program handle = is(&reply, "refused") // then a program is needed only to hold the log
                                  ? program_with(context, text("\n"), NULL)
                                  : link_as(&reply, context, device_count, devices, count, inputs, &result);
    if (handle) record(new_program(handle), options, &reply);
    discard(&reply);
    end_build();
    return with_status(handle, finish(handle, result, CL_LINK_PROGRAM_FAILURE, notify, data), status);
}
