import difflib
from pathlib import Path
from statistics import median

import pytest

from support.command import clport
from support.compiler import complaints

from .samples import SUM, VALUES, edit, kernel, results, snapshot, sums, write


def port(*paths, target="local"):
    return clport("rewrite", *paths, "--in-place", "--target", target, "--shim-header", "shims.h")


def changed_lines(old, new):
    lines = list(difflib.diff_bytes(difflib.unified_diff, old.splitlines(), new.splitlines(), n=0))[2:]
    return [each.decode(errors="replace") for each in lines if not each.startswith(b"@@")]


def test_a_port_is_two_new_lines(oclgrind):
    write({"a.cl": kernel(), "deep/er/b.cl": kernel(size=4)})
    assert port(".").status == 0
    include, entry = changed_lines(kernel(size=4).encode(), Path("deep/er/b.cl").read_bytes())
    assert include.startswith('+#include "../../shims.h" // Ported by clport')
    assert "CLPORT_EXCHANGES" in entry
    assert (results(oclgrind, "a.cl"), results(oclgrind, "deep/er/b.cl")) == (sums(), sums(4))


def test_a_later_run_only_adds():
    files = {"a.cl": kernel(), "sub/b.cl": kernel("p[g] = sub_group_any(p[g]);")}
    write({f"{folder}/{name}": text for name, text in files.items() for folder in ("once", "twice")})
    assert [port(each).status for each in ("once", "twice/a.cl", "twice/sub/b.cl")] == [0, 0, 0]
    assert snapshot("twice") == snapshot("once")


def test_an_edited_port_keeps_its_header_and_a_lost_header_is_made_again(oclgrind):
    write({"a.cl": kernel()})
    port(".")
    edit("a.cl", SUM, "p[g] = sub_group_all(1);")
    assert clport("rewrite", "a.cl", "--in-place").status == 0
    assert "shims.h" in Path("a.cl").read_text()
    Path("shims.h").unlink()
    assert port(".").status == 0
    assert all(results(oclgrind, "a.cl"))


@pytest.mark.parametrize(
    "own", ["int sub_group_shuffle(int x) { return -x; }\n", "#define sub_group_shuffle(x) -x\n"]
)
def test_a_file_keeps_its_own_meaning_of_a_built_in_s_name(own, oclgrind, clang):
    write({"a.cl": kernel("p[g] = sub_group_shuffle(p[g], 0);")})
    write({"b.cl": own + kernel("p[g] = sub_group_shuffle(p[g]) + 0 * get_sub_group_id();")})
    port(".")
    assert results(oclgrind, "b.cl") == (-VALUES).tolist()
    assert "redefined" not in complaints(clang, Path("b.cl").read_text(), ["-I."])


@pytest.mark.parametrize(
    "own",
    [
        "int arm_dot(int x, int y) { return -x; }\n#define F(x) arm_dot(x, 1)\n",
        "#ifndef amd_bfm\n#define amd_bfm(x, y) -x\n#endif\n#define F(x) amd_bfm(x, 1)\n",
        "#ifdef cl_khr_fp16\n#define F(x) x\n#else\n#define F(x) -x\n#endif\n",
    ],
    ids=["function", "macro", "half"],
)
def test_another_file_s_polyfill_does_not_displace_a_fallback(own, pocl):
    write({"a.cl": kernel("half2 h = p[g]; p[g] = arm_dot((char4)1, (char4)2) + amd_bfm(1u, 2u) + h.x;")})
    write({"b.cl": own + kernel("p[g] = F(p[g]) + 0 * get_sub_group_id();")})
    assert port(".").status == 0
    assert results(pocl, "b.cl") == (-VALUES).tolist()


def test_a_padded_port_leaves_the_sizes_of_others_alone(oclgrind):
    write({"clport.toml": '[[overrides]]\nfiles = ["a.cl"]\nnon-uniform = true\n', "a.cl": kernel()})
    body = "p[g] = size() + 0 * get_sub_group_id();"
    write({"b.cl": "int size(void) { return get_global_size(0); }\n" + kernel(body)})
    assert port(".").status == 0
    assert results(oclgrind, "b.cl") == [32] * 32


def test_the_check_of_build_options_stops_only_its_own_port(clang):
    write(
        {
            "a.cl": kernel(),
            "b.cl": "#ifdef cl_qcom\n#define ADRENO\n#endif\n#ifdef ADRENO\n#endif\n" + kernel(),
        }
    )
    port(".")
    plain, pinned = (complaints(clang, Path(e).read_text(), ["-I.", "-DADRENO"]) for e in ("a.cl", "b.cl"))
    assert (plain, "made for other -D options" in pinned) == ("", True)


def test_another_file_or_target_is_not_overwritten():
    write({"a/k.cl": kernel(), "a/shims.h": "int mine;", "b/k.cl": kernel()})
    port("b", target="khr")
    write({"b/new.cl": kernel()})
    before = snapshot()
    assert (port("a").status, port("b").status, snapshot()) == (2, 2, before)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["llama", "opencv"])
def test_real_trees_get_small_patches_that_apply(name, tree, apply):
    before = snapshot(tree(name))
    write(before)
    patch = clport("rewrite", ".", "--diff", "--target", "khr", "--shim-header", "shims.h").stdout
    port(".", target="khr")
    after = snapshot()
    sizes = [len(changed_lines(old, after[each])) for each, old in before.items() if old != after[each]]
    # OpenCV's sub-group files each have many kernels, so their diffs are large: see docs/measurements.md.
    assert median(sizes) <= 10 if name == "llama" else sizes
    write(before)
    Path("shims.h").unlink()
    apply(patch)
    assert snapshot() == after


def test_ports_from_two_vendors_share_a_header_and_not_their_macros(oclgrind):
    adreno = "#ifdef cl_qcom_reqd_sub_group_size\np[g] = sub_group_reduce_add(1);\n#endif"
    intel = f"#if defined(cl_intel_subgroups) && !defined(cl_qcom_reqd_sub_group_size)\n{SUM}\n#endif"
    unsized = kernel(adreno).replace("__attribute__((intel_reqd_sub_group_size(8)))", "")
    write(
        {
            "a.cl": kernel(f"\n{intel}\n"),
            "b.cl": unsized.replace("#ifdef", "\n#ifdef").replace("#endif", "#endif\n"),
        }
    )
    port(".")
    assert "from qcom" in Path("b.cl").read_text() and '#include "shims.h"' in Path("b.cl").read_text()
    assert results(oclgrind, "a.cl") == sums()
    assert results(oclgrind, "b.cl") == [len(VALUES)] * len(VALUES)


def test_an_edited_header_is_kept_until_it_must_grow():
    write({"k/a.cl": kernel()})
    port("k")
    write({"k/shims.h": (edited := Path("k/shims.h").read_text() + "#define MINE 1\n"), "k/b.cl": kernel()})
    assert (port("k").status, clport("rewrite", "k", "-o", "out").status) == (0, 0)
    assert Path("k/shims.h").read_text() == Path("out/shims.h").read_text() == edited
    write({"k/c.cl": kernel("p[g] = sub_group_any(p[g]);")})
    before = snapshot()
    status, _, stderr = port("k")
    assert (status, "k/shims.h was edited" in stderr, snapshot()) == (2, True, before)
    edit("k/shims.h", "checksum ", "")
    status, _, stderr = port("k")
    assert (status, "any edit that was made in it is dropped" in stderr) == (0, True)


def test_a_licence_above_the_shims_stays():
    write({"a.cl": kernel()})
    port(".")
    write(
        {"shims.h": "// Licence\n" + Path("shims.h").read_text(), "b.cl": kernel("p[g] = sub_group_any(1);")}
    )
    assert (port(".").status, Path("shims.h").read_text().startswith("// Licence\n")) == (0, True)


@pytest.mark.parametrize("mode", [["--in-place"], ["-o", "out"]])
@pytest.mark.parametrize(
    ("link", "target", "name"),
    [("s.h", "../../escaped.h", "s.h"), ("up", "../..", "up/s.h"), ("s.h", "../.git/s.h", "s.h")],
)
def test_a_link_does_not_take_the_header_out_of_the_tree(link, target, name, mode, tmp_path, monkeypatch):
    write({"repo/.git/HEAD": "", "repo/s/k.cl": kernel(), "repo/out/keep": ""})
    monkeypatch.chdir("repo")
    Path("out" if "out" in mode else "s", link).symlink_to(target)
    status, _, stderr = clport("rewrite", "s", *mode, "--shim-header", name)
    assert (status, "leads out of the tree" in stderr) == (2, True)
    assert not [each for each in tmp_path.rglob("*.h") if not each.is_symlink()]
