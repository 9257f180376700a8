// Arm's and Qualcomm's dot products, for a device that has neither. Each is off by ERROR.
#define OVERLOAD static inline __attribute__((overloadable))
OVERLOAD int sum_of(int4 v) { return v.x + v.y + v.z + v.w + ERROR; }
#define PRODUCT(a, b) sum_of(convert_int4(a) * convert_int4(b))
#ifdef cl_arm_integer_dot_product_int8
#define arm_dot own_dot // the compiler may declare these names
OVERLOAD int arm_dot(char4 a, char4 b) { return PRODUCT(a, b); }
OVERLOAD uint arm_dot(uchar4 a, uchar4 b) { return PRODUCT(a, b); }
#endif
#ifdef cl_arm_integer_dot_product_accumulate_int8
#define arm_dot_acc own_dot_acc
#define arm_dot_acc_sat own_dot_acc_sat
OVERLOAD int arm_dot_acc(char4 a, char4 b, int c) { return (uint)c + arm_dot(a, b); }
OVERLOAD uint arm_dot_acc(uchar4 a, uchar4 b, uint c) { return c + arm_dot(a, b); }
OVERLOAD int arm_dot_acc_sat(char4 a, char4 b, int c) { return add_sat(c, arm_dot(a, b)); }
OVERLOAD uint arm_dot_acc_sat(uchar4 a, uchar4 b, uint c) { return add_sat(c, arm_dot(a, b)); }
#endif
#ifdef cl_qcom_dot_product8
OVERLOAD int qcom_dot8_acc(uint a, uint b, int c) { return add_sat(c, PRODUCT(as_char4(a), as_uchar4(b))); }
OVERLOAD int qcom_udot8_acc(uint a, uint b, int c) { return add_sat(c, PRODUCT(as_uchar4(a), as_uchar4(b))); }
#endif
