"""What becomes of a source with PTX: for each target, under guards, in templates, or if it is refused."""

import subprocess

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.options import Options
from clport.portfile.unport import unport
from clport.project import guards
from clport.scan.source import scan_source
from support.porting import must_port

SWAP = 'asm("prmt.b32 %0, %0, 0, 0x0123;" : "+r"(x));'
NEXT = 'asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1;" : "+r"(x));'
VOTE = 'asm volatile("{{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, %1; }}"'
VOTE += ' : "+r"(x) : "r"({}));'
ITEMS = np.arange(64, dtype=np.uint32)


def kernel(*lines, above=""):
    head = "kernel void k(global uint *p, uint n) { const uint g = get_global_id(0); uint x = p[g], y = 0;"
    return "\n".join([above, head, *lines, "p[g] = x + y; }\n"])


def run(worker, port, options=()):
    launch = Launch("k", (64,), (64,), [ITEMS, np.uint32(40)])
    return worker.run(port.text, [*port.build_options, *options], [launch]).buffers[0][0].tolist()


def tokens(clang, text, *macros):
    command = [clang, "-x", "cl", "-cl-no-stdinc", "-target", "nvptx64", "-E", "-P", *macros, "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return "".join("".join(each.split()) for each in done.stdout.splitlines() if "#pragma" not in each)


ONE_LINERS = f"""#define STEP(op) asm volatile(op ".u32 %0, %0, 1;" : "+r"(x))
uint next(uint x) {{ {NEXT} return x; }} uint swapped(uint x) {{ /* a */ {SWAP} /* b */ return x; }}
"""
DIVERGENT = kernel(
    'STEP("add.cc"); if (g >= n) return; else STEP("addc");', "x = swapped(next(x));", above=ONE_LINERS
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_nvidia_gets_the_original_and_it_can_be_restored(line_end, clang):
    source = DIVERGENT.replace("\n", line_end)
    port = must_port(source)
    assert "from nvidia" in port.text
    assert not [each for each in port.diagnostics if each.severity != "note"]
    assert unport(port.text) == source
    assert tokens(clang, port.text, "-D__NV_CL_C_VERSION=120") == tokens(clang, source)
    assert must_port(source, target="nvidia").text == source


def test_lanes_that_return(pocl):
    assert run(pocl, must_port(DIVERGENT)) == np.where(ITEMS < 40, (ITEMS ^ 1) + 2 << 24, ITEMS).tolist()


def test_beside_another_vendors_built_ins(pocl, clang):
    source = kernel(
        SWAP, "y = intel_sub_group_shuffle_xor(g, 4);", above="__attribute__((intel_reqd_sub_group_size(8)))"
    )
    port = must_port(source)
    assert run(pocl, port) == (ITEMS.byteswap() + (ITEMS ^ 4)).tolist()
    assert unport(port.text) == source
    assert "prmt" not in tokens(
        clang, port.text, "-Dcl_intel_subgroups", "-Dcl_intel_required_subgroup_size", "-D__SPIR__"
    )
    assert "intel_sub" not in tokens(clang, port.text, "-D__NV_CL_C_VERSION=120")
    assert SWAP in must_port(source, target="nvidia").text


def test_a_source_from_nvidia_has_sub_groups_of_32(pocl, clang):
    port = must_port(kernel(NEXT, "y = sub_group_reduce_add(1);"), source_vendor="nvidia")
    assert run(pocl, port) == ((ITEMS ^ 1) + 32).tolist()
    assert "sub_group_reduce" not in tokens(clang, port.text, "-D__NV_CL_C_VERSION=120")


@pytest.mark.parametrize("macro", ["__NV_CL_C_VERSION", "cl_nv_pragma_unroll", "USE_PTX"])
def test_guarded_ptx_stays(macro):
    source = kernel(f"#ifdef {macro}", SWAP, "#else", "x = 7;", "#endif")
    assert must_port(source).text == source
    assert (must_port(source, source_vendor="nvidia").text == source) == (macro != "USE_PTX")
    assert not guards.check("k.cl", source, Options())


def test_the_hosts_flag_may_select_it(pocl):
    unknown = 'asm("mov.u32 %0, %%smid;" : "=r"(y));'
    source = kernel("#if USE_PTX", SWAP, "#endif", "#if WHERE", unknown, "#endif")
    assert run(pocl, must_port(source, source_vendor="nvidia"), ["-DUSE_PTX"]) == ITEMS.byteswap().tolist()
    assert run(pocl, must_port(source, defines={"USE_PTX": 1})) == ITEMS.byteswap().tolist()


def test_a_type_that_the_host_gives(pocl):
    port = must_port(kernel("T t = 1;", 'asm("xor.b32 %0, %0, 0x80000000;" : "+r"(t)); x = t < 0;'))
    assert run(pocl, port, ["-DT=float"]) == [1] * 64


def test_operands_that_differ_among_builds(pocl):
    above = "#ifndef BY\n#define BY 4\n#endif\n"
    above += "#ifdef TWICE\n#define AT(i) (2 * (i))\n#else\n#define AT(i) i\n#endif"
    source = kernel('asm("shl.b32 %0, %1, %2;" : "=r"(x) : "r"(AT(g)), "n"(BY));', above=above)
    port = must_port(source)
    assert run(pocl, port) == (ITEMS << 4).tolist()
    assert run(pocl, port, ["-DTWICE", "-DBY=1"]) == (ITEMS << 2).tolist()
    assert unport(port.text) == source


def test_a_variable_whose_type_differs_among_builds(pocl):
    declared = "#ifdef REAL\nfloat t = 1;\n#else\nint t = 1;\n#endif"
    port = must_port(kernel(declared, 'asm("mov.b32 %0, %1;" : "=r"(x) : "r"(t));'))
    assert run(pocl, port, ["-DREAL"]) == [0x3F800000] * 64


def test_names_of_the_sources_own(pocl):
    above = """uint dot_4x8packed_uu_uint(uint a, uint b) {
        asm("dp4a.u32.u32 %0, %0, %1, 0;" : "+r"(a) : "r"(b)); return a; }
    int ones(uint a) { int popcount; asm("popc.b32 %0, %1;" : "=r"(popcount) : "r"(a)); return popcount; }"""
    port = must_port(
        kernel("y = ones(~x); x = dot_4x8packed_uu_uint(x * 0x01010101, 0xff030201);", above=above)
    )
    assert run(pocl, port) == [261 * each + 32 - each.bit_count() for each in range(64)]


def test_in_a_header(tmp_path, pocl):
    (tmp_path / "ptx.h").write_text(ONE_LINERS)
    port = must_port(
        kernel("x = swapped(x);", above='#include "ptx.h"'), filename=tmp_path / "k.cl", target="local"
    )
    assert run(pocl, port) == ITEMS.byteswap().tolist()


_CARRY = 'asm volatile("add.cc.u32 %0, %0, 1;" : "+r"(x));'
_TAKE = 'asm volatile("addc.u32 %0, %0, 0;" : "+r"(y));'
_WIDTH = "#ifndef WIDTH\n#define WIDTH 8\n#endif\n#define TEXT(x) #x\n#define VALUE(x) TEXT(x)"


@pytest.mark.parametrize(
    ("above", "line", "code", "cause"),
    [
        (
            "",
            'asm("redux.sync.add.u32 %0, %0, -1;" : "+r"(x));',
            "CP101",
            "`redux.sync.add.u32` is not ported",
        ),
        ("", 'asm("add.sat.s32 %0, %0, 1;" : "+r"(x));', "CP101", "`add.sat.s32` is not ported"),
        (
            "",
            'asm("ld.acquire.gpu.u32 %0, [%1];" : "=r"(x) : "l"(p));',
            "CP101",
            "`ld.acquire.gpu.u32` is not",
        ),
        ("", 'asm("mov.u32 %0, %%warpid;" : "=r"(x));', "CP101", "`%warpid` is not a register"),
        ("", 'asm("again: add.u32 %0, %0, 1; bra again;" : "+r"(x));', "CP101", "a label"),
        ("", 'asm("{ .reg .u32 t;");', "CP101", "leaves a `{`"),
        ("", 'asm("{ .reg .u32 t;"); asm("}"); asm("not.b32 t, t;");', "CP101", "`t` is not a register"),
        ("", 'asm("ld.u32 %0, [%1+%2];" : "=r"(x) : "l"(p), "r"(y));', "CP101", "a register and a constant"),
        ("", 'asm("add.u64 %0, %0, 1;" : "+r"(x));', "CP101", "has 32 bits"),
        ("", 'asm("mov.u32 %0, %1;" : "=r"(x) : "m"(y));', "CP101", 'constraint "m"'),
        ("", 'asm("ld.shared.u32 %0, [%1];" : "=r"(x) : "r"(y));', "CP101", "is a number"),
        ("", 'asm("ld.u32 %0, [%1];" : "=r"(x) : "l"(&y));', "CP101", "through a private pointer"),
        ("", 'uint clz; asm("clz.b32 %0, %1;" : "=r"(clz) : "r"(x));', "CP101", "the source has its own"),
        ("", _TAKE, "CP101", "a carry that `k` has not set"),
        (
            f"kernel void up(uint x) {{ {_CARRY} }}",
            f"{_CARRY} up(x); {_TAKE}",
            "CP101",
            "`up` may have set",
        ),
        (_WIDTH, 'asm("shl.b32 %0, %0, " VALUE(WIDTH) ";" : "+r"(x));', "CP202", "PTX"),
        ("", 'asm("shl.b32 %0, %0, " WIDTH ";" : "+r"(x));', "CP202", "a macro gives a part"),
        ("", f"if (g & 1) {{ {NEXT} }} else {{ x *= 2; {NEXT} }}", "CP302", "lanes in another branch"),
        (
            "",
            f"if (g & 1) {{ {VOTE.format('n')} return; }} {VOTE.format('n')}",
            "CP302",
            "lanes in another branch",
        ),
    ],
)
def test_what_is_refused_at_its_line(above, line, code, cause):
    source = kernel(line, above=above)
    port = clport.rewrite(source)
    error = next(each for each in port.diagnostics if each.severity == "error")
    assert (error.code, error.line, error.source_line) == (code, above.count("\n") + 3, line)
    assert cause in error.message
    assert not port.ok


LINKS = f"""uint flag(void);
#define LINK(name, text) uint name(uint x, uint y) {{ text return x + y; }}
LINK(up, {_CARRY})
LINK(take, {_TAKE})
uint flag(void) {{ return take(0, 0); }}
uint flags() {{ uint x = flag(); {NEXT} return 2 * x + flag(); }}
uint unreached(uint x) {{ return up(x, 0); }}
"""


def test_a_carry_through_helpers(pocl, clang):
    source = kernel("if (g >= n) return;", "up(-(x % 3 == 0), 0); x = flags();", above=LINKS)
    port = must_port(source)
    expected = (ITEMS % 3 == 0) + 2 * ((ITEMS ^ 1) % 3 == 0)
    assert run(pocl, port) == np.where(ITEMS < 40, expected, ITEMS).tolist()
    assert unport(port.text) == source
    assert "carry" not in tokens(clang, port.text, "-D__NV_CL_C_VERSION=120")


def test_a_helper_with_a_whole_chain_keeps_its_parameters(pocl):
    head = "uint wraps(uint x, uint y)"
    port = must_port(f"{head} {{ {_CARRY} for (int i = 0; i < 2; ++i) {_TAKE} return y; }}\n")
    assert head in port.text
    launch = Launch("k", (64,), (64,), [ITEMS, np.uint32(0)])
    result = pocl.run(port.text + kernel("x = wraps(-x, 0);"), port.build_options, [launch])
    assert result.buffers[0][0].tolist() == (2 * (ITEMS == 1)).tolist()


def test_an_error_is_at_the_line_of_its_instruction():
    (error,) = clport.rewrite(
        kernel('asm("not.b32 %0, %0;"', '"sad.u32 %0, %0, 1, 2;" : "+r"(x));')
    ).diagnostics
    assert error.line == 4


def test_arms_may_vote_among_their_own_lanes():
    own = 'asm volatile("activemask.b32 %0;" : "=r"(y));' + VOTE.format("y")
    must_port(kernel(f"if (x & 1) {{ {own} }} else {{ x += 2; {own} }}"))
    must_port(kernel(f"if (x & 1) {{ {VOTE.format('n')} }} else {{ {VOTE.format('~n')} }}"))


def test_a_warp_has_32_lanes():
    source = kernel(NEXT, above="__attribute__((intel_reqd_sub_group_size(16)))")
    assert [each.code for each in clport.rewrite(source).diagnostics] == ["CP103"]


def test_check_and_scan():
    source = kernel(SWAP)
    assert [(each.code, each.line) for each in guards.check("k.cl", source, Options())] == [("CP107", 3)]
    (found,) = scan_source("k.cl", source, Options(), {"local": "local", "nvidia": "nvidia"}).kernels
    assert [(each.name, each.place.line) for each in found.uses] == [("prmt.b32", 3)]
    assert found.requires == (("PTX",),)
    assert {name: each.status for name, each in found.verdicts.items()} == {
        "local": "portable",
        "nvidia": "as-is",
    }
