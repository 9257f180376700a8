// Ported by clport (format 1, target auto, copies 57b2e555, checksum 22614d12). Run clport after an edit.
#ifndef CLPORT_NATIVE
#define CLPORT_PORTED
// Build with -DCLPORT_FORCE_NATIVE, _NVIDIA, _KHR or _LOCAL to overrule this choice.
#if !defined(CLPORT_FORCE_NATIVE) && !defined(CLPORT_FORCE_NVIDIA) && !defined(CLPORT_FORCE_KHR) && !defined(CLPORT_FORCE_LOCAL)
#if defined(POCL_DEVICE_ADDRESS_BITS) || (defined(cl_intel_subgroups) && !defined(cl_intel_required_subgroup_size))
// PoCL and Oclgrind define the macros, but their sub-groups are wrong or missing.
#elif defined(cl_intel_subgroups)
#define CLPORT_FORCE_NATIVE
#elif defined(__NV_CL_C_VERSION)
#define CLPORT_FORCE_NVIDIA
#elif defined(cl_khr_subgroups) || defined(__opencl_c_subgroups)
#define CLPORT_FORCE_KHR
#endif
#endif
#ifdef CLPORT_FORCE_NATIVE
#define CLPORT_NATIVE 1
#else
#define CLPORT_NATIVE 0
#endif
#ifdef CLPORT_FORCE_NVIDIA
#define CLPORT_NVIDIA 1
#else
#define CLPORT_NVIDIA 0
#endif
#ifdef CLPORT_FORCE_KHR
#define CLPORT_KHR 1
#else
#define CLPORT_KHR 0
#endif
#if CLPORT_NATIVE
#define CLPORT_SUB_GROUPS(size)
#define CLPORT_EXCHANGES(size, bytes, items)
#define CLPORT_LOCAL_SIZE(x, y, z)
#define CLPORT_CONSTANT(name)
#define CLPORT_PARAM
#define CLPORT_SOLE_PARAM void
#define CLPORT_NEW_PARAM
#define CLPORT_ARG
#define CLPORT_SOLE_ARG
#define CLPORT_FIRST_LANE(pointer) pointer
#define CLPORT_SYNCED(value) value
#define CLPORT_SYNC_THEN(value) value
#define CLPORT_SYNC
#else
#define CLPORT_PARAM clport_context clport_sg,
#define CLPORT_SOLE_PARAM clport_context clport_sg
#define CLPORT_NEW_PARAM clport_context clport_sg
#define CLPORT_ARG clport_sg,
#define CLPORT_SOLE_ARG clport_sg
#define CLPORT_LOCAL_SIZE(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define CLPORT_CONSTANT(name) typedef char clport_needs_a_constant_or_a_new_port_for_##name[__builtin_constant_p(name) ? 1 : -1];
#endif
#endif
#if CLPORT_NATIVE
#define CLPORT_IN_TURNS
#define CLPORT_INLINED
#endif
#if !CLPORT_NATIVE
#ifndef CLPORT_HAS_CONTEXT
#define CLPORT_HAS_CONTEXT
#define CLPORT_INLINE static inline __attribute__((__always_inline__, __unused__))
#define CLPORT_OVERLOAD CLPORT_INLINE __attribute__((__overloadable__))
#define CLPORT_TYPE(value) __typeof__(((void)0, (value)))
typedef struct {
    uint clport_size, clport_id, clport_items; // of a sub-group; the linear local id; of the work-group
    __local uint *clport_scratch;
    uint clport_capacity; // in bytes
    bool clport_in_hardware, clport_is_ragged, clport_is_live;
    uint clport_launched; // `clport_items`, and any padding
    uint4 clport_extent; // the true size of a padded launch
    bool clport_is_in_step; // all sub-groups that have not returned come to the same exchanges
    bool clport_takes_turns;
    __local uint *__private *clport_turns; // two scratches, the one that was used last first
} clport_context;
#define CLPORT_CAN_BE_IN_STEP
#define CLPORT_HOLDS_TURNS
#ifdef POCL_DEVICE_ADDRESS_BITS // its optimizer would rearrange the flag's branches into shapes that it miscompiles
CLPORT_INLINE __private bool *clport_concealed(__private bool *clport_flag) {
    uint clport_word = *clport_flag; // a `bool` would go in as one bit, and come out with seven stray ones
    __asm__ volatile("" : "+r"(clport_word));
    *clport_flag = clport_word;
    return clport_flag;
}
#define clport_live (*clport_concealed(&clport_sg.clport_is_live))
#else
#define clport_live clport_sg.clport_is_live
#endif
CLPORT_INLINE uint clport_linear_id(void) {
    const uint clport_row = (uint)get_local_id(1) + (uint)get_local_size(1) * (uint)get_local_id(2);
    return (uint)get_local_id(0) + (uint)get_local_size(0) * clport_row;
}
CLPORT_INLINE uint clport_count_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
#ifdef cl_intel_vec_len_hint // Intel's CPU runtime can crash on `p[lane / 2]` if it sees the mask; the shift gives 0
CLPORT_INLINE uint clport_lane(clport_context clport_sg) { return clport_sg.clport_id & (clport_sg.clport_size - 1 + (get_work_dim() >> 2)); }
#else
CLPORT_INLINE uint clport_lane(clport_context clport_sg) { return clport_sg.clport_id & (clport_sg.clport_size - 1); }
#endif
CLPORT_INLINE uint clport_lanes(clport_context clport_sg) { // fewer in a work-group's last sub-group
    const uint clport_left = clport_sg.clport_items - (clport_sg.clport_id - clport_lane(clport_sg));
    return clport_sg.clport_items % clport_sg.clport_size == 0 || clport_left > clport_sg.clport_size ? clport_sg.clport_size : clport_left;
}
#define CLPORT_ENTER(size, items) \
    (void)sizeof(char[(size) > 0 && ((size) & ((size) - 1)) == 0 ? 1 : -1]); /* a power of two */ \
    clport_context clport_sg = {size, clport_linear_id(), (items) ? (items) : clport_count_items(), 0, 0, false, false, true, 0, 0, false, false, 0}; \
    clport_sg.clport_launched = clport_sg.clport_items;
#define CLPORT_SUB_GROUPS(size) CLPORT_ENTER(size, 0) (void)clport_sg;
#endif
#ifndef CLPORT_HAS_EXCHANGE
#define CLPORT_HAS_EXCHANGE
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CLPORT_IF_HALF(code) code
#else
#define CLPORT_IF_HALF(code)
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define CLPORT_IF_DOUBLE(code) code
#else
#define CLPORT_IF_DOUBLE(code)
#endif
#if !defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64)
#define CLPORT_IF_LONG(code) code
#else
#define CLPORT_IF_LONG(code)
#endif
#ifdef POCL_DEVICE_ADDRESS_BITS
#define CLPORT_CONCEAL(value) __asm__ volatile("" : "+r"(value));
#define CLPORT_CONCEAL_FLOW { uint clport_never = 0; CLPORT_CONCEAL(clport_never) if (clport_never) __asm__ volatile(""); else __asm__ volatile("" ::: "memory"); }
void clport_side_effect(void) __asm__("llvm.sideeffect");
#define CLPORT_END_OF_BRANCHES __attribute__((__nomerge__)) clport_side_effect();
#else
#define CLPORT_END_OF_BRANCHES
#define CLPORT_CONCEAL(value)
#define CLPORT_CONCEAL_FLOW
#endif
#define CLPORT_DECLARE_RECENT(size, items)
#define CLPORT_SCRATCH(size, bytes, items) \
    CLPORT_DECLARE_RECENT(size, items) \
    __local uint4 clport_storage[((bytes) + 15) / 16]; \
    CLPORT_ENTER(size, items) CLPORT_CONCEAL_FLOW \
    clport_sg.clport_scratch = (__local uint *)clport_storage; \
    clport_sg.clport_capacity = sizeof clport_storage;
// Gives a scratch that nobody reads any more. Of two that take turns, the last one's barrier saw to that.
#if defined(CLPORT_HOLDS_TURNS) && !defined(POCL_DEVICE_ADDRESS_BITS) && !(CLPORT_KHR + 0)
#define CLPORT_CAN_TAKE_TURNS
CLPORT_INLINE __local uint *clport_next_turn(__local uint *__private *clport_turns) {
    __local uint *const clport_next = clport_turns[1];
    clport_turns[1] = clport_turns[0];
    return clport_turns[0] = clport_next;
}
#define CLPORT_FREE_SCRATCH (clport_sg.clport_takes_turns ? clport_next_turn(clport_sg.clport_turns) : (barrier(CLK_LOCAL_MEM_FENCE), clport_sg.clport_scratch))
#else
#define CLPORT_FREE_SCRATCH (barrier(CLK_LOCAL_MEM_FENCE), clport_sg.clport_scratch)
#endif
// The work-group's values pass through the scratch in as many rounds as they need, so any launch fits.
#define CLPORT_IN_ROUND(slot) (clport_fits | ((slot) < clport_room))
#define CLPORT_IN_ROUNDS(T, mine, reading) { \
    const uint clport_room = clport_sg.clport_capacity / sizeof(T); \
    const bool clport_fits = ((clport_sg.clport_launched + clport_sg.clport_size - 1) & -clport_sg.clport_size) <= clport_room; /* if constant, no test is left */ \
    uint clport_first = 0; \
    do { \
        __local T *const clport_slots = (__local T *)CLPORT_FREE_SCRATCH; \
        if (CLPORT_IN_ROUND(clport_sg.clport_id - clport_first)) clport_slots[clport_sg.clport_id - clport_first] = mine; \
        barrier(CLK_LOCAL_MEM_FENCE); \
        const uint clport_lane_0 = clport_sg.clport_id - clport_lane(clport_sg) - clport_first; \
        reading \
        CLPORT_END_OF_BRANCHES \
        clport_first += clport_room; \
    } while (clport_first < clport_sg.clport_items); \
}
CLPORT_INLINE bool clport_local_anyone(clport_context clport_sg, bool clport_vote) {
    __local uint *const clport_votes = CLPORT_FREE_SCRATCH;
    if (clport_sg.clport_id == 0) *clport_votes = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (clport_vote) atomic_or(clport_votes, 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
#if CLPORT_KHR + 0 // Intel's CPU compiler crashes on some kernels whose branches depend on a plain load here
    uint clport_any = *(volatile __local uint *)clport_votes;
#else
    uint clport_any = *clport_votes;
#endif
    CLPORT_CONCEAL(clport_any)
    return clport_any;
}
#if CLPORT_NVIDIA
#define CLPORT_EITHER(hardware, local) (clport_sg.clport_in_hardware ? (hardware) : (local))
#define CLPORT_EXCHANGES(size, bytes, items) CLPORT_SCRATCH(size, (size) > 32 ? (bytes) : 1, items) clport_sg.clport_in_hardware = (size) <= 32;
#define CLPORT_WITHIN_WARP(size) typedef char clport_needs_a_new_port_for_a_size_above_32[(size) <= 32 ? 1 : -1];
#define CLPORT_RAGGED(size) CLPORT_WITHIN_WARP(size) CLPORT_ENTER(size, 0) clport_sg.clport_in_hardware = clport_sg.clport_is_ragged = true;
// Exactly the lanes that arrive: this sub-group's part of the warp.
CLPORT_INLINE uint clport_members(clport_context clport_sg) {
    uint clport_arrived = ~0u;
    if (clport_sg.clport_is_ragged) __asm__ volatile("activemask.b32 %0;" : "=r"(clport_arrived));
    return clport_arrived & (~0u >> (32 - clport_lanes(clport_sg)) << (clport_sg.clport_id & 31 & ~(clport_sg.clport_size - 1)));
}
// Who waits for whom. A constant is much faster, and lanes that have returned or never started count for nothing.
CLPORT_INLINE uint clport_waiters(clport_context clport_sg) {
#ifdef CLPORT_CAN_BE_IN_STEP
    if (clport_sg.clport_is_in_step) return ~0u;
#endif
    return clport_sg.clport_size == 32 && !clport_sg.clport_is_ragged ? ~0u : clport_members(clport_sg);
}
CLPORT_INLINE uint clport_hardware_word(clport_context clport_sg, uint clport_word, uint clport_from) {
    uint clport_theirs;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, %4;"
                     : "=r"(clport_theirs) : "r"(clport_word), "r"(clport_from), "r"((32 - clport_sg.clport_size) << 8 | 31), "r"(clport_waiters(clport_sg)));
    return clport_theirs;
}
// Inlined, the vote that ends a loop is miscompiled by driver 580 beside a shuffle of a vector.
static __attribute__((__noinline__, __unused__)) uint clport_warp_any(uint clport_vote, uint clport_mask) {
    uint clport_any;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(clport_any) : "r"(clport_vote), "r"(clport_mask));
    return clport_any;
}
CLPORT_INLINE bool clport_hardware_anyone(clport_context clport_sg, bool clport_vote) { return clport_warp_any(clport_vote, clport_members(clport_sg)); }
CLPORT_INLINE void clport_hardware_barrier(clport_context clport_sg, cl_mem_fence_flags clport_flags) {
    __asm__ volatile("bar.warp.sync %0;" : : "r"(clport_waiters(clport_sg)) : "memory");
}
#elif CLPORT_KHR
#define CLPORT_OWN // before `(`, it gets the device's built-in and not an earlier port's macro
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#elif !defined(__opencl_c_subgroups) && !defined(cl_intel_subgroups)
#error "clport: this compiler shows no sub-groups; build with -cl-std=CL2.0 or CL3.0, or with -DCLPORT_FORCE_LOCAL"
#endif
#define CLPORT_EITHER(hardware, local) (clport_sg.clport_in_hardware ? (hardware) : (local))
#define CLPORT_WITHIN_WARP(size)
// The device picks its width and the order of its lanes for each kernel and launch.
CLPORT_INLINE uint clport_native_width(void) { return get_max_sub_group_size CLPORT_OWN(); }
CLPORT_INLINE bool clport_is_misplaced(clport_context clport_sg) {
    return get_sub_group_id CLPORT_OWN() * clport_native_width() + get_sub_group_local_id CLPORT_OWN() != clport_sg.clport_id;
}
#ifdef CLPORT_WIDEST
#define CLPORT_MAY_FIT(size) ((size) <= CLPORT_WIDEST)
#else
#define CLPORT_MAY_FIT(size) true
#endif
#define CLPORT_EXCHANGES(size, bytes, items) \
    CLPORT_SCRATCH(size, bytes, items) \
    clport_sg.clport_in_hardware = CLPORT_MAY_FIT(size) && clport_all_fit(clport_sg);
#if defined(cl_khr_subgroup_shuffle) && !defined(CLPORT_NO_SHUFFLE)
#define CLPORT_CAN_SHUFFLE true
CLPORT_INLINE uint clport_hardware_word(clport_context clport_sg, uint clport_word, uint clport_from) {
    return sub_group_shuffle CLPORT_OWN(clport_word, get_sub_group_local_id CLPORT_OWN() - clport_lane(clport_sg) + clport_from);
}
#else
#define CLPORT_CAN_SHUFFLE false
// A broadcast needs one index for all lanes, so this tries each `clport_step`th lane from `clport_first`.
CLPORT_INLINE uint clport_gather(uint clport_word, uint clport_from, uint clport_first, uint clport_step) {
    uint clport_found = 0;
    for (uint clport_each = clport_first; clport_each < get_sub_group_size CLPORT_OWN(); clport_each += clport_step) {
        const uint clport_theirs = sub_group_broadcast CLPORT_OWN(clport_word, clport_each);
        clport_found = clport_each == clport_from ? clport_theirs : clport_found;
    }
    return clport_found;
}
CLPORT_INLINE uint clport_hardware_word(clport_context clport_sg, uint clport_word, uint clport_from) {
    const uint clport_common = __builtin_constant_p(clport_from) ? clport_from : sub_group_broadcast CLPORT_OWN(clport_from, 0);
    const bool clport_is_common = __builtin_constant_p(clport_from) || sub_group_all CLPORT_OWN(clport_from == clport_common);
#ifndef CLPORT_SLOW_LOCAL
    if (!clport_is_common && ((clport_sg.clport_items + clport_sg.clport_size - 1) & -clport_sg.clport_size) <= clport_sg.clport_capacity / sizeof(uint)) {
        sub_group_barrier CLPORT_OWN(CLK_LOCAL_MEM_FENCE);
        clport_sg.clport_scratch[clport_sg.clport_id] = clport_word;
        sub_group_barrier CLPORT_OWN(CLK_LOCAL_MEM_FENCE);
        return clport_sg.clport_scratch[clport_sg.clport_id - clport_lane(clport_sg) + clport_from];
    }
#endif
    clport_from += get_sub_group_local_id CLPORT_OWN() - clport_lane(clport_sg);
    return clport_gather(clport_word, clport_from, clport_is_common ? clport_common : 0, clport_is_common ? clport_sg.clport_size : 1);
}
#endif
CLPORT_INLINE bool clport_all_fit(clport_context clport_sg) {
    const bool clport_fits = !clport_local_anyone(clport_sg, clport_native_width() % clport_sg.clport_size != 0 || clport_is_misplaced(clport_sg));
    if (!CLPORT_CAN_SHUFFLE) barrier(CLK_LOCAL_MEM_FENCE); // from here, each sub-group has its part of the scratch
    return clport_fits;
}
CLPORT_INLINE bool clport_hardware_anyone(clport_context clport_sg, bool clport_vote) { return sub_group_any CLPORT_OWN(clport_vote); }
CLPORT_INLINE void clport_hardware_barrier(clport_context clport_sg, cl_mem_fence_flags clport_flags) { sub_group_barrier CLPORT_OWN(clport_flags); }
// For a kernel whose control flow is not known: only a native sub-group of its own size will do.
CLPORT_INLINE bool clport_refuses(clport_context clport_sg) {
    const bool clport_refused = sub_group_any CLPORT_OWN(!CLPORT_CAN_SHUFFLE || clport_native_width() != clport_sg.clport_size || clport_is_misplaced(clport_sg));
    if (clport_refused && get_sub_group_local_id CLPORT_OWN() == 0 && (get_group_id(0) | get_group_id(1) | get_group_id(2)) == 0)
        printf("clport: kernel not run: it needs native sub-groups of %u with shuffles; port it with its defines\n", clport_sg.clport_size);
    return clport_refused;
}
#define CLPORT_RAGGED(size) CLPORT_ENTER(size, 0) clport_sg.clport_in_hardware = clport_sg.clport_is_ragged = true; if (clport_refuses(clport_sg)) return;
#else
#define CLPORT_EITHER(hardware, local) (local)
#define CLPORT_EXCHANGES(size, bytes, items) CLPORT_SCRATCH(size, bytes, items)
#define CLPORT_WITHIN_WARP(size)
#define CLPORT_RAGGED(size) clport_needs_hardware_sub_groups_or_a_port_with_defines;
#endif
#endif
#ifndef CLPORT_HAS_MOVE
#define CLPORT_HAS_MOVE
#define CLPORT_DEFINE(T) CLPORT_OVERLOAD T clport_local_carry(clport_context clport_sg, T clport_mine, uint clport_from) { \
    T clport_theirs = clport_mine; \
    CLPORT_IN_ROUNDS(T, clport_mine, \
        const bool clport_is_here = CLPORT_IN_ROUND(clport_lane_0 + clport_from); \
        const T clport_found = clport_slots[clport_is_here ? clport_lane_0 + clport_from : 0]; \
        clport_theirs = clport_is_here ? clport_found : clport_theirs;) \
    return clport_theirs; \
}
CLPORT_DEFINE(uint) CLPORT_DEFINE(uint2) CLPORT_DEFINE(uint4)
#undef CLPORT_DEFINE
#if CLPORT_NVIDIA || CLPORT_KHR
CLPORT_OVERLOAD uint clport_hardware_carry(clport_context clport_sg, uint clport_x, uint clport_from) { return clport_hardware_word(clport_sg, clport_x, clport_from); }
CLPORT_OVERLOAD uint2 clport_hardware_carry(clport_context clport_sg, uint2 clport_x, uint clport_from) {
    return (uint2)(clport_hardware_carry(clport_sg, clport_x.lo, clport_from), clport_hardware_carry(clport_sg, clport_x.hi, clport_from));
}
CLPORT_OVERLOAD uint4 clport_hardware_carry(clport_context clport_sg, uint4 clport_x, uint clport_from) {
    return (uint4)(clport_hardware_carry(clport_sg, clport_x.lo, clport_from), clport_hardware_carry(clport_sg, clport_x.hi, clport_from));
}
#endif
CLPORT_OVERLOAD uint clport_carry(clport_context clport_sg, uint clport_x, uint clport_from) {
    return CLPORT_EITHER(clport_hardware_carry(clport_sg, clport_x, clport_from), clport_local_carry(clport_sg, clport_x, clport_from));
}
CLPORT_OVERLOAD uint2 clport_carry(clport_context clport_sg, uint2 clport_x, uint clport_from) {
    return CLPORT_EITHER(clport_hardware_carry(clport_sg, clport_x, clport_from), clport_local_carry(clport_sg, clport_x, clport_from));
}
CLPORT_OVERLOAD uint4 clport_carry(clport_context clport_sg, uint4 clport_x, uint clport_from) {
    return CLPORT_EITHER(clport_hardware_carry(clport_sg, clport_x, clport_from), clport_local_carry(clport_sg, clport_x, clport_from));
}
#define CLPORT_DEFINE(T) CLPORT_OVERLOAD T clport_carry(clport_context clport_sg, T clport_x, uint clport_from) { \
    clport_x.lo = clport_carry(clport_sg, clport_x.lo, clport_from); \
    clport_x.hi = clport_carry(clport_sg, clport_x.hi, clport_from); \
    return clport_x; \
}
CLPORT_DEFINE(uint8) CLPORT_DEFINE(uint16)
#undef CLPORT_DEFINE
#if CLPORT_IF_LONG(1) + 0
typedef ulong16 clport_widest;
CLPORT_OVERLOAD ulong16 clport_carry(clport_context clport_sg, ulong16 clport_x, uint clport_from) {
    clport_x.lo = as_ulong8(clport_carry(clport_sg, as_uint16(clport_x.lo), clport_from));
    clport_x.hi = as_ulong8(clport_carry(clport_sg, as_uint16(clport_x.hi), clport_from));
    return clport_x;
}
#else
typedef uint16 clport_widest;
#endif
#define CLPORT_UP_TO(bytes, T, Carrier, otherwise) __builtin_choose_expr(sizeof(T) <= bytes, (Carrier)0, otherwise)
#define CLPORT_CARRIER(T) __typeof__(CLPORT_UP_TO(4, T, uint, CLPORT_UP_TO(8, T, uint2, CLPORT_UP_TO(16, T, uint4, \
    CLPORT_UP_TO(32, T, uint8, CLPORT_UP_TO(64, T, uint16, (clport_widest)0))))))
#define CLPORT_MOVE(T, carry, value, from) ({ \
    union { CLPORT_CARRIER(T) clport_words; T clport_value; } clport_bits = {}; \
    clport_bits.clport_value = CLPORT_PACKED(value); \
    clport_bits.clport_words = carry(clport_sg, clport_bits.clport_words, (from) & (clport_sg.clport_size - 1)); \
    clport_bits.clport_value; \
})
#define CLPORT_WIDTHS(F, T) F(T) F(T##2) F(T##3) F(T##4) F(T##8) F(T##16)
#define CLPORT_EVERY_TYPE(F) \
    CLPORT_WIDTHS(F, char) CLPORT_WIDTHS(F, uchar) CLPORT_WIDTHS(F, short) CLPORT_WIDTHS(F, ushort) \
    CLPORT_WIDTHS(F, int) CLPORT_WIDTHS(F, uint) CLPORT_WIDTHS(F, float) \
    CLPORT_IF_LONG(CLPORT_WIDTHS(F, long) CLPORT_WIDTHS(F, ulong)) \
    CLPORT_IF_HALF(CLPORT_WIDTHS(F, half)) CLPORT_IF_DOUBLE(CLPORT_WIDTHS(F, double))
#if CLPORT_NVIDIA + 0 || defined(__NV_CL_C_VERSION)
// Driver 580 can lose an integer whose low half its own code packs into a word, so this does the packing.
#define CLPORT_PACKED(value) clport_packed(value)
#define CLPORT_DEFINE(T) CLPORT_OVERLOAD T clport_packed(T clport_x) { return clport_x; }
CLPORT_WIDTHS(CLPORT_DEFINE, char) CLPORT_WIDTHS(CLPORT_DEFINE, uchar) CLPORT_WIDTHS(CLPORT_DEFINE, int)
CLPORT_WIDTHS(CLPORT_DEFINE, uint) CLPORT_WIDTHS(CLPORT_DEFINE, long) CLPORT_WIDTHS(CLPORT_DEFINE, ulong)
CLPORT_WIDTHS(CLPORT_DEFINE, float) CLPORT_IF_DOUBLE(CLPORT_WIDTHS(CLPORT_DEFINE, double))
CLPORT_IF_HALF(CLPORT_WIDTHS(CLPORT_DEFINE, half)) CLPORT_DEFINE(short) CLPORT_DEFINE(ushort)
#undef CLPORT_DEFINE
CLPORT_OVERLOAD short2 clport_packed(short2 clport_x) {
    uint clport_word;
    __asm__("prmt.b32 %0, %1, %2, 0x5410;" : "=r"(clport_word) : "r"((uint)clport_x.lo), "r"((uint)clport_x.hi));
    return as_short2(clport_word);
}
CLPORT_OVERLOAD short3 clport_packed(short3 clport_x) { return (short3)(clport_packed(clport_x.s01), clport_x.s2); }
CLPORT_OVERLOAD short4 clport_packed(short4 clport_x) { return (short4)(clport_packed(clport_x.lo), clport_packed(clport_x.hi)); }
CLPORT_OVERLOAD short8 clport_packed(short8 clport_x) { return (short8)(clport_packed(clport_x.lo), clport_packed(clport_x.hi)); }
CLPORT_OVERLOAD short16 clport_packed(short16 clport_x) { return (short16)(clport_packed(clport_x.lo), clport_packed(clport_x.hi)); }
CLPORT_OVERLOAD ushort2 clport_packed(ushort2 clport_x) {
    uint clport_word;
    __asm__("prmt.b32 %0, %1, %2, 0x5410;" : "=r"(clport_word) : "r"((uint)clport_x.lo), "r"((uint)clport_x.hi));
    return as_ushort2(clport_word);
}
CLPORT_OVERLOAD ushort3 clport_packed(ushort3 clport_x) { return (ushort3)(clport_packed(clport_x.s01), clport_x.s2); }
CLPORT_OVERLOAD ushort4 clport_packed(ushort4 clport_x) { return (ushort4)(clport_packed(clport_x.lo), clport_packed(clport_x.hi)); }
CLPORT_OVERLOAD ushort8 clport_packed(ushort8 clport_x) { return (ushort8)(clport_packed(clport_x.lo), clport_packed(clport_x.hi)); }
CLPORT_OVERLOAD ushort16 clport_packed(ushort16 clport_x) { return (ushort16)(clport_packed(clport_x.lo), clport_packed(clport_x.hi)); }
#else
#define CLPORT_PACKED(value) value
#endif
#endif
#ifndef CLPORT_HAS_FOLD
#define CLPORT_HAS_FOLD
enum { clport_reduce, clport_scan_inclusive, clport_scan_exclusive };
#define CLPORT_add(a, b) ((a) + (b))
#define CLPORT_min(a, b) ((b) < (a) || (a) != (a) ? (b) : (a))
#define CLPORT_max(a, b) ((b) > (a) || (a) != (a) ? (b) : (a))
#define CLPORT_LOCAL_FOLD(T, combine) CLPORT_IN_ROUNDS(T, clport_x, \
    for (uint clport_each = 0; clport_each < clport_count; ++clport_each) \
        if (CLPORT_IN_ROUND(clport_lane_0 + clport_each)) clport_total = clport_each ? combine(clport_total, clport_slots[clport_lane_0 + clport_each]) : clport_slots[clport_lane_0];)
#define CLPORT_HARDWARE_FOLD(T, combine) { \
    for (uint clport_step = 1; clport_step < clport_sg.clport_size; clport_step *= 2) { \
        const T clport_theirs = CLPORT_MOVE(T, clport_hardware_carry, clport_x, clport_lane(clport_sg) - clport_step); \
        if (clport_lane(clport_sg) >= clport_step) clport_x = combine(clport_theirs, clport_x); \
    } \
    if (clport_kind != clport_scan_inclusive) clport_x = CLPORT_MOVE(T, clport_hardware_carry, clport_x, clport_count - 1); \
    return clport_count ? clport_x : clport_total; \
}
#if CLPORT_NVIDIA
#define CLPORT_TRY_HARDWARE_FOLD(T, Wide, name) \
    if (clport_sg.clport_in_hardware && clport_kind == clport_reduce && clport_sg.clport_items % clport_sg.clport_size == 0) { \
        for (uint clport_step = 1; clport_step < clport_sg.clport_size; clport_step *= 2) { \
            const T clport_theirs = CLPORT_MOVE(T, clport_hardware_carry, clport_x, clport_lane(clport_sg) ^ clport_step); \
            clport_x = CLPORT_PAIR_##name(clport_x, clport_theirs, clport_lane(clport_sg) & clport_step); \
        } \
        return clport_x; \
    } \
    if (clport_sg.clport_in_hardware) CLPORT_HARDWARE_FOLD(T, CLPORT_##name)
#define CLPORT_PAIR_add(mine, theirs, is_later) CLPORT_add(mine, theirs)
#define CLPORT_PAIR_min(mine, theirs, is_later) ((is_later) ? CLPORT_min(theirs, mine) : CLPORT_min(mine, theirs))
#define CLPORT_PAIR_max(mine, theirs, is_later) ((is_later) ? CLPORT_max(theirs, mine) : CLPORT_max(mine, theirs))
#elif CLPORT_KHR
#ifdef CLPORT_NO_FOLDS
#define CLPORT_TRY_HARDWARE_FOLD(T, Wide, name) if (clport_sg.clport_in_hardware) CLPORT_HARDWARE_FOLD(T, CLPORT_##name)
#else
#define CLPORT_TRY_HARDWARE_FOLD(T, Wide, name) \
    if (clport_sg.clport_in_hardware && clport_native_width() == clport_sg.clport_size) { \
        if (clport_kind == clport_reduce) return sub_group_reduce_##name CLPORT_OWN((Wide)clport_x); \
        if (clport_kind == clport_scan_inclusive) return sub_group_scan_inclusive_##name CLPORT_OWN((Wide)clport_x); \
        clport_x = sub_group_scan_exclusive_##name CLPORT_OWN((Wide)clport_x); \
        return clport_count ? clport_x : clport_total; \
    } \
    if (clport_sg.clport_in_hardware) CLPORT_HARDWARE_FOLD(T, CLPORT_##name)
#endif
#else
#define CLPORT_TRY_HARDWARE_FOLD(T, Wide, name)
#endif
#define CLPORT_FOLD(T, Wide, name, identity, nothing) CLPORT_OVERLOAD T clport_fold_##name(clport_context clport_sg, T clport_x, int clport_kind) { \
    const uint clport_count = clport_kind == clport_reduce ? clport_lanes(clport_sg) : clport_lane(clport_sg) + (clport_kind == clport_scan_inclusive); \
    T clport_total = identity; \
    if (!clport_sg.clport_is_live) clport_x = clport_total; \
    CLPORT_TRY_HARDWARE_FOLD(T, Wide, name##nothing) \
    CLPORT_LOCAL_FOLD(T, CLPORT_##name) \
    return clport_total; \
}
#endif
#ifndef CLPORT_HAS_TURNS
#define CLPORT_HAS_TURNS
#ifdef CLPORT_CAN_TAKE_TURNS // with a second scratch, an exchange needs one barrier
#define CLPORT_IN_TURNS \
    __local uint4 clport_spare[sizeof clport_storage / sizeof(uint4)]; \
    __local uint *clport_turns[2] = {clport_sg.clport_scratch, (__local uint *)clport_spare}; \
    clport_sg.clport_turns = clport_turns; \
    clport_sg.clport_takes_turns = true;
#else
#define CLPORT_IN_TURNS
#endif
#endif
#ifndef CLPORT_HAS_CONTROL
#define CLPORT_HAS_CONTROL
// Control flow in which every work-item reaches every exchange. One that would have gone another way
// stays with `clport_live` false, and skips all but the exchanges until its construct wakes it.
#define CLPORT_ANY(vote) CLPORT_EITHER(clport_hardware_anyone(clport_sg, vote), clport_local_anyone(clport_sg, vote))
// Idle lanes join the kernel's own barrier, or they would wait at the next exchange for lanes that wait here.
#define CLPORT_AT_BARRIER CLPORT_EITHER(clport_hardware_anyone(clport_sg, clport_live), true)
#define CLPORT_ZERO(value) (((struct { CLPORT_TYPE(value) clport_value; }){}).clport_value)
#define CLPORT_WHEN(value) ({ typedef CLPORT_TYPE(value) clport_when_type; struct { clport_when_type clport_value; } clport_when = {}; if (clport_live) clport_when.clport_value = (value); clport_when.clport_value; })
#define CLPORT_DO(effect) ({ if (clport_live) (void)(effect); (void)0; })
#define CLPORT_LET(name, value) const __typeof__(value) name = value
#define CLPORT_ASSIGN(assignment, value) ({ CLPORT_LET(clport_new, value); if (clport_live) assignment clport_new; (void)0; })
#define CLPORT_INDEX(array, index) ((uint)(index) < sizeof(array) / sizeof((array)[0]) ? (uint)(index) : 0)
// With a vector for a condition, both sides run.
#define CLPORT_IS(test) ({ char clport_runs = 0; (void)((test) && (clport_runs = 1)); clport_runs; })
#define CLPORT_IS_NOT(test) ({ char clport_runs = 0; (void)((test) || (clport_runs = 1)); clport_runs; })

#define CLPORT_IF(test) { const bool clport_test = (test); bool clport_parked = clport_live && !clport_test; clport_live = clport_live && clport_test;
#define CLPORT_ELSE { const bool clport_other = clport_parked; clport_parked = clport_live; clport_live = clport_other; }
#define CLPORT_END_IF clport_live |= clport_parked; }

#define CLPORT_LOOP { bool clport_done = false, clport_skipped = false;
#define CLPORT_REJOIN ((void)(clport_live |= clport_skipped), (void)(clport_skipped = false))
#define CLPORT_WHILE(test) ({ \
    CLPORT_REJOIN; \
    const bool clport_test = (test); \
    clport_done |= clport_live && !clport_test; \
    clport_live = clport_live && clport_test; \
    CLPORT_ANY(clport_live); \
})
#define CLPORT_ONCE (CLPORT_REJOIN, (void)(clport_done |= clport_live), false)
#define CLPORT_END_LOOP clport_live = clport_done; }
#define CLPORT_BREAK ((void)(clport_done |= clport_live), (void)(clport_live = false))
#define CLPORT_CONTINUE ((void)(clport_skipped |= clport_live), (void)(clport_live = false))

#define CLPORT_SWITCH(key) { const __typeof__(+(key)) clport_key = (key); bool clport_waiting = clport_live, clport_done = false; clport_live = false;
#define CLPORT_KEY_IS(value) (clport_key == (__typeof__(clport_key))(value))
#define CLPORT_KEY_IN(low, high) (clport_key >= (__typeof__(clport_key))(low) && clport_key <= (__typeof__(clport_key))(high))
#define CLPORT_CASE(matches) if (clport_waiting && (matches)) { clport_live = true; clport_waiting = false; }
#define CLPORT_DEFAULT CLPORT_CASE(true)
#define CLPORT_END_SWITCH clport_live |= clport_done | clport_waiting; }

#define CLPORT_RESULT(T) CLPORT_TYPE(*(T *)0) clport_result = CLPORT_ZERO(clport_result)
#define CLPORT_RETURN ((void)(clport_live = false))
#define CLPORT_RETURN_VALUE(value) ({ const __typeof__(clport_result) clport_value = (value); if (clport_live) clport_result = clport_value; CLPORT_RETURN; })

#define CLPORT_DECLARE_LABEL(label) bool clport_to_##label = false, clport_past_##label = false; (void)clport_past_##label
#define CLPORT_GOTO(label) ((void)(clport_to_##label |= clport_live), (void)(clport_live = false))
#define CLPORT_LABEL(label) clport_live |= clport_to_##label; clport_to_##label = false;
#define CLPORT_REPEAT(label) clport_again_##label:;
#define CLPORT_END_REPEAT(label) \
    clport_past_##label |= clport_live; \
    clport_live = false; \
    if (CLPORT_ANY(clport_to_##label)) goto clport_again_##label; \
    clport_live = clport_past_##label; \
    clport_past_##label = false;
#define CLPORT_KEEP(name, value) ({ const CLPORT_TYPE(name) clport_fresh = (value); clport_live ? clport_fresh : name; })
#endif
#ifndef CLPORT_HAS_INLINED
#define CLPORT_HAS_INLINED
#if CLPORT_KHR // Intel's CPU runtime takes a call for a work-group barrier if the function holds one, even unreached
#pragma clang diagnostic ignored "-Wgcc-compat"
#define CLPORT_INLINED __attribute__((__always_inline__))
#else
#define CLPORT_INLINED
#endif
#endif
#ifndef CLPORT_HAS_REDUCE_ADD
#define CLPORT_HAS_REDUCE_ADD
#ifndef CLPORT_HAS_FOLD_ADD
#define CLPORT_HAS_FOLD_ADD
CLPORT_FOLD(char, int, add, 0, )
CLPORT_FOLD(uchar, uint, add, 0, )
CLPORT_FOLD(short, int, add, 0, )
CLPORT_FOLD(ushort, uint, add, 0, )
CLPORT_FOLD(int, int, add, 0, )
CLPORT_FOLD(uint, uint, add, 0, )
CLPORT_FOLD(float, float, add, 0, )
#if CLPORT_IF_LONG(1) + 0
CLPORT_FOLD(long, long, add, 0, )
#endif
#if CLPORT_IF_LONG(1) + 0
CLPORT_FOLD(ulong, ulong, add, 0, )
#endif
#if CLPORT_IF_HALF(1) + 0
CLPORT_FOLD(half, float, add, 0, )
#endif
#if CLPORT_IF_DOUBLE(1) + 0
CLPORT_FOLD(double, double, add, 0, )
#endif
#endif
#endif
#undef sub_group_reduce_add
#define sub_group_reduce_add(a) clport_fold_add(clport_sg, a, clport_reduce)
#undef intel_reqd_sub_group_size
#define intel_reqd_sub_group_size(size)
#if defined(POCL_DEVICE_ADDRESS_BITS) && !defined(CLPORT_HAS_NO_DEAD_ENDS) // it miscompiles barriers after a block that its optimizer leaves with no way out
#define CLPORT_HAS_NO_DEAD_ENDS
#pragma clang diagnostic ignored "-Wdangling-else"
void clport_side_effect(void) __asm__("llvm.sideeffect");
#define if(...) if (clport_side_effect(), 0) {} else if (__VA_ARGS__)
#define for(...) for (__VA_ARGS__) if (0) {} else
#define while(...) while ((__VA_ARGS__) && (clport_side_effect(), 1))
#define switch(...) switch (({ __auto_type clport_selector = +(__VA_ARGS__); if (!__builtin_constant_p(clport_selector)) __asm__("" : "+r"(clport_selector)); clport_selector; }))
#define __builtin_unreachable() ((void)0)
#endif
#endif
// End of clport's shims.
int total(CLPORT_PARAM int x) CLPORT_INLINED 
#if CLPORT_NATIVE
{ if (x > 100) return 0; return sub_group_reduce_add(x);
#else
{
CLPORT_RESULT(int); if (x > 100) CLPORT_RETURN_VALUE(0); CLPORT_RETURN_VALUE(sub_group_reduce_add(x));
return clport_result;
#endif
 }

__attribute__((intel_reqd_sub_group_size(8)))
__kernel void k(__global int *p) {
    CLPORT_EXCHANGES(8, 1024, 0) CLPORT_IN_TURNS
    size_t g = get_global_id(0);
    p[g] = total(CLPORT_ARG p[g]);
}
