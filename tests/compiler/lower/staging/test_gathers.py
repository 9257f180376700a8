"""Windows on an array are read from the staged array, and the staging stores share their barriers."""

import pytest

from clport.portfile.unport import unport
from compiler.lower.programs import Piece, launch, outputs
from support.porting import must_port

FILL = "for (int i = 0; i < 4; ++i) w[i] = line[k + i];"
EXCHANGE = "v += sub_group_reduce_add(x);"
READ = (
    "for (int j = 0; j < 8; ++j) { const uint4 t = SH(w, j); v = v * 3 + t.x + 5 * t.y + 7 * t.z + 9 * t.w; }"
)


def windows(fill=FILL, read=READ, vector="uint4 w;", element="uint", around="{}"):
    line = f"{element} line[6]; for (int i = 0; i < 6; ++i) line[i] = in[g + 64 * i];"
    return Piece(line + around.replace("{}", f"for (int k = 0; k < 3; ++k) {{ {vector} {fill} {read} }}"))


GATHERED = {
    "plain": windows(),
    "reversed": windows("for (int i = 0; i < 4; ++i) { w[3 - i] = (line[(k + i * n) % 6]); }"),
    "by_sub_group": windows("for (int i = 0; i < 4; ++i) w[i] = line[(k + i + sg) % 6];"),
    "refilled": windows(read=f"{READ} w[1] = line[0]; {READ}"),
    "any_lane": windows(read=READ.replace("SH(w, j)", "SH(w, (lane + j) % 8)")),
    "two_at_once": windows(
        FILL + FILL.replace("w[i]", "u[3 - i]"), READ + READ.replace("(w,", "(u,"), "uint4 w, u;"
    ),
    "named_as_built_in": windows(
        f"{FILL} uint4 dot; {FILL.replace('w[', 'dot[')}", READ + READ.replace("(w,", "(dot,")
    )._replace(above="#define s0 v"),
    "in_branch": windows(around="if (sg) { {} }"),
    "in_uneven_loop": windows(around="for (int r = 0; r <= sg; ++r) { line[r]++; {} }"),
}
LEFT_ALONE = {
    "own_element": windows("for (int i = 0; i < 4; ++i) w[i] = line[(k + i + lane) % 6];"),
    "some_lanes": windows(f"{FILL} if (lane & 1) w[0] = line[5];"),
    "uneven_fill": windows(f"{FILL} for (int i = 0; i < lane % 3; ++i) w[0] = line[5];"),
    "skipped": windows(f"{FILL} for (int i = 0; i < 2; ++i) {{ if (lane & 1) break; w[0] = line[5]; }}"),
    "among_exchanges": windows(
        f"{FILL} for (int r = 0; r < sg; ++r) {{ {EXCHANGE} w[0] = line[5]; {EXCHANGE} {EXCHANGE} }}"
    ),
    "changed": windows(f"{FILL} w.x++;"),
    "added": windows(f"{FILL} w[0] += line[1];"),
    "initialized": windows("w[0] = line[k];", vector="uint4 w = g;"),
    "line_changes": windows(f"{FILL} line[k + 1] = 0;"),
    "by_line_number": windows(FILL.replace("line[k + i]", "\nline[(k + i + __LINE__) % 6]")),
    "macro_names_itself": windows(
        "\n#define k (k + 1)\n" + FILL.replace("k + i", "AT(k,\ni)") + "\n#undef k\n"
    )._replace(above="#define AT(a, b) (a + b) % 6"),
    "converted": windows(element="ushort"),
    "two_lines": windows(f"uint other[1] = {{g}}; {FILL} w[2] = other[0];"),
}
PAIR = "uint y = in[g + 9]; v += SH(x, 1) * SH(x, 2); {} v += SH(y, 3) * SH(y, 4);"
PLACES = {"together": Piece(PAIR.format("")), "apart": Piece(PAIR.format("y += v;"))}
PIECES = GATHERED | LEFT_ALONE | PLACES


def port(name, **settings):
    return must_port(PIECES[name].source(f"k_{name}"), **{"target": "local", "defines": {}, **settings}).text


def results(worker, names, options=(), **settings):
    launches = [launch(f"k_{name}", (32, 1, 1), (16, 1, 1)) for name in names]
    return outputs(worker, "".join(port(name, **settings) for name in names), launches, options)


@pytest.fixture(scope="module")
def expected(oclgrind):
    return results(oclgrind, PIECES, ["-cl-opt-disable"], optimize=False)


def test_numbers_are_those_of_plain_shuffles(oclgrind, expected):
    assert results(oclgrind, PIECES, ["-cl-opt-disable"]) == expected


def test_on_pocl(pocl, expected):
    found = results(pocl, ["plain", "in_branch", "named_as_built_in"])
    assert found == {name: expected[name] for name in found}


@pytest.mark.parametrize("name", GATHERED | LEFT_ALONE)
def test_only_true_windows_are_gathered(name):
    assert ("CLPORT_GATHER(w)" in port(name)) == (name in GATHERED)


@pytest.mark.parametrize(("name", "places"), [("together", 1), ("apart", 2)])
def test_staged_values_share_their_barriers_where_nothing_changes_between(name, places):
    assert port(name).rpartition("__kernel")[2].count("CLPORT_MEET") == 2 * places


def test_the_original_comes_back_and_is_what_intel_runs(intel, expected):
    text = port("plain", target="auto")
    assert "CLPORT_GATHER(w)" in text
    assert unport(text) == PIECES["plain"].source("k_plain")
    assert results(intel(), ["plain"], target="auto")["k_plain"] == expected["k_plain"]


def test_a_typedef_of_one_kernel_does_not_stop_another_from_staging():
    piece = windows(vector="typedef uint4 window; window w;")
    text = must_port(piece.source("first") + piece.source("second"), target="local", defines={}).text
    assert text.count("CLPORT_GATHER(w)") == 2
