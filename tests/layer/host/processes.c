#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_a_port(void) {
    const cl_program program = built(SUMS, "-cl-std=CL2.0");
    const cl_kernel kernel = kernel_of(program, "eight");
    EXPECT(lanes_of(kernel), 8);
    OK(clReleaseKernel(kernel) | clReleaseProgram(program));
}

static void *work(void *shared) {
    static _Atomic cl_uint started;
    const cl_uint own = ++started;
    expect_a_port();
    for (size_t i = 0; i < 20; ++i) {
        const cl_kernel kernel = kernel_of(shared, "eight");
        SET(kernel, 1, cl_uint, own);
        expect_sums(kernel, 8, 0, 30 + i, 32, own);
        OK(clReleaseKernel(kernel));
    }
    return NULL;
}

SCENARIO(threads) {
    const cl_program shared = built(SUMS, "-cl-std=CL2.0");
    pthread_t threads[3];
    for (size_t i = 0; i < 3; ++i) OK(pthread_create(&threads[i], NULL, work, shared));
    for (size_t i = 0; i < 3; ++i) OK(pthread_join(threads[i], NULL));
    OK(clReleaseProgram(shared));
}

static void expect_success(pid_t child) {
    int status;
    EXPECT(waitpid(child, &status, 0), child);
    OK(status);
}

// PoCL's threads do not survive a fork, so that child only builds.
SCENARIO(children) {
    expect_a_port();
    const pid_t forked = fork();
    for (int i = 0; i < 3; ++i) expect_a_port(); // both at once
    if (!forked) _exit(0);
    expect_success(forked);
    const pid_t started = fork();
    if (!started) _exit(execl("/proc/self/exe", "host", "no_local_size", NULL));
    expect_success(started);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

// As a daemon does, and then its own files take the numbers.
SCENARIO(closed_descriptors) {
    enum { FIRST = 3, LAST = 30 };
    struct stat status;
    for (int each = FIRST; each <= LAST; ++each) close(each);
    for (int each = FIRST; each <= LAST; ++each) EXPECT(open("/dev/null", O_WRONLY), each);
    expect_a_port();
    for (int each = FIRST; each <= LAST; ++each) CHECK(!fstat(each, &status) && S_ISCHR(status.st_mode));
}

// Builds at the start and for each line of its input, and says so.
SCENARIO(on_demand) {
    char line[8];
    do {
        expect_a_port();
        puts("built");
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
}
