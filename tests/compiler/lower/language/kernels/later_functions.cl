// The ids in three dimensions, and `ctz` of every type, of zero too.
// launch: global=8,6,4 local=4,3,2 n=3
#define SCALAR(T) (uint)ctz((T)x) + 3 * (uint)sizeof(ctz((T)x))
#define VECTOR(T) (uint)ctz((T##2)((T)x, 0)).y + (uint)ctz((T##3)((T)x)).z + (uint)ctz((T##4)((T)x)).w \
    + (uint)ctz((T##8)((T)x)).s5 + (uint)ctz((T##16)((T)x)).sb
#define BOTH(T) v = v * 31 + SCALAR(T) + VECTOR(T);
#define get_local_linear_id() (uint)get_local_linear_id()
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const size_t g = get_global_linear_id();
    const ulong x = g % 65 == 64 ? 0 : (ulong)(in[g] | 1) << g % 65;
    uint v = get_local_linear_id();
    for (int axis = 0; axis < n; ++axis) v = v * 7 + get_enqueued_local_size(axis);
    BOTH(char) BOTH(uchar) BOTH(short) BOTH(ushort) BOTH(int) BOTH(uint) BOTH(long) BOTH(ulong)
    out[g] = ctz(++n), out[g] += v + n;
}
