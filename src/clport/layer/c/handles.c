// A hash table from the application's programs and kernels to our records of them.
#include "layer.h"

enum { BUCKET_BITS = 12 };
typedef struct Entry {
    struct Entry *next;
    const void *handle;
    Record *record;
} Entry;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static Entry *buckets[1 << BUCKET_BITS];

static Entry **link_to(const void *handle) {
    Entry **link = &buckets[(uint64_t)(uintptr_t)handle * 0x9E3779B97F4A7C15u >> (64 - BUCKET_BITS)];
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

void remember(const void *handle, void *record) {
    pthread_rwlock_wrlock(&lock);
    Entry **link = link_to(handle);
    if (!*link) *link = allocate(NULL, sizeof(Entry));
    (*link)->handle = handle;
    (*link)->record = record;
    pthread_rwlock_unlock(&lock);
}

void *recall(const void *handle, const void *kind) {
    pthread_rwlock_rdlock(&lock);
    const Entry *entry = *link_to(handle);
    Record *record = entry && entry->record->kind == kind ? entry->record : NULL;
    pthread_rwlock_unlock(&lock);
    return record;
}

void forget(const void *handle) {
    pthread_rwlock_wrlock(&lock);
    Entry **link = link_to(handle), *entry = *link;
    if (entry) *link = entry->next;
    free(entry);
    pthread_rwlock_unlock(&lock);
}
