// Each 32-lane warp walks a tile, with mem_fence as its only synchronisation and no sub-group built-in.
// launch: global=128 local=64 n=3
// reference: warp32_fence_tile.twin
// flags: --sub-group-size 32
#define WARP_SYNC mem_fence(CLK_LOCAL_MEM_FENCE)
__kernel void k(__global const uint* in, __global uint* out, int n) {
    __local uint push[64];
    const uint t = get_local_id(0), lane = t & 31, first = t - lane;
    const uint mine = in[get_global_id(0)] >> 10;
    push[t] = 0;
    WARP_SYNC;
    for (uint j = 0; j < 32; ++j) {
        push[first + ((lane + j) & 31)] += mine * (j + 1);
        WARP_SYNC;
    }
    out[get_global_id(0)] = push[t];
}
