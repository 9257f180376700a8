// Block pointers differ by lane in a macro, in helpers and in an uneven loop.
// launch: global=64 local=32 n=3
#define READ(p, i) intel_sub_group_block_read((const __global uint*)(p) + (i))
uint2 read2(const __global uint* p) { return intel_sub_group_block_read2(p); }
void write1(__global uint* p, uint at, uint x) { intel_sub_group_block_write(&p[at], x); }
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0), lid = get_local_id(0);
    const uint sg = get_sub_group_id();
    uint v = in[g];
    v = READ(in, 16) + READ(in, g) + read2(in + g * 2).y + read2(in).x;
    const __global uint* p = in;
    for (uint i = 0; i <= sg; ++i, p += lid + 16) v += READ(p, 0);
    if (g >= 16) write1(out + 64, g, v);
    out[g] = v;
}
