// Shows the application one device, and answers queries about it with the values from `presentation.py`.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>

#include "layer.h"

enum { MOST = 256, FIRST_DEVICE_QUERY = 0x1000, KNOWN_TYPES = 0x1F };
typedef struct {
    cl_uint name;
    Bytes value;
} Answer;
typedef struct {
    Answer *each;
    size_t count;
} Answers;

static unsigned platform_index, device_index;
static Answers usual, for_host;
static Bytes host; // a library, once loaded, gets `for_host` first

// `listed` is like `1000=04000000,1001=8680,`: queries and values in hexadecimal.
static Answers read_answers(const char *listed) {
    Answers found = {0};
    for (const char *equals, *comma; (equals = strchr(listed, '=')) && (comma = strchr(equals, ','));) {
        Answer each = {strtoul(listed, NULL, 16), copy_of("", 0)};
        for (const char *at = equals + 1; at < comma; at += 2)
            append(&each.value, &(unsigned char){strtoul((char[]){at[0], at[1], 0}, NULL, 16)}, 1);
        found.each = allocate(found.each, (found.count + 1) * sizeof each);
        found.each[found.count++] = each;
        listed = comma + 1;
    }
    return found;
}

// Sets the device and the answers to its queries. `choice` is like `0:1`.
void present_device(const char *choice, const char *listed) {
    sscanf(choice, "%u:%u", &platform_index, &device_index);
    usual = read_answers(listed);
}

void present_to_host(const char *library, const char *listed) {
    replace(&host, text(library));
    for_host = read_answers(listed);
}

static const Bytes *answer_among(Answers answers, cl_uint name) {
    for (size_t i = 0; i < answers.count; ++i)
        if (answers.each[i].name == name) return &answers.each[i].value;
    return NULL;
}

static int is_host(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size, (void)data;
    return strstr(library->dlpi_name, host.data) != NULL;
}

static const Bytes *answer_to(cl_uint name) {
    const Bytes *special = answer_among(for_host, name);
    return special && dl_iterate_phdr(is_host, NULL) ? special : answer_among(usual, name);
}

size_t within_device(size_t work_group_size) {
    size_t most = work_group_size;
    const Bytes *stated = answer_to(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    if (stated) memcpy(&most, stated->data, sizeof most);
    return most < work_group_size ? most : work_group_size;
}

// Returns the driver's version as presented, which holds a digest of all that a port depends on.
Bytes driver_version(void) {
    const Bytes *stated = answer_to(CL_DRIVER_VERSION);
    return stated ? *stated : text("");
}

bool uses_native_sub_groups(void) { return !answer_to(CL_DEVICE_MAX_NUM_SUB_GROUPS); }

cl_int onGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    cl_platform_id all[MOST];
    cl_uint found = 0;
    if ((platforms && !room) || (!platforms && !count)) return CL_INVALID_VALUE;
    const cl_int status = driver.GetPlatformIDs(MOST, all, &found);
    const bool is_there = !status && platform_index < found;
    if (platforms && is_there) *platforms = all[platform_index];
    if (count) *count = is_there;
    return status;
}

cl_int onGetPlatformInfo(cl_platform_id platform, QUERY) {
    const Bytes *found = name < FIRST_DEVICE_QUERY ? answer_to(name) : NULL;
    return found ? answer(found->data, found->size, room, value, size)
                 : driver.GetPlatformInfo(platform, ASKED);
}

// Names a processor that the embedded PoCL does not know: see `device/processor.py`.
// The setting is `OFFSET:NAME:PLATFORM'S VERSION`.
static void name_processor(cl_platform_id platform, cl_device_id device) {
    static const char unknown[] = "generic";
    const char *setting = getenv("CLPORT_LAYER_PROCESSOR");
    char name[sizeof unknown], meant[MOST], version[MOST];
    size_t offset;
    if (!setting || sscanf(setting, "%zu:%7[^:]:%255[^\n]", &offset, name, meant) != 3) return;
    if (driver.GetPlatformInfo(platform, CL_PLATFORM_VERSION, MOST, version, NULL) || strcmp(version, meant))
        return;
    char *stored = *(char **)((char *)device + offset);
    if (!strcmp(stored, unknown)) strcpy(stored, name);
}

cl_int onGetDeviceIDs(cl_platform_id platform, cl_ulong type, cl_uint room, cl_device_id *devices,
                      cl_uint *count) {
    cl_device_id all[MOST];
    cl_uint found = 0;
    cl_ulong own_type = 0;
    if ((devices && !room) || (!devices && !count)) return CL_INVALID_VALUE;
    if (!(type & KNOWN_TYPES)) return CL_INVALID_DEVICE_TYPE;
    if (!platform) onGetPlatformIDs(1, &platform, NULL);
    const cl_int status = driver.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST, all, &found);
    if (status) return status;
    if (device_index < found)
        onGetDeviceInfo(all[device_index], CL_DEVICE_TYPE, sizeof own_type, &own_type, NULL);
    const bool matches = own_type && (type & (own_type | CL_DEVICE_TYPE_DEFAULT));
    if (matches) name_processor(platform, all[device_index]);
    if (devices && matches) *devices = all[device_index];
    if (count) *count = matches;
    return matches ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int onGetDeviceInfo(cl_device_id device, QUERY) {
    const Bytes *found = device && name >= FIRST_DEVICE_QUERY ? answer_to(name) : NULL;
    return found ? answer(found->data, found->size, room, value, size) : driver.GetDeviceInfo(device, ASKED);
}

cl_context onCreateContextFromType(const intptr_t *properties, cl_ulong type, OnError notify, void *data,
                                   cl_int *status) {
    cl_platform_id platform = NULL;
    for (const intptr_t *each = properties; each && *each; each += 2)
        if (*each == CL_CONTEXT_PLATFORM) platform = (cl_platform_id)each[1];
    cl_device_id device;
    const cl_int result = onGetDeviceIDs(platform, type, 1, &device, NULL);
    if (result) return with_status(NULL, result, status);
    return driver.CreateContext(properties, 1, &device, notify, data, status);
}
