// case: pointers that are one byte apart
KERNEL
    const __global uchar* p = (const __global uchar*)in + (g - lane) * 8 + lane;
    const uint2 pair = intel_sub_group_block_read2((const __global uint*)p);
    v = pair.x ^ pair.y ^ (uint)intel_sub_group_block_read_ul((const __global ulong*)p) ^ intel_sub_group_block_read_us((const __global ushort*)p);
END

// case: write through pointers that run backwards
KERNEL
    intel_sub_group_block_write((__global uint*)((__global char*)(out + 128 + g - lane) - 3 * lane), v);
END

// case: pointers into local memory
KERNEL
    __local uint tile[64] __attribute__((aligned(16)));
    tile[lid] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    v = intel_sub_group_block_read((const __local uint*)((const __local ushort*)(tile + 16 - sg * 16) + lane));
END

// case: pointers of lanes behind a bounds check
KERNEL
    if (g >= n * 16) return;
    v = intel_sub_group_block_read((const __global uint*)((const __global ushort*)(in + 64 + g - lane) + lane));
END

// case: pointers that differ where the first lane is inactive
// refuses: CP301
KERNEL
    if (lane > 2) v = intel_sub_group_block_read(in + g);
END
