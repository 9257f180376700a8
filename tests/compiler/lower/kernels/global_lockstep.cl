// As in `lockstep.cl`, through global memory. The reference run has a barrier at each `/*sync*/`.

// case: store and then another lane's load
// launch: global=32 local=32 n=3
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global const uint* in, global uint* out, int n) {
    const uint g = get_global_id(0);
    out[g] = in[g] + get_sub_group_local_id(); /*sync*/
    out[32 + g] = out[g ^ 1];
}

// case: no built-in at all
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global const uint* in, global uint* out, int n) {
    const uint g = get_global_id(0);
    out[g] = in[g]; /*sync*/
    const uint x = out[g ^ 15]; /*sync*/
    out[g] = x;
}

// case: load and then another lane's store
KERNEL
    out[g] = v;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (lane < 15) out[g] = out[g + 1];
    v = out[g];
END

// case: one lane stores and all read
KERNEL
    if (lane == 0) out[g / 16 * 16] = v; /*sync*/
    v += out[g / 16 * 16]; /*sync*/
END

// case: tree reduction in some sub-groups
KERNEL
    out[g] = v; /*sync*/
    if (sg == 1) return;
    for (uint s = 8; s > 0; s >>= 1) {
        if (lane < s) out[g] += out[g + s]; /*sync*/
    }
    v = out[g - lane]; /*sync*/
END

// case: block write and then a plain read
KERNEL
    __global uint* row = out + get_group_id(0) * 32 + sg * 16;
    intel_sub_group_block_write(row, v); /*sync*/
    v = row[15 - lane]; /*sync*/
END

// case: only a fence between
KERNEL
    out[g] = v;
    mem_fence(CLK_GLOBAL_MEM_FENCE); /*sync*/
    v = out[g ^ 1];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE); /*sync*/
END

// case: helpers that store and load
void put(__global uint* p, uint i, uint x) { p[i] = x; }
uint get(const __global uint* p) { return *p; }
KERNEL
    put(out, g, v); /*sync*/
    v = get(&out[g ^ 2]); /*sync*/
END

// case: two pointers of a helper to one buffer
void add(__global uint* to, const __global uint* from, uint i) { const uint x = from[i]; /*sync*/ to[i] += x; }
KERNEL
    out[g] = v; /*sync*/
    add(out, out + (lane < 15 ? 1 : -15), g);
    v = out[g];
END

// case: derived pointers
__global uint* row(__global uint* p, uint i) { return p + i / 16 * 16; }
typedef struct { __global uint* data; uint at; } View;
KERNEL
    __global uint* mine = (__global uint*)((__global char*)out + 4 * g);
    *mine = v; /*sync*/
    v += row(out, g)[3]; /*sync*/
    View w = {out, g};
    w.data[w.at] = v; /*sync*/
    v += vload2(0, mine - lane).y; /*sync*/
END

// case: a comma between store and load
KERNEL
    out[g] = v, v = out[g ^ 1]; /*sync*/
END

// case: local and global memory at once
KERNEL
    __local uint t[32];
    t[lid] = v; out[g] = ~v; /*sync*/
    v = t[lid ^ 1] * 3 + out[g ^ 2]; /*sync*/
END

// case: atomics between plain accesses
KERNEL
    out[g] = 0; /*sync*/
    atomic_add(&out[g - lane + (v & 15)], v >> 8); /*sync*/
    v = out[g];
END

// case: pointer that walks over its own stores
// launch: global=16 local=16 n=3
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global const uint* in, global uint* out, int n) {
    global uint* p = out + get_sub_group_local_id();
    for (int i = 0; i < n; ++i) { *p++ = in[get_global_id(0)] + i; /*sync*/ }
    for (int i = 18; i < 32; ++i) if (get_sub_group_local_id() == 0) out[i] = out[i - 9];
}

// case: each lane keeps to its own elements
KERNEL
    for (uint i = g; i < 64; i += get_global_size(0)) out[i] = v;
    for (uint i = g; i < 64; i += get_global_size(0)) out[i] += out[i] >> 3;
    v ^= out[g] * 5;
END

// case: loop whose attribute only some builds have
// options: -DUNROLL=1
KERNEL
    out[g] = v; /*sync*/
#if UNROLL
    __attribute__((opencl_unroll_hint(2)))
#endif
    for (uint i = 1; i < 3; ++i) {
        v += out[g ^ i];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
END

// case: row_of_a_global_member
typedef struct { uint m[2][64]; } Table;
KERNEL
    __global uint* row = ((__global Table*)out)->m[1];
    row[g] = v + lane;
    /*sync*/
    v = row[g ^ 1];
END

// case: atomic addition of zero after a plain load
KERNEL
    out[g + 64] = v;
    /*sync*/ v = out[g - lane + 67];
    /*sync*/ atomic_add(&out[g + 64], 0);
END
