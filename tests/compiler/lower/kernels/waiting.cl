// case: retry of a compare-and-exchange
KERNEL
    __local uint total;
    if (lid == 0) total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint sum = sub_group_reduce_add(v);
    if (lane == 0) {
        uint old;
        do old = atomic_or(&total, 0);
        while (atomic_cmpxchg(&total, old, old + sum) != old);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    v = total;
END

// case: float sum in a helper
void add(volatile __local float* p, float x) {
    union { uint bits; float value; } next, expected, current;
    current.bits = 0;
    do {
        expected.value = current.value;
        next.value = expected.value + x;
        current.bits = atomic_cmpxchg((volatile __local uint*)p, expected.bits, next.bits);
    } while (current.bits != expected.bits);
}
KERNEL
    __local float total;
    if (lid == 0) total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    add(&total, sub_group_reduce_max(v & 255));
    barrier(CLK_LOCAL_MEM_FENCE);
    v = total;
END

// case: retry through a wrapper
uint swap(volatile __local uint* p, uint from, uint to) { return atomic_cmpxchg(p, from, to); }
KERNEL
    __local uint most;
    if (lid == 0) most = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint mine = sub_group_reduce_min(v);
    uint old = 0, found;
    while (lane == 0 && mine > old && (found = swap(&most, old, mine)) != old) old = found;
    barrier(CLK_LOCAL_MEM_FENCE);
    v = most;
END

// case: search of volatile memory
KERNEL
    volatile __global const uint* p = in + g;
    uint i = 0;
    while (p[i] % 4) ++i;
    v = sub_group_reduce_add(i);
END

// case: flag that all test between barriers
KERNEL
    volatile __local uint left;
    if (lid == 0) left = n;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (left) {
        v += sub_group_reduce_add(v);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid == 0) left -= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
END

// case: lock in a helper, held across an exchange
// refuses: CP309
bool try_lock(volatile __local uint* lock) { return atomic_xchg(lock, 1) == 0; }
KERNEL
    __local uint lock;
    if (lane == 0) while (!try_lock(&lock)) {}
    v = sub_group_reduce_add(v);
    if (lane == 0) atomic_xchg(&lock, 0);
END

// case: volatile flag in global memory
// refuses: CP309
KERNEL
    volatile __global uint* flag = out + 100;
    if (sg == 1) while (*flag != 1) {}
    v = sub_group_reduce_add(v);
    if (sg == 0) *flag = 1;
END

// case: ticket lock
// refuses: CP309
KERNEL
    __local uint next, serving;
    const uint ticket = sub_group_broadcast(lane ? 0 : atomic_inc(&next), 0);
    for (uint spins = 0; atomic_add(&serving, 0) != ticket; ++spins) {}
    v = sub_group_reduce_add(v);
    if (lane == 0) atomic_inc(&serving);
END

// case: exchange in the waiting loop
// refuses: CP309
KERNEL
    __local uint lock;
    bool done = false;
    while (!done) {
        uint old = 1;
        if (lane == 0) old = atomic_cmpxchg(&lock, 0, 1);
        if (sub_group_broadcast(old, 0) == 0) done = true;
    }
    if (lane == 0) atomic_xchg(&lock, 0);
END

// case: wait by goto
// refuses: CP309
KERNEL
    volatile __local uint turn;
again:
    if (turn != sg) goto again;
    v = sub_group_reduce_add(v);
    turn = sg + 1;
END

// case: plain flag, polled between sub-group barriers
// refuses: CP309
KERNEL
    __local uint turn;
    while (turn != sg) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0) turn = sg + 1;
END

// case: test and then compare-and-exchange
// refuses: CP309
KERNEL
    volatile __local uint lock;
    uint old;
    if (lane == 0)
        do old = lock;
        while (old & 1 || atomic_cmpxchg(&lock, old, old | 1) != old);
    v = sub_group_reduce_add(v);
    if (lane == 0) atomic_and(&lock, ~1u);
END

// case: lock that expects its bit to be clear
// refuses: CP309
KERNEL
    volatile __local uint lock;
    uint old;
    if (lane == 0)
        do old = lock & ~1u;
        while (atomic_cmpxchg(&lock, old, old | 1) != old);
    v = sub_group_reduce_add(v);
    if (lane == 0) atomic_and(&lock, ~1u);
END

// case: lock that counts
// refuses: CP309
KERNEL
    __local uint users;
    if (lane == 0) while (atomic_inc(&users) != 0) atomic_dec(&users);
    v = sub_group_reduce_add(v);
    if (lane == 0) atomic_dec(&users);
END

// case: wait that gives up
// refuses: CP309
KERNEL
    volatile __local uint turn;
    for (int tries = 0; tries < 1000000 && turn != sg; ++tries) {}
    v = sub_group_reduce_add(v);
    if (lane == 0) turn = sg + 1;
END

// case: lock of C11 atomics
// refuses: CP309
KERNEL
    __local atomic_uint lock;
    uint expected = 0;
    if (lane == 0) while (!atomic_compare_exchange_strong(&lock, &expected, 1)) expected = 0;
    v = sub_group_reduce_add(v);
    if (lane == 0) atomic_store(&lock, 0);
END

// case: flag that a helper reads
// refuses: CP309
uint peek(volatile __local uint* p) { return *p; }
void await(volatile __local uint* p, uint value) {
    uint seen;
    do seen = peek(p);
    while (seen != value);
}
KERNEL
    __local uint turn;
    await(&turn, sg);
    if (lane == 0) atomic_inc(&turn);
END
