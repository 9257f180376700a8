// What the hand ports share. With -DPTX they use NVIDIA's instructions, always with a constant full mask:
// lanes that never started count for nothing.
#ifdef PTX
// `WIDTH` is the sub-group's.
static inline float from_lane(float mine, int lane) {
    float theirs;
    __asm__ volatile("shfl.sync.idx.b32 %0,%1,%2,%3,0xffffffff;" : "=f"(theirs) : "f"(mine), "r"(lane), "r"((32 - WIDTH) << 8 | 31));
    return theirs;
}

static inline float from_partner(float mine, int distance) {
    float theirs;
    __asm__ volatile("shfl.sync.bfly.b32 %0,%1,%2,31,0xffffffff;" : "=f"(theirs) : "f"(mine), "r"(distance));
    return theirs;
}

static inline float butterfly_sum(float x) {
    #pragma unroll
    for (int distance = WIDTH / 2; distance; distance /= 2) x += from_partner(x, distance);
    return x;
}

#define SYNC_LANES() __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory")
#else
#define SYNC_LANES() barrier(CLK_LOCAL_MEM_FENCE)
#endif

static inline float sum_of(float4 x) { return (x.x + x.y) + (x.z + x.w); }

static inline float max_of(float4 x) { return fmax(fmax(x.x, x.y), fmax(x.z, x.w)); }

// Of the values that a sub-group has published.
static inline float published_sum(__local const float4* values) {
    float4 total = values[0];
    #pragma unroll
    for (int i = 1; i < WIDTH / 4; ++i) total += values[i];
    return sum_of(total);
}
