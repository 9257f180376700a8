"""Ports get edited."""

import re
from pathlib import Path

import pytest

from clport import rewrite
from clport.portfile import stamp
from clport.portfile.unport import OneWayError, unport
from support.cases import all_cases, defines_of
from support.command import clport
from support.porting import must_port

from .samples import DIVERGENT, SUM, edit, kernel, write


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_the_corpus_comes_back(case):
    assert unport(must_port(case.source).text) == case.source
    text = must_port(case.source, target="khr", defines=defines_of(case.source)).text
    if stamp.ONE_WAY in stamp.find(text).facts:
        with pytest.raises(OneWayError):
            unport(text)
    else:
        assert unport(text) == case.source


@pytest.mark.parametrize(
    "source",
    [
        "kernel void k(global int*p){*p=sub_group_reduce_add(1);}kernel void e(global int*p){k(p);}",
        "kernel void k(global int*p){local int t[16];t[get_sub_group_local_id()]=1;p[1]=t[3];}",
        "int f(int v){if(v)return 1;return sub_group_any(v);}"
        "kernel void k(global int*p){*p=f(get_local_id(0));}",
        "kernel void k(global int*p){for(int i=0;i<get_sub_group_id();i++)p[i]=sub_group_any(i);}",
    ],
    ids=["called_kernel", "declaration", "result", "loop"],
)
def test_code_with_no_blanks_comes_back(source):
    assert unport(must_port(source).text) == source


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "source",
    [
        kernel(DIVERGENT).rstrip(),
        kernel(f"for (int i = 0; i < COUNT; ++i) {SUM}").rstrip(),
        kernel("p[g] = sub_group_reduce_add(__LINE__); // CLPORT_ARG"),
        "uint f(void) { return get_sub_group_id(); }\nuint e() { return f(); }\n" + kernel("p[g] = e();"),
        "#ifdef WIDE\n__attribute__((intel_reqd_sub_group_size(32)))\n#endif\n" + kernel(size=None),
    ],
    ids=["no_line_end", "constant", "line", "parameters", "sizes"],
)
def test_every_mark_is_removed(source, newline):
    source = source.replace("\n", newline)
    assert unport(must_port(source, local_size=(32, 1, 1)).text) == source


@pytest.mark.parametrize("target", ["auto", "khr"])
def test_an_edited_port_is_ported_again_as_before(target):
    settings = {"target": target, "sub_group_size": 32, "local_size": (64, 1, 1)}
    source, old, new = kernel(size=None), "(p[g]);\n}", "(sub_group_any(p[g]));\n}"
    port = rewrite(must_port(source, **settings).text.replace(old, new))
    assert (port.text, port.diagnostics) == (must_port(source.replace(old, new), **settings).text, ())


@pytest.mark.parametrize("sides", [1, 2])
def test_an_edit_of_the_original_s_branch_reaches_both(sides):
    edited = must_port(kernel(DIVERGENT)).text.replace(
        "get_sub_group_id() == 1", "get_sub_group_id() == 2", sides
    )
    assert must_port(edited).text == must_port(kernel(DIVERGENT.replace("== 1", "== 2"))).text


def test_an_edit_of_clport_s_branch_is_not_dropped_unasked():
    text = must_port(kernel(DIVERGENT)).text
    edited = "== 2".join(text.rsplit("== 1", 1))
    port = rewrite(edited)
    assert (port.text, [each.code for each in port.diagnostics]) == (None, ["CP106"])
    assert must_port(re.sub(r"copies \w+, ", "", edited)).text == text


def test_an_error_is_shown_at_the_line_of_the_port():
    edited = must_port(kernel()).text.replace(SUM, "p[g] = arm_get_core_id();")
    (found,) = rewrite(edited).diagnostics
    assert "arm_get_core_id" in edited.splitlines()[found.line - 1]


def test_a_one_way_port_is_left_alone_and_fails_the_check():
    write({"k.cl": must_port(kernel(DIVERGENT), target="local").text})
    edit("k.cl", "== 1", "== 2")
    text = Path("k.cl").read_bytes()
    assert clport("rewrite", "k.cl")[:2] == (0, text)
    for command in (["rewrite", "--check"], ["check"]):
        status, _, stderr = clport(*command, "k.cl")
        assert status == 1
        assert "rewrote its control flow" in stderr
