// Runs independent jobs on all processors.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>

#include "layer.h"

typedef struct {
    void (*job)(void *);
    void **items;
    size_t count;
    atomic_size_t next;
} Work;

static void *work_on(void *given) {
    Work *work = given;
    for (size_t i; (i = work->next++) < work->count;) work->job(work->items[i]);
    return NULL;
}

size_t processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

void in_parallel(void (*job)(void *), void **items, size_t count) {
    Work work = {job, items, count, 0};
    const size_t most = processors();
    pthread_t threads[most];
    size_t started = 0;
    sigset_t all, own;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own); // the application's handlers expect its own threads
    while (started + 1 < most && started + 1 < count &&
           !pthread_create(&threads[started], NULL, work_on, &work))
        ++started;
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    work_on(&work);
    while (started) pthread_join(threads[--started], NULL);
}
