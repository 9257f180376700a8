// Tells the process that shows progress when a build begins and ends. `progress.py` is the other end.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layer.h"

static void tell(const char *event) {
    const char *path = getenv("CLPORT_LAYER_PROGRESS");
    // Open for reading too, the pipe raises no SIGPIPE if its reader has gone.
    const int pipe = path ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY) : -1;
    if (pipe < 0) return;
    struct stat status;
    if (!fstat(pipe, &status) && S_ISFIFO(status.st_mode)) dprintf(pipe, "%s %d\n", event, (int)getpid());
    close(pipe);
}

void begin_build(void) { tell("begin"); }
void end_build(void) { tell("end"); }
