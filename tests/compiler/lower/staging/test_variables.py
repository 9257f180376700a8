"""A port that stages variables writes what the port with an exchange for each shuffle writes."""

import re

import pytest

import clport
from clport.device import BuildError
from clport.portfile.unport import unport
from compiler.lower.programs import Piece, launch, outputs
from compiler.lower.staging.samples import HELPER, LEFT_ALONE, STAGED, TWO, UNROLLED, around
from support.porting import must_port

PIECES = STAGED | LEFT_ALONE
AS_WRITTEN = ["-cl-opt-disable"]
LOOP = Piece(UNROLLED).source()


def stages(text):
    return "CLPORT_PUBLISHES" in text.rpartition("__kernel")[2]


def run_all(worker, texts, options=()):
    shapes = {name: PIECES[name].shape for name in texts}
    launches = [launch(f"k_{name}", (2 * x, y, z), (x, y, z)) for name, (x, y, z) in shapes.items()]
    return outputs(worker, "".join(texts.values()), launches, options)


def ports(**settings):
    sources = {name: piece.source(f"k_{name}") for name, piece in PIECES.items()}
    return {
        name: must_port(each, target="local", defines={}, **settings).text for name, each in sources.items()
    }


@pytest.fixture(scope="module")
def optimized():
    return ports()


@pytest.fixture(scope="module")
def expected(oclgrind):
    return run_all(oclgrind, ports(optimize=False), AS_WRITTEN)


@pytest.fixture(scope="module")
def found(oclgrind, optimized):
    return run_all(oclgrind, optimized, AS_WRITTEN)


@pytest.mark.parametrize("name", PIECES)
def test_each_form(name, optimized, found, expected):
    assert stages(optimized[name]) == (name in STAGED)
    assert found[f"k_{name}"] == expected[f"k_{name}"]


@pytest.mark.parametrize(
    "names",
    [("cases", "jump_back", "matrix", "named_as_built_ins"), pytest.param(PIECES, marks=pytest.mark.slow)],
)
def test_on_pocl(names, pocl, optimized, expected):
    found = run_all(pocl, {name: optimized[name] for name in names})
    assert found == {name: expected[name] for name in found}


PROTOTYPE = """#if WIDE
__attribute__((reqd_work_group_size(32, 1, 1)))
#else
__attribute__((reqd_work_group_size(16, 1, 1)))
#endif
__kernel void k(__global const uint* in, __global uint* out, int n);
"""
WIDE_HELPER = "uint @_f(uint16 y) { return SH(y, 0).x + SH(y, 1).y; }"
JOIN = "#define GLUE(a, b) a##b\n#define JOIN(a, b) GLUE(a, b)"
HOSTS = ["-DU=ulong", "-DBUMP(a)=a++", "-DSIZE=32", "-DX=x", "-DAT(a)=&a", "-DNAME=t"]
TEMPLATES = {
    "typedef": Piece(
        "T t = x; v += SH(t, 1) * SH(t, 2);", "#ifndef U\n#define U uint\n#endif\ntypedef U T;"
    ).source(),
    "write": Piece(f"{TWO}\n#ifdef U\nx++;\n#endif\n{TWO}").source(),
    "host's macro": Piece(f"{TWO} v += BUMP(x); {TWO}").source(),
    "host's name written": Piece(around("X += 1;") + f"(X)--; {TWO}").source(),
    "host's name addressed": Piece(around("*p += 1;", "uint* p = &X;")).source(),
    "host's pointer": Piece(around("*p += 1;", "uint* p = AT(x);")).source(),
    "host's array": Piece(
        "uint t[2] = {x, g};" + around("vstore2((uint2)(g, x), 0, NAME);").replace("(x,", "(t[0],")
    ).source(),
    "named by the host": Piece("uint NAME = x; v += SH(NAME, 1) * SH(NAME, 2);").source(),
    "pasted name": Piece(
        "uint T = x; v += SH(T, 1) * SH(T, 2);".replace("T", "JOIN(t, SIZE)"), JOIN
    ).source(),
    "shape in a prototype": PROTOTYPE + re.sub(r".*reqd_work_group_size.*\n", "", LOOP),
    "size that leaves no room": Piece("if (sg == 0) v += @_f(x);", WIDE_HELPER, "SIZE").source(),
}


NAMING_VARIABLES = ["host's name written", "host's name addressed", "host's array"]


@pytest.mark.parametrize("name", NAMING_VARIABLES)
def test_a_hosts_macro_that_names_a_shuffled_variable_stops_the_build(name, oclgrind):
    text = must_port(TEMPLATES[name], target="local", local_memory=1536).text
    with pytest.raises(BuildError, match="clport_needs_a_port_with_the_defines"):
        outputs(oclgrind, text, [launch("k", (16,), (16,))], [*AS_WRITTEN, *HOSTS])


@pytest.mark.parametrize("name", [each for each in TEMPLATES if each not in NAMING_VARIABLES])
def test_a_template_holds_for_the_hosts_macros(name, oclgrind):
    options = [*AS_WRITTEN, *HOSTS]
    texts = (
        must_port(TEMPLATES[name], target="local", local_memory=1536, optimize=each).text
        for each in (True, False)
    )
    found, wanted = (outputs(oclgrind, text, [launch("k", (16,), (16,))], options) for text in texts)
    assert found == wanted


def test_a_hosts_number_does_not_force_staging_again():
    source = Piece("for (int i = 0; i < COUNT; ++i) v += SH(x, i) * in[min(i, LAST) * PITCH];").source()
    assert re.search(r"CLPORT_MEET\s+(#line .*\s+)?for", must_port(source, target="local").text)


def places(target):
    source = Piece(
        "v += @_f(x + 1) + @_h(x);", HELPER + HELPER.replace("@_f", "@_h").replace("uint y", "ulong y"), 64
    )
    source = source._replace(
        above=source.above.replace("* 3", "* SH(y, 2) * SH(y, 3)"), size=16, shape=(64, 1, 1)
    )
    found = re.findall(r"CLPORT_PLACE\(y, (\d+), (\d+)\)", must_port(source.source(), target=target).text)
    return [set(range(int(start) - int(size), int(start))) for start, size in found]


def test_two_helpers_share_room_only_where_the_whole_work_group_waits():
    first, second = places("local")
    assert first & second
    first, second = places("nvidia")
    assert not first & second


@pytest.mark.parametrize(("words", "fits"), [(960, True), (964, False)])
def test_the_staging_buffer_and_its_alignment_fit_beside_the_kernels_own_memory(words, fits):
    own = f"__local uint own[{words}]; own[g] = x; barrier(CLK_LOCAL_MEM_FENCE); v += own[1];"
    source = Piece(own + UNROLLED).source()
    assert stages(must_port(source, target="local", local_memory=4128).text) == fits


def test_no_staging_buffer_beside_local_memory_of_unsure_size():
    own = "__local Wide own[250]; own[g] = x; barrier(CLK_LOCAL_MEM_FENCE); v += own[1].y;"
    source = Piece(own + UNROLLED, "typedef uint Wide __attribute__((ext_vector_type(4)));").source()
    assert not stages(must_port(source, target="local", local_memory=4096).text)


@pytest.mark.parametrize("target", ["auto", "local", "nvidia"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_original_comes_back(target, newline):
    source = STAGED["pragma"].source().replace("\n", newline)
    text = must_port(source, target=target).text
    assert stages(text)
    assert unport(text) == source
    assert must_port(text, target=target).text == text


def test_the_keyword_turns_it_off_and_the_stamp_remembers():
    plain = clport.rewrite(LOOP, target="local", optimize=False).text
    assert not stages(plain)
    edited = clport.rewrite(plain.replace("v = 1,", "v = 2,"), target="local").text
    assert edited == clport.rewrite(LOOP.replace("v = 1,", "v = 2,"), target="local", optimize=False).text
    assert stages(clport.rewrite(LOOP, target="local").text)
