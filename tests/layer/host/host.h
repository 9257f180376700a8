// An ordinary OpenCL host, built against Khronos's headers. `host NAME ARGUMENT...` runs one scenario.
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#include <CL/opencl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

void enlist(const char *name, void (*scenario)(char **));
#define SCENARIO(name) \
    static void name(char **); \
    __attribute__((constructor)) static void enlist_##name(void) { enlist(#name, name); } \
    static void name(__attribute__((unused)) char **arguments)

void expect(long long found, long long wanted, const char *what, const char *file, int line);
#define EXPECT(found, wanted) expect((long long)(found), (long long)(wanted), #found, __FILE__, __LINE__)
#define CHECK(condition) EXPECT(!!(condition), true)
#define OK(call) EXPECT(call, CL_SUCCESS)
#define SIZES(...) ((const size_t[]){__VA_ARGS__})
#define SET(kernel, index, Type, value) OK(clSetKernelArg(kernel, index, sizeof(Type), &(Type){value}))
// The answer to `query(..., sizeof, &answer, NULL)`.
#define ASK(Type, query, ...) \
    ({ \
        Type answer; \
        OK(query(__VA_ARGS__, sizeof answer, &answer, NULL)); \
        answer; \
    })
#define ASK_TEXT(query, ...) ASK(Text, query, __VA_ARGS__).text

typedef struct {
    char text[1 << 15];
} Text;

enum { WORDS = 256, UNWRITTEN = 777 };
typedef struct {
    cl_uint at[WORDS];
} Words;

// Its kernels `eight`, `sixteen` and `unsized` write the sum of their sub-group's global ids, and `add`.
extern const char SUMS[];

char *read_file(const char *path, size_t *size);
cl_program program_of(const char *source);
cl_program built(const char *source, const char *options);
cl_kernel kernel_of(cl_program program, const char *name);
cl_program reloaded(cl_program program);
unsigned char *binary_of(cl_program program, size_t *size);
cl_mem new_words(void);
Words take_words(cl_mem buffer);
// The kernel's first argument is a new buffer, which this gives back.
Words launch(cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
             const size_t *local);
void expect_sums(cl_kernel kernel, size_t lanes, size_t offset, size_t global, size_t local, cl_uint add);
size_t lanes_of(cl_kernel kernel);
// Runs `k` on 16 work-items, or `count`, in groups of 16, and prints what it wrote.
void show_results(cl_program program, size_t count);
