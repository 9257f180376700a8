import re
import subprocess
from pathlib import Path

import pytest

import clport
from clport.options import Options
from clport.scan import verdicts
from clport.scan.model import Size
from clport.scan.source import scan_source
from clport.targets import TARGETS

CASES = sorted((Path(__file__).parents[2] / "corpus" / "cases").glob("*/*.cl"))
SIZE = "__attribute__((intel_reqd_sub_group_size(8)))"
PUBLISHES = r"CLPORT_PUBLISHES\((\d+), \d+, (\d+), (\d+), \d+, (\d+)\)"
SUB_GROUPS = ("cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups")


def scanned(text, name="k.cl", **options):
    return scan_source(str(name), text, Options(**options), {each: each for each in TARGETS})


def kernels(text, **options):
    return {each.name: each for each in scanned(text, **options).kernels}


def kernel_of(body, head=SIZE, **options):
    return kernels(f"{head} kernel void k(global int *p) {{\n{body}\n}}\n", **options)["k"]


def test_a_kernel_with_nothing_to_port_is_listed():
    kernel = kernel_of("p[0] = 1; // intel_sub_group_shuffle(x, 0)", head="")
    assert (kernel.uses, kernel.requires, kernel.sizes) == ((), (), ())
    assert {each.status for each in kernel.verdicts.values()} == {"as-is"}


def test_uses_are_followed_through_includes_helpers_and_macros(tmp_path):
    (tmp_path / "lib.h").write_text(
        "#ifndef LIB_H\n#define LIB_H\n"
        "#define SWAP(x) intel_sub_group_shuffle_xor(x, 1)\n"
        "int inner(int x) { return SWAP(x); }\n"
        "int idle(int x) { return sub_group_reduce_add(x); }\n#endif\n"
    )
    text = f"""#include "lib.h"
        int outer(int x) {{ return inner(x); }}
        {SIZE} kernel void k(global int *p) {{
        #if MODE == 1
            p[0] = 0;
        #elif defined(FAST)
            p[0] = outer(p[1]);
        #endif
        }}"""
    (use,) = (each for each in kernels(text, name=tmp_path / "k.cl")["k"].uses if each.kind == "built-in")
    assert (use.name, use.through) == ("intel_sub_group_shuffle_xor", ("outer", "inner", "SWAP"))
    assert (Path(use.place.file).name, use.place.line, use.spelled.line) == ("lib.h", 4, 3)
    assert use.conditions == ("!(MODE == 1)", "defined(FAST)")


def test_branches_that_a_port_does_not_take_are_listed():
    kernel = kernel_of(
        """#ifdef cl_intel_subgroups
        p[0] = intel_sub_group_shuffle(7, 1);
        #elif defined(cl_qcom_subgroup_shuffle)
        p[0] = qcom_sub_group_shuffle_xor(7, 1, 0, 0);
        #endif
        #if 0
        p[0] = sub_group_any(1);
        #endif""",
        head="",
    )
    assert [(each.name, each.compiled_by, each.conditions[-1]) for each in kernel.uses] == [
        ("intel_sub_group_shuffle", "port", "defined(cl_intel_subgroups)"),
        ("qcom_sub_group_shuffle_xor", "other", "defined(cl_qcom_subgroup_shuffle)"),
        ("sub_group_any", "none", "0"),
    ]
    assert (kernel.requires, kernel.optional) == ((), ("cl_intel_subgroups", "cl_qcom_subgroup_shuffle"))
    assert kernel.verdicts["local"].status == "as-is"


def test_a_guard_with_no_way_round_it_is_a_requirement():
    head = f"#ifdef cl_intel_required_subgroup_size\n#define WIDTH 8\n{SIZE}\n#endif\n"
    kernel = kernel_of("p[0] = WIDTH;", head)
    assert kernel.requires == (("cl_intel_required_subgroup_size",),)
    assert kernel.verdicts["local"].status == "portable"


def test_another_vendors_kernel_is_listed():
    text = (
        "#ifdef cl_qcom_subgroup_shuffle\nkernel void q(global int *p) { *p = get_sub_group_id(); }\n#endif\n"
    )
    kernel = kernels(text + "#ifdef cl_intel_subgroups\n#endif\n")["q"]
    assert set(kernel.requires) == {SUB_GROUPS, ("cl_qcom_subgroup_shuffle",)}
    assert kernel.verdicts["khr"].status == "other-vendor"


def test_unused_macros_and_helpers_belong_to_the_file():
    source = scanned(
        "#define IDLE(x) sub_group_all(x)\nint idle(void) { return get_sub_group_id(); }\nkernel void k() {}"
    )
    found = [(each.name, each.compiled_by) for each in source.other_uses]
    assert found == [("sub_group_all", "none"), ("get_sub_group_id", "port")]
    assert (source.requires, source.kernels[0].requires) == ((SUB_GROUPS,), ())


def test_half_and_double_need_their_extensions():
    head = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    assert kernel_of("half h = 1; double d = h;", head).requires == (("cl_khr_fp16",), ("cl_khr_fp64",))
    assert kernel_of("p[0] = vload_half(0, (global half *)p);", "").requires == ()


@pytest.mark.parametrize(
    ("head", "options", "size"),
    [
        (SIZE, {"sub_group_size": 32}, Size("stated", 8)),
        (SIZE.replace("8", "2 * SIMD"), {}, Size("symbolic", "2 * SIMD")),
        (SIZE.replace("8", "SIMD"), {"defines": {"SIMD": "4"}}, Size("stated", 4)),
        ("", {"sub_group_size": 32}, Size("given", 32)),
        ("", {"kernel_sizes": {"k": 64}}, Size("given", 64)),
        ("", {}, Size("assumed", "8, 16 or 32")),
    ],
)
def test_sizes(head, options, size):
    assert kernel_of("p[0] = get_sub_group_id();", head, **options).sizes == (size,)


def test_kernels_are_judged_apart_in_a_blocked_file():
    source = scanned(
        f"""int votes(int x) {{ return intel_sub_group_block_prefetch(x); }}
        {SIZE} kernel void bad(global int *p) {{ *p = votes(*p); }}
        {SIZE.replace("8", "3")} kernel void odd(global int *p) {{ *p = get_sub_group_id(); }}
        {SIZE} kernel void good(global int *p) {{ *p = sub_group_reduce_add(*p); }}
        kernel void plain(global int *p) {{ *p = 1; }}"""
    )
    bad, odd, good, plain = (each.verdicts["local"] for each in source.kernels)
    assert source.verdicts["local"].status == "blocked"
    assert [(each.code, each.line) for each in bad.reasons + odd.reasons] == [("CP101", 1), ("CP103", 3)]
    assert (good.status, good.blocked_elsewhere, good.cost.exchanges) == ("portable", True, 1)
    assert (plain.status, plain.blocked_elsewhere) == ("as-is", True)


def test_a_missing_include_blocks_the_file_and_hides_no_use():
    source = scanned('#include "gone.h"\nkernel void k(global int *p) { *p = get_sub_group_id(); }')
    assert [each.code for each in source.verdicts["khr"].reasons] == ["CP003"]
    assert [each.name for each in source.other_uses] == ["get_sub_group_id"]


def test_only_targets_that_cannot_let_sub_groups_part_restructure():
    found = kernel_of("if (get_sub_group_id() == 1) p[0] = sub_group_reduce_add(p[1]);").verdicts
    assert found["local"].cost.restructured
    assert not found["nvidia"].cost.restructured
    assert (found["nvidia"].cost.lowerings, found["nvidia"].cost.barriers) == (("nvidia",), 0)


def test_unknown_control_flow_is_native_only_or_blocked():
    found = kernel_of("HOST_PROLOGUE;\np[0] = sub_group_reduce_add(p[1]);").verdicts
    assert (found["khr"].cost.native_only, found["khr"].cost.local_bytes) == (True, 0)
    assert (found["khr"].status, "CP203" in found["khr"].unanalysed) == ("partial", True)
    assert [each.code for each in found["local"].reasons] == ["CP202"]


UNREAD = '#ifdef FAST{}\n#include "gone.h"\n#endif\n'
REDUCE = "*p = sub_group_reduce_add(*p);"


@pytest.mark.parametrize(
    ("top", "first", "second", "expected"),
    [
        ("", REDUCE, REDUCE, [(), ()]),
        ("", UNREAD.format("") + REDUCE, REDUCE, [("CP205",), ()]),
        ("", UNREAD.format(" // clport: ignore[CP205]") + REDUCE, REDUCE, [("CP205",), ()]),
        ("", UNREAD.format(""), REDUCE, [("CP205",), ()]),
        (UNREAD.format(""), REDUCE, REDUCE, [("CP205",), ("CP205",)]),
        ("", "*p = sub_group_reduce_add(F(*p));", REDUCE, [("CP204",), ()]),
        ("", "*p = sub_group_reduce_add(F(*p));", "*p = sub_group_reduce_add(G(*p));", [("CP204",)] * 2),
    ],
)
def test_a_kernel_that_was_not_fully_analysed_is_partial(top, first, second, expected):
    bodies = {"a": first, "b": second}
    text = top + "".join(f"{SIZE} kernel void {k}(global int *p) {{\n{e}\n}}\n" for k, e in bodies.items())
    found = [each.verdicts["local"] for each in kernels(text).values()]
    assert [each.unanalysed for each in found] == expected
    assert [each.status for each in found] == ["partial" if each else "portable" for each in expected]


def test_a_raw_string_keeps_its_lines():
    (kernel,) = scanned(
        '// C++\nR"(\nkernel void k(global int *p) { *p = get_sub_group_id(); }\n)"\n'
    ).kernels
    assert (kernel.uses[0].place.line, kernel.verdicts["local"].status) == (3, "portable")


def test_a_silenced_error_still_blocks_its_kernel():
    head = SIZE.replace("8", "3") + " // clport: ignore[CP103]\n"
    verdict = kernel_of("p[0] = get_sub_group_id();", head).verdicts["local"]
    assert (verdict.status, verdict.reasons) == ("blocked", ())


def test_a_port_is_recognised():
    source = scanned(clport.rewrite(CASES[0].read_text(), target="nvidia").text)
    assert source.ported_for == "nvidia"
    assert (source.verdicts["nvidia"].status, source.verdicts["local"].status) == ("as-is", "blocked")


@pytest.mark.parametrize(
    ("body", "target", "requires"),
    [
        ("p[0] = sub_group_reduce_add((double)p[1]);", "local", [("cl_khr_fp64",)]),
        ("if (p[get_local_id(0)]) p[0] = sub_group_reduce_add((double)p[1]);", "local", [("cl_khr_fp64",)]),
        ("p[0] = sub_group_reduce_add(1); /* double */", "auto", []),
        ("if (p[get_local_id(0)]) p[0] = sub_group_reduce_add(p[1]);", "khr", [SUB_GROUPS]),
    ],
)
def test_a_port_requires_what_it_does_not_supply(body, target, requires):
    port = clport.rewrite(f"{SIZE} __kernel void k(__global int *p) {{ {body} }}", target=target)
    assert list(scanned(port.text).requires) == requires


def test_targets_share_one_analysis(monkeypatch):
    made = []
    original = verdicts.Analyses.analysis
    monkeypatch.setattr(verdicts.Analyses, "analysis", lambda *given: made.append(1) or original(*given))
    kernel_of("p[0] = sub_group_reduce_add(p[1]);")
    assert len(made) == 1


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_scan_tells_what_rewrite_does(path):
    source = scanned(path.read_text(), path)
    for target in ("local", "nvidia"):
        port, verdict = (
            clport.rewrite(path.read_text(), filename=path, target=target),
            source.verdicts[target],
        )
        assert (verdict.status != "blocked") == port.ok
        assert {*verdict.reasons, *verdict.remarks} == set(port.diagnostics)
        if target == "local" and port.ok:
            scratches = re.findall(
                r"CLPORT_(?:(?:GROUP_)?EXCHANGES\(\w+, |LOCKSTEP\()(\d+).*?\)( CLPORT_IN_TURNS)?", port.text
            )
            written = {int(each) * (2 if second else 1) for each, second in scratches}
            for size, items, each, beside in re.findall(PUBLISHES, port.text):
                written.add(-(-int(items) // int(size)) * int(size) * int(each) + int(beside))
            costs = (each.verdicts[target].cost for each in source.kernels)
            assert {each.local_bytes for each in costs if each and each.lowerings} == written


@pytest.mark.parametrize(
    "body",
    [
        "p[i] = intel_sub_group_shuffle(p[i], p[i + 1]);",
        "p[i] = intel_sub_group_shuffle_down(p[i], p[i + 1], p[i + 2]);",
        "p[i] = sub_group_reduce_add(p[i]); sub_group_barrier(CLK_GLOBAL_MEM_FENCE);",
        "p[i] = sub_group_any(p[i + 1]);",
        "while (p[i] > 0) p[i] -= sub_group_reduce_max(p[i + 1]);",
        "p[i] = intel_sub_group_block_read((global uint *)p + p[i]);",
    ],
)
def test_barriers_are_those_that_a_compiler_sees(clang, body):
    text = f"{SIZE} kernel void k(global int *p) {{ int i = get_global_id(0); {body} }}"
    command = [clang, "-x", "cl", "--target=spir64", "-O0", "-S", "-emit-llvm", "-o", "-", "-"]
    port = clport.rewrite(text, target="local").text
    code = subprocess.run(command, input=port, text=True, capture_output=True, check=True).stdout
    body = re.search(r"(?ms)^define [^\n]*@k\(.*?^}", code)[0]
    assert kernels(text)["k"].verdicts["local"].cost.barriers == len(re.findall(r"call .*@_Z7barrier", body))


@pytest.mark.parametrize("other", ["", "p[i] += sub_group_reduce_add(i);"])
def test_the_costs_of_staged_variables_are_those_that_a_compiler_sees(clang, other):
    reads = " + ".join(f"intel_sub_group_shuffle({name}, {lane})" for name in "ab" for lane in range(3))
    body = f"int i = get_global_id(0), a = p[i]; long b = a; p[i] = {reads}; {other}"
    text = f"{SIZE} __attribute__((reqd_work_group_size(20, 1, 1))) kernel void k(global int *p) {{ {body} }}"
    command = [clang, "-x", "cl", "--target=spir64", "-O0", "-S", "-emit-llvm", "-o", "-", "-"]
    port = clport.rewrite(text, target="local").text
    code = subprocess.run(command, input=port, text=True, capture_output=True, check=True).stdout
    cost = kernels(text)["k"].verdicts["local"].cost
    body = re.search(r"(?ms)^define [^\n]*@k\(.*?^}", code)[0]
    assert cost.barriers == len(re.findall(r"call .*@_Z7barrier", body)) == 2 + 2 * bool(other)
    assert cost.local_bytes == 16 * int(re.search(r"@k.clport_storage = .*?\[(\d+) x <4 x i32>", code)[1])


def test_half_is_ported_for_targets_that_may_lack_it():
    kernel = kernel_of("half x = p[1]; p[0] = x * x;", head="#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n")
    assert (kernel.requires, kernel.verdicts["nvidia"].status) == ((("cl_khr_fp16",),), "portable")
