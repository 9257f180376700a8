"""Launch files: reading, writing, drafting, their data, and how results are compared. No device."""

import math
import re

import numpy as np
import pytest

from clport.options import Options
from clport.project.settings import Layer
from clport.project.sources import SourceCache
from clport.verify import draft_launches, launch_file, originals
from clport.verify.builds import builds_of
from clport.verify.comparison import Expected, mismatches, why_inconclusive
from clport.verify.launches import Buffer, LaunchError, Scalar, Seeded
from clport.verify.levels import call_of
from support import cases

from .samples import SHUFFLE, write
from .test_levels import DRAFTED, EVERYTHING_LAUNCH

LAUNCH = 'version = 1\n[[launch]]\nkernel = "k"\nglobal = [4]\n'


def only_call(path):
    source = SourceCache(False).get(path)
    (build,) = builds_of(launch_file.find(path, source.text), Options(), Layer(), path.parent)
    return call_of(build.launches[0], originals.read(source, build), path.parent)


@pytest.fixture
def call(tmp_path):
    def made(parameters, arguments, top=""):
        files = {
            "k.cl": f"kernel void k({parameters}) {{}}",
            "k.launch.toml": f"{top}\n{LAUNCH}args = {arguments}",
        }
        return only_call(write(tmp_path, files) / "k.cl")

    return made


def test_what_is_dumped_loads_the_same(tmp_path):
    text = EVERYTHING_LAUNCH.replace(
        "fill = nan", "range = [0, 0.5], seed = 'a\"b', tolerance = { absolute = 0 }"
    )
    first = launch_file.load(write(tmp_path, {"a.toml": 'options = "-w"\n' + text}) / "a.toml")
    launch_file.dump(first, tmp_path / "b.toml")
    assert launch_file.load(tmp_path / "b.toml") == first
    assert len(first.launches[0].arguments) == 12


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`version` is missing"),
        ("version = 2", "version 1, not 2"),
        ("version = 1\ntimeot = 2", "unknown key `timeot`"),
        ("version = 1\ntimeout = 0", "`timeout` must be"),
        ("version = 1\ntolerance = { rel = 1 }", "`tolerance`: unknown key `rel`"),
        ("version = 1\ndefines = [1]", "`defines` must be"),
        ("version = ", "line 1|end of document"),
        (LAUNCH + "local = [2, 2]", "launch 1: `local` must have as many"),
        (LAUNCH + "args.a = { count = 1, sead = 1 }", "launch 1, argument `a`: unknown key `sead`"),
        (LAUNCH + "args.a = { count = true }", "`count` must be"),
        (LAUNCH + "args.a = { fill = 1 }", "needs `count`"),
        (LAUNCH + "args.a = { count = 1, fill = 1, seed = 1 }", "only one of"),
        (LAUNCH + "args.a = { count = 1, range = [2, 2] }", "`range` must be"),
        (LAUNCH + "args.a = { image = '2d', size = [4] }", "`size` of a 2d image"),
        (LAUNCH + "args.a = 'one'", "`value` must be"),
    ],
)
def test_a_wrong_file_fails_by_name(tmp_path, text, message):
    with pytest.raises(LaunchError, match=message):
        launch_file.load(write(tmp_path, {"k.toml": text}) / "k.toml")


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ("int n", "{ m = 1 }", "no parameter `m`"),
        ("int n, int m", "[1]", "no argument is given for `m`"),
        ("int n", "{ n = 1, 0 = 1 }", "`n` is given twice"),
        ("int n", "[1.5]", "`n`: 1.5 is not a value of int32"),
        ("unsigned char n", "[256]", "256 is not a value of uint8"),
        ("int n", "[{ bytes = '00' }]", "takes 4 bytes, not 1"),
        ("float2 n", "[[1, 2, 3]]", "width of 2, not 3"),
        ("global int* p", "[1]", "`p`: the kernel takes a buffer"),
        ("local int* p", "[{ count = 1 }]", "local = BYTES"),
        ("image3d_t p", "[{ image = '2d', size = [1, 1] }]", "image3d_t"),
        ("global int* p", "[{ same = 'p' }]", "not given as a buffer"),
        ("global int* p", "[{ file = 'absent.npy' }]", "absent.npy"),
        ("global int* p", "[{ count = 9999999999 }]", "4 GiB"),
    ],
)
def test_an_argument_that_does_not_fit_fails_by_name(call, parameters, arguments, message):
    with pytest.raises(LaunchError, match=re.escape(message)):
        call(parameters, arguments)


def test_stored_data_is_of_the_kernels_type_or_raw_and_never_a_pickle(call, tmp_path):
    def loaded(array):
        np.save(tmp_path / "a.npy", array)
        return call("global float* p", "[{ file = 'a.npy' }]").launch.arguments[0].tolist()

    assert loaded(np.array([[1], [2]], ">f4")) == loaded(np.float32([1, 2]).view(np.uint8)) == [1, 2]
    with pytest.raises(LaunchError, match="holds float64, not float32"):
        loaded(np.zeros(2))
    with pytest.raises(LaunchError, match="allow_pickle"):
        loaded(np.array([{}]))


def test_seeded_data_is_the_same_everywhere(call):
    parameters = "global float* a, global char* b, global ushort* c"
    arguments = "[{ count = 2 }, { count = 4, range = [-100, 100] }, { count = 2, seed = 'x' }]"
    assert [each.tobytes().hex() for each in call(parameters, arguments).launch.arguments] == [
        "6f6546bf962fe7be",
        "9f386058",
        "e472c5e3",
    ]


def test_a_range_leaves_out_its_end(call):
    arguments = "[{ count = 999, range = [-2, 2] }, { count = 9999, range = [0, 1] }]"
    integers, halves = call("global long* a, global half* b", arguments).launch.arguments
    assert (set(integers.tolist()), halves.min() >= 0, halves.max() < 1) == ({-2, -1, 0, 1}, True, True)


def test_the_short_form_has_the_data_of_the_cases(tmp_path):
    ours, theirs = only_call(write(tmp_path, {"k.cl": SHUFFLE}) / "k.cl").launch, cases.launch_of(SHUFFLE)
    assert (ours.global_size, ours.local_size) == (theirs.global_size, theirs.local_size)
    assert [each.tobytes() for each in ours.arguments] == [each.tobytes() for each in theirs.arguments]


def test_launches_with_the_same_defines_share_a_build_and_flags_win(tmp_path):
    text = (
        "defines = [{ A = 1 }, { A = 2 }]\noptions = '-D B=1 -w'\n"
        + LAUNCH
        + LAUNCH.removeprefix("version = 1")
    )
    file = launch_file.load(write(tmp_path, {"k.toml": text}) / "k.toml")
    builds = builds_of(file, Options(), Layer(defines={"B": "5"}), tmp_path)
    found = [(each.options.defines, each.flags, [launch.name for launch in each.launches]) for each in builds]
    assert found == [({"A": value, "B": "5"}, ("-w",), ["1", "2"]) for value in "12"]


def test_a_draft_sees_through_macros_and_typedefs_and_never_overwrites(tmp_path):
    (path,), _ = draft_launches([write(tmp_path, {"k.cl": DRAFTED})])
    (launch,) = launch_file.load(path).launches
    assert (launch.kernel, launch.local_size, launch.arguments["n"]) == ("scale", (16, 2), Scalar(32))
    assert launch.arguments["x"] == Buffer(65536, Seeded(), "float")
    path.write_text("mine")
    written, (warning,) = draft_launches([tmp_path])
    assert (written, warning.severity, path.read_text()) == ([], "warning", "mine")


@pytest.mark.parametrize(
    ("element", "tolerance", "expected", "actual", "wrong"),
    [
        ("ulong", "", [2**63, 1], [2**63 + 1, 1], ["p[0]"]),
        ("float", "", [math.nan, math.inf, 1], [math.nan, math.inf, 1.00001], []),
        ("float", "", [math.nan, math.inf, 1], [1, -math.inf, math.nan], ["p[0]", "p[1]", "p[2]"]),
        ("float", "", [1e-9, 2e-9], [2e-9, 1e-9], ["p[0]", "p[1]"]),
        ("float", "", [1e-7, 5, 6, 7, 8], [2e-7, 5, 6, 7, 8], []),
        ("float", "", [3e38, 3e38, 1], [3e38, 3e38, 2], ["p[2]"]),
        ("float", "", [-1e30] * 7 + [1], [-1e30] * 7 + [2], ["p[7]"]),
        ("float", "relative = 0", [1], [1.00001], ["p[0]"]),
        ("float", "absolute = 0.5", [1, 2], [1.4, 2.6], ["p[1]"]),
        ("int3", "", [1, 2, 3, 4], [1, 0, 3, 0], ["p[0].s1"]),
    ],
)
def test_comparison(call, element, tolerance, expected, actual, wrong):
    count = len(expected) // (4 if element == "int3" else 1)
    made = call(
        f"global {element}* p", f"[{{ count = {count}, fill = 0 }}]", f"tolerance = {{ {tolerance} }}"
    )
    theirs, ours = ({0: np.array(each, made.memories[0].before.dtype)} for each in (expected, actual))
    found = mismatches(made, Expected.of(made, theirs, ""), ours)
    assert [difference.element for each in found for difference in each.first] == wrong


@pytest.mark.parametrize(
    ("fill", "after", "cause"),
    [
        ("1", [1, 1], "no buffer"),
        ("1", [1.000001, 1], "tolerance"),
        ("nan", [-math.nan, math.nan], "only NaN"),
        ("0", [math.inf, math.nan], "only NaN"),
        ("0", [math.nan, 1e-20], None),
    ],
)
def test_results_that_a_wrong_port_would_match_are_inconclusive(call, fill, after, cause):
    made = call("global float* p", f"[{{ count = 2, fill = {fill} }}]")
    found = why_inconclusive(made, Expected.of(made, {0: np.array(after, np.float32)}, ""))
    assert cause in found if cause else found is None


@pytest.mark.parametrize(("start", "end"), [("\ufeff// ", "\r\n"), ("// ", "\r"), ("\t//", "\n")])
def test_the_short_form_is_found_however_it_was_saved(tmp_path, start, end):
    text = f"{start}launch: global=64 local=32 n=3{end}// options: -DA{end}kernel"
    found = launch_file.find(tmp_path / "k.cl", text)
    assert (found.launches[0].global_size, found.conditions.options) == ((64,), "-DA")


def test_a_launch_file_names_no_folder_outside_its_repository(tmp_path):
    (home := tmp_path / "tree").mkdir()
    path = home / "k.cl"
    launch_file.path_for(path).write_text(LAUNCH + 'options = "-I ../private"\n')
    file = launch_file.find(path, "")
    with pytest.raises(LaunchError, match=f"give -I {tmp_path / 'private'}"):
        builds_of(file, Options(), Layer(), home)
    assert builds_of(file, Options(), Layer(include_dirs=(tmp_path / "private",)), home)
