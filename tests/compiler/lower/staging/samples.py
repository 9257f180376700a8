"""Kernels whose shuffles read one variable, in the forms that real code has."""

from compiler.lower.programs import Piece

TWO = "v += SH(x, 1) * 3 + SH(x, 2);"
HELPER = "uint @_f(uint y) { return SH(y, 1) * 3 + SH(y, 6); }\n"
UNROLLED = "for (int i = 0; i < 8; ++i) v = v * 3 + SH(x, i);"


def around(write, before=""):
    """The second pair of shuffles must see what `write` did."""
    return f"{before} {TWO} {write} {TWO}"


def of_type(name, value, fold="(uint)({})", above=""):
    reads = " ".join(f"v = v * 3 + {fold.format(f'SH(t, {lane})')};" for lane in (1, 5))
    return Piece(f"{name} t = {value}; {reads}", above)


STAGED = {
    "vector_by_attribute": of_type(
        "@_T", "x", "{}.y", "typedef uint @_T __attribute__((ext_vector_type(4)));"
    ),
    "typedef_hidden": Piece(
        "{ typedef uchar @_T; v += sizeof(@_T); } @_T t = x; v += SH(t, 1) * SH(t, 2);", "typedef uint @_T;"
    ),
    "type_of": of_type("__typeof__((uint)1 + 1UL)", "x"),
    "assigned": Piece(around("x = x * 3;")),
    "stepped": Piece(around("v += (x)++;")),
    "in_condition": Piece(around("if ((x ^= 5) & 1) v++;")),
    "in_loop_head": Piece(f"for (int i = 0; i < n; ++i, x += i) {{ {TWO} }}"),
    "in_initializer": Piece(around("uint w = x--; v += w;")),
    "in_statement_expression": Piece(around("v += ({ x += 2; 1; });")),
    "in_macro": Piece(around("@_M(x);"), "#define @_M(a) a += 7"),
    "component": Piece("uint4 t = x; v += SH(t.y, 1) + SH(t, 2).y; t.lo.y++; v += SH(t.y, 1) * SH(t.s1, 3);"),
    "element": Piece(
        "uint t[2] = {x, g}; v += SH(t[0], 1) + SH(t[1], 2); t[lane % 2]++; v += SH(t[0], 2) * SH(t[1], 1);"
    ),
    "shadowed": Piece(f"{TWO} {{ uint x = g; {TWO} }} {TWO}"),
    "shadowed_by_wider": Piece(f"{TWO} {{ ulong x = g; {TWO} }} {TWO}"),
    "shadowed_by_enumerator": Piece(f"{TWO} {{ enum {{ x = 4 }}; {TWO} }}"),
    "cases": Piece(f"switch (sg) {{ case 0: {TWO} x++; case 1: v++; {TWO} break; default: {TWO} }}"),
    "jump_back": Piece(f"int i = 0; again: v++; {TWO} x += 3; if (++i < 2 + sg) goto again;"),
    "jump_in": Piece(f"if (sg) goto in; v++; {TWO} in: v++; {TWO}"),
    "some_lanes": Piece("if (lane < 3) { v += SH(x, 0); v *= SH(x, 2); }"),
    "as_condition": Piece("if (SH(x, 1) & 1) v += sub_group_reduce_add(g); v += SH(x, 2);", shape=(1, 8, 1)),
    "as_loop_bound": Piece(
        "for (uint i = 0; i < SH(x, 1) % 3; ++i) v += sub_group_reduce_add(g + SH(x, i));"
    ),
    "compared": Piece(
        "v += SH(x, lane ^ 1) == 0 ? 1 : SH(x, lane ^ 1) == 1 ? g : SH(x, lane ^ 1) == 2 ? 5"
        " : SH(x, lane ^ 1) == 3 ? x : SH(x, 2);"
    ),
    "label_before": Piece(f"if (sg) goto end; {TWO} end: v++;"),
    "some_return": Piece(f"if (sg) {{ out[g] = 5; return; }} {TWO}"),
    "uneven_loop": Piece("for (int i = 0; i <= sg; ++i) { x += i; v += SH(x, i) * SH(x, 7); }"),
    "arms": Piece(f"if (sg) {{ x++; {TWO} }} else {{ x--; {TWO} }}"),
    "macro_reads": Piece(
        "v += @_M(x, 1) * @_M(x, 2); v += @_M(x + 1, 2);", "#define @_M(a, i) (SH(a, i) + a)"
    ),
    "macro_argument": Piece("v += @_M(SH(x, 1)) * @_M(SH(x, 2));", "#define @_M(a) ((a) + (a) / 2)"),
    "macro_holds_all": Piece("@_M; if (sg) @_M;", f"#define @_M do {{ x++; {TWO} }} while (0)"),
    "macro_of_many": Piece(
        "uint4 t = x; @_M; v += t.x;",
        "#define @_M "
        + " ".join(f"v += SH(t.s{i % 4}, {i % 8});" + " t.s1 += 3;" * (i == 30) for i in range(40)),
    ),
    "macro_with_guard": Piece(
        "if (sg) { v++; @_M(SH(x, 1), sub_group_reduce_add(g)); "
        "@_M(SH(x, 2), SH(g + 1, 3)); @_M(SH(x, 3), 1); }",
        "#define @_M(a, b) out[g + 64] += (a) * (b)",
    ),
    "beside_others": Piece(
        "if (sg) v += SH(x, 1) + sub_group_reduce_add(SH(x, 2)) + SH(g + 1, 3) * SH(x, 4);"
    ),
    "pragma": Piece(f"\n    #pragma unroll\n    {UNROLLED}"),
    "pragma_in_branch": Piece(f"if (sg) {{\n#pragma unroll\n{UNROLLED}\n}}"),
    "pragma_operator": Piece(f"@_U {UNROLLED}", '#define @_U _Pragma("unroll")'),
    "pragma_operator_written": Piece(f'_Pragma("unroll") {UNROLLED}'),
    "pragma_after_comment": Piece(f"\n    /* why */ #pragma unroll\n    {UNROLLED}"),
    "attribute": Piece(f"__attribute__((opencl_unroll_hint(2))) {UNROLLED}"),
    "lockstep": Piece("__local uint own[16]; own[g % 16] = g; v += own[g % 16 ^ 1] * SH(x, 1) + SH(x, 2);"),
    "bytes": of_type("unsigned char", "x"),
    "shorts": of_type("const short int", "x"),
    "wide": of_type("unsigned long", "x * 0x100000001UL", "(uint)({} >> 20)"),
    "doubles": of_type("double", "x"),
    "three": of_type("uint3", "(uint3)(x, g, 1)", "{}.y"),
    "sixteen": of_type("@_T", "x", "{}.sf", "typedef uint16 @_T;"),
    "matrix": Piece(
        "uchar b = x; uint2 t[2][3] = {{x, g, 3}, {4, x + g, x * g}}; v += SH(b, 1) * SH(b, 2);"
        "for (int i = 0; i < 6; ++i) v = v * 3 + SH(t[i / 3][i % 3], i).y;"
    ),
    "typedef_of_array": Piece("@_T t = {x, g}; v += SH(t[0], 1) * SH(t[1], 2);", "typedef uint @_T[2];"),
    "converted": Piece(
        "v += SH((ushort)x, 1) + SH(as_uchar4(x).y, 2) + SH(convert_int(x), 3) + SH((bool)x, 4);"
    ),
    "named_as_built_ins": Piece(
        "uint max = x, step[2] = {x, g}; v += SH(max, 1) * SH(max, 2) + SH(step[0], 3) * SH(step[1], 4);"
    ),
    "parameter": Piece("n += lane; v += SH(n, 1) * SH(n, 2);"),
    "helper_twice": Piece("v += @_f(x) + @_f(g); if (sg) v *= @_f(v);", HELPER),
    "helper_in_run": Piece("v += SH(x, 1); v += @_f(g); v += SH(x, 2);", HELPER),
    "helpers_nested": Piece(
        "v += @_h(x) + @_f(g);", HELPER + "uint @_h(ulong y) { return SH(y, 2) + @_f(y + 1) * SH(y, 3); }"
    ),
    "short_last": Piece(TWO, shape=(11, 1, 1)),
    "rows": Piece(TWO, shape=(4, 3, 2)),
    "through_pointer": Piece(around("*p += 1;", "uint* p = &x;")),
    "stored_as_vector": Piece(
        "uint t[2] = {x, g}; v += SH(t[0], 1); vstore2((uint2)(g, x), 0, t); v += SH(t[0], 2) + SH(t[1], 2);"
    ),
    "speculated": Piece(
        "if (sg) { v += SH(x, 3); @_M(SH(x, 1)); @_M(SH(x, 2) + in[g]); }",
        "#define @_M(a) v += sub_group_reduce_add(g) * (a) + sub_group_reduce_max(a)",
    ),
    "in_block_pointer": Piece(
        "x %= 64; v += intel_sub_group_block_read(SH(x, 1) + in + lane * n) * SH(x, 2);"
    ),
    "synced_store": Piece(
        "__local uint own[16]; own[g % 16] = g;"
        "own[g % 16] = SH(x, 1) + own[g % 16 ^ 1] * SH(x, 2); v = own[g % 16];"
    ),
}
LEFT_ALONE = {
    "through_generic": Piece(around("_Generic(1, int: x) += 1;")),
    "through_choice": Piece(around("__builtin_choose_expr(1, x, v)++;")),
    "braces_in_index": Piece("v += SH(x, (uint[]){1, 2}[0]) * SH(x, (uint[]){1, 2}[1]);"),
    "own_element": Piece("uint t[2] = {x, g}; v += SH(t[lane % 2], 1) * SH(t[lane % 2], 2);"),
    "written_each_time": Piece("for (int i = 0; i < n; ++i) x += SH(x, i);"),
    "macro_names_it": Piece(
        "v += @_S(x, 1) * @_S(x, 2) + @_S(@_X, 3);", "#define @_X x\n#define @_S sub_group_broadcast"
    ),
}
