// A message is its fields, each after its length in eight bytes.
#include <stdio.h>

#include "layer.h"

void *allocate(void *old, size_t size) {
    void *made = realloc(old, size ? size : 1);
    if (!made) {
        fputs("clport: out of memory\n", stderr);
        abort();
    }
    return old ? made : memset(made, 0, size);
}

void append(Bytes *start, const void *data, size_t size) {
    start->data = allocate(start->data, start->size + size + 1);
    if (size) memcpy(start->data + start->size, data, size);
    start->size += size;
    start->data[start->size] = 0;
}

Bytes copy_of(const void *data, size_t size) {
    Bytes copy = {0};
    append(&copy, data, size);
    return copy;
}

void replace(Bytes *old, Bytes with) {
    const Bytes copy = copy_of(with.data, with.size);
    free(old->data);
    *old = copy;
}

void add(Message *message, Bytes field) {
    message->fields = allocate(message->fields, (message->count + 1) * sizeof field);
    message->fields[message->count++] = copy_of(field.data, field.size);
}

void add_sizes(Message *message, const size_t *sizes, cl_uint count) {
    char digits[3 * 21 + 1] = "";
    for (cl_uint i = 0; sizes && i < count && i < 3; ++i) sprintf(digits + strlen(digits), "%zu ", sizes[i]);
    add(message, text(digits));
}

cl_uint read_sizes(Bytes field, size_t sizes[3]) {
    const int count = sscanf(field.data, "%zu %zu %zu", sizes, sizes + 1, sizes + 2);
    return count > 0 ? count : 0;
}

Bytes encode(Message message) {
    Bytes encoded = copy_of("", 0);
    for (size_t i = 0; i < message.count; ++i) {
        append(&encoded, &(uint64_t){message.fields[i].size}, sizeof(uint64_t));
        append(&encoded, message.fields[i].data, message.fields[i].size);
    }
    return encoded;
}

bool decode(Bytes encoded, Message *message) {
    uint64_t length;
    *message = (Message){0};
    while (encoded.size >= sizeof length) {
        memcpy(&length, encoded.data, sizeof length);
        if (length > encoded.size - sizeof length) break;
        add(message, (Bytes){encoded.data + sizeof length, length});
        encoded.data += sizeof length + length;
        encoded.size -= sizeof length + length;
    }
    if (encoded.size) discard(message);
    return !encoded.size;
}

void discard(Message *message) {
    for (size_t i = 0; i < message->count; ++i) free(message->fields[i].data);
    free(message->fields);
    *message = (Message){0};
}
