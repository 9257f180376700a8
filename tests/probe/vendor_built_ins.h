// Arm's and AMD's built-ins for a device that has none, written apart from the probes' models.
#define arm_dot own_dot // the compiler may declare these names
#define arm_dot_acc own_dot_acc
#define arm_dot_acc_sat own_dot_acc_sat
#define OVERLOAD static inline __attribute__((overloadable))
#define SUM(v) ((v).x + (v).y + (v).z + (v).w)
#define ARM(Total, Byte, Short) \
    OVERLOAD Total arm_dot(Byte##4 a, Byte##4 b) { return SUM(convert_##Total##4(a) * convert_##Total##4(b)); } \
    OVERLOAD Total arm_dot_acc(Byte##4 a, Byte##4 b, Total c) { return arm_dot(a, b) + c; } \
    OVERLOAD Total arm_dot_acc(Short##2 a, Short##2 b, Total c) { return (long)a.x * b.x + (long)a.y * b.y + c; } \
    OVERLOAD Total arm_dot_acc_sat(Byte##4 a, Byte##4 b, Total c) { return add_sat(arm_dot(a, b), c); }
ARM(int, char, short)
ARM(uint, uchar, ushort)

#define amd_bitalign(a, b, c) (uint)(upsample(a, b) >> (c & 31))
#define amd_bytealign(a, b, c) amd_bitalign(a, b, 8 * c)
#define WIDE(a) convert_uint4(as_uchar4(a))
#define amd_lerp(a, b, c) as_uint(convert_uchar4((WIDE(a) + WIDE(b) + (WIDE(c) & 1u)) >> 1))
#define amd_pack(v) as_uint(convert_uchar4(v))
#define amd_sad(a, b, c) (c + SUM(abs_diff(WIDE(a), WIDE(b))))
#define amd_sadhi(a, b, c) (c + (amd_sad(a, b, 0) << 16))
#define amd_sad4(a, b, c) (c + amd_sad((a).x, (b).x, 0) + amd_sad((a).y, (b).y, 0) + amd_sad((a).z, (b).z, 0) + amd_sad((a).w, (b).w, 0))
#define amd_unpack0(a) (float)as_uchar4(a).x
#define amd_unpack1(a) (float)as_uchar4(a).y
#define amd_unpack2(a) (float)as_uchar4(a).z
#define amd_unpack3(a) (float)as_uchar4(a).w
