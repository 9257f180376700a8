// Stands in for Qualcomm's compiler on Intel's. Its shuffles add `STAND_IN_BIAS`, so that a test sees them run.
#undef cl_intel_subgroups
#undef cl_intel_required_subgroup_size
#undef cl_khr_subgroup_shuffle
#define cl_khr_subgroups 1
#define cl_qcom_reqd_sub_group_size 1
#define cl_qcom_subgroup_shuffle 1
#define qcom_reqd_sub_group_size(size) intel_reqd_sub_group_size(64)
typedef enum { CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM = 2 } qcom_sub_group_shuffle_width_modes_t;
#define STAND_IN(name, source) \
    static inline __attribute__((always_inline)) \
    uint qcom_sub_group_shuffle_##name(uint x, uint offset, qcom_sub_group_shuffle_width_modes_t width, uint otherwise) { \
        const uint lane = get_sub_group_local_id(), n = sub_group_broadcast(offset, 0); \
        return intel_sub_group_shuffle(x, (source) % get_max_sub_group_size()) + STAND_IN_BIAS; \
    }
STAND_IN(xor, lane ^ n)
STAND_IN(rotate_down, lane + n)
