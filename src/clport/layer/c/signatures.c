// A signature is all that a tuned kernel may assume of a launch: its sizes, and its integer arguments.
#include <stdio.h>

#include "layer.h"

enum { FACTOR = 16 }; // all that is noted of a varying or a wide argument is whether this divides it

// Notes an argument's value, and returns whether it has had few.
static bool is_steady(Values *seen, uint32_t bits) {
    uint32_t *values = seen->values, *count = &seen->count;
    if (*count > MOST_VALUES) return false;
    for (uint32_t i = 0; i < *count; ++i)
        if (values[i] == bits) return true;
    if (*count < MOST_VALUES) values[*count] = bits;
    return ++*count <= MOST_VALUES;
}

Signature signature_of(const Kernel *kernel, const Launch *launch, Values seen[MOST_ARGUMENTS]) {
    Signature signature = {.shape = shape_of(launch)};
    for (size_t i = 0; i < MOST_ARGUMENTS; ++i) signature.arguments[i].factor = 1;
    for (const Setting *each = kernel->settings; each < kernel->settings + kernel->setting_count; ++each) {
        if (each->kind != VALUE || !each->value || each->key >= MOST_ARGUMENTS) continue;
        if (each->size != sizeof(uint32_t) && each->size != sizeof(uint64_t)) continue;
        const bool is_wide = each->size == sizeof(uint64_t);
        const uint32_t bits = is_wide ? *(const uint64_t *)each->value : *(const uint32_t *)each->value;
        if (!is_wide && is_steady(&seen[each->key], bits))
            signature.arguments[each->key].bits = bits, signature.arguments[each->key].factor = 0;
        else if (bits % FACTOR == 0) signature.arguments[each->key].factor = FACTOR;
    }
    return signature;
}

void add_signature(Message *request, const Signature *signature) {
    Bytes arguments = {0};
    for (size_t i = 0; i < MOST_ARGUMENTS; ++i) {
        const uint32_t bits = signature->arguments[i].bits, factor = signature->arguments[i].factor;
        char word[16];
        append(&arguments, word, sprintf(word, factor ? "*%u " : "=%u ", factor ? factor : bits));
    }
    add(request, arguments);
    free(arguments.data);
    add_sizes(request, signature->shape.global, signature->shape.dimensions);
    add_sizes(request, signature->shape.local, signature->shape.dimensions);
}
