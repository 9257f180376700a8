"""The comments that clport writes at the top of a port fit in a line, and read back."""

import re

import pytest

from clport.portfile import duties, stamp
from clport.portfile.unport import restored
from clport.targets.images import parse_layout
from support.porting import must_port

SOURCE = """\
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global int* p) {
    if (p[0]) p[get_global_id(0)] = sub_group_reduce_add(1);
}
"""
PROFILES = "adreno-650 amd-gcn apple mali-g52 mali-g610 mali-t860 pocl powervr-ge8320".split()


def lines_of_stamp(port):
    found = stamp.find(port)
    return port[found.offset : found.end].splitlines()


@pytest.mark.parametrize("target", ["auto", "local", "khr", "nvidia", *PROFILES])
def test_a_stamp_is_short(target):
    port = must_port(SOURCE, target=target).text
    lines = lines_of_stamp(port)
    assert max(map(len, lines)) <= 120 and len(lines) <= (3 if target in PROFILES else 1)
    assert (stamp.find(port).format, stamp.find(port).is_intact) == (2, True)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("length", range(60, 120, 7))
def test_facts_read_back_wherever_a_line_breaks(length, newline):
    facts = {"device": "d" * (length - 30), "with": "A B WIDEST 16", "strict": "", "includes": "0123abcd"}
    before = f'#include "{"h" * (length - 50)}" '
    text = stamp.seal(stamp.comment("khr", facts, before).replace("\n", newline) + "int x;")
    assert max(map(len, text.splitlines())) <= 120
    found, changed = stamp.find(text), stamp.find(stamp.with_fact(text, "includes", "ffffffff"))
    assert (found.target, found.facts, found.is_intact) == ("khr", facts, True)
    assert (changed.facts["includes"], changed.is_intact, restored(text)) == ("ffffffff", True, "int x;")


def test_an_edited_port_keeps_the_profile_of_a_wrapped_stamp():
    source = SOURCE.replace("if (p[0]) ", "")
    edited = must_port(source, target="mali-g610").text.replace("add(1)", "add(2)")
    assert must_port(edited).text == must_port(source.replace("add(1)", "add(2)"), target="mali-g610").text


@pytest.mark.parametrize("kernel", ["k", "a_kernel_with_a_long_name" * 3])
def test_duties_read_back_from_short_lines_and_from_long_ones(kernel):
    image = duties.image(kernel, "weights", 2, parse_layout("64x32:rgba-float"), is_possible=True)
    asked = (duties.pad(kernel), image, duties.value(kernel, "scale", 1, "float", 0.5))
    comment = duties.comment(asked)
    assert max(map(len, comment.splitlines())) <= 120
    assert duties.read(comment) == duties.read(re.sub(r"\n// (?!The host)", " ", comment)) == asked
