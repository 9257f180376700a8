// A float meets an int or a double literal in a built-in, so the overload depends on the compiler.
// launch: global=128 local=64 n=3
// standard: none
__kernel void k(__global const uint* in, __global uint* out, int n) {
    const uint g = get_global_id(0);
    const float4 x = convert_float4(as_char4(in[g]));
    const float4 y = fmax(x, 0);
    out[g] = as_uint((float)(max(y.x + y.y, 0.5) + mad(y.z, 2.0, y.w)));
}
