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

// Each thread caches its last lookup, since a launch looks its kernel up once for each argument.
// Any change to the table invalidates that cache.
static atomic_ulong changes = 1;
static _Thread_local struct {
    unsigned long changes;
    const void *handle;
    Record *record;
} last;

static Entry **link_to(const void *handle) {
    Entry **link = &buckets[(uint64_t)(uintptr_t)handle * 0x9E3779B97F4A7C15u >> (64 - BUCKET_BITS)];
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

void remember(const void *handle, void *record) {
    pthread_rwlock_wrlock(&lock);
    ++changes;
    Entry **link = link_to(handle);
    if (!*link) *link = allocate(NULL, sizeof(Entry));
    (*link)->handle = handle;
    (*link)->record = record;
    pthread_rwlock_unlock(&lock);
}

void *recall(const void *handle, const void *kind) {
    if (last.handle != handle || last.changes != changes) {
        pthread_rwlock_rdlock(&lock);
        const Entry *entry = *link_to(handle);
        last.changes = changes;
        last.handle = handle;
        last.record = entry ? entry->record : NULL;
        pthread_rwlock_unlock(&lock);
    }
    return last.record && last.record->kind == kind ? last.record : NULL;
}

void forget(const void *handle) {
    pthread_rwlock_wrlock(&lock);
    ++changes;
    Entry **link = link_to(handle), *entry = *link;
    if (entry) *link = entry->next;
    free(entry);
    pthread_rwlock_unlock(&lock);
}
