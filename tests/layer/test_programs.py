"""Programs, kernels and launches. The host's scenarios check their own numbers."""

import pytest

import clport
from clport.layer import plans, porting
from clport.layer.units import Unit
from clport.targets import lookup, storage
from layer.running import environment_under, kernel, numbers, without_layer

UNPORTABLE = kernel("intel_sub_group_media_block_read_ui(0)")
INVALID_BINARY, BUILD_FAILURE = -42, -11


@pytest.mark.parametrize(
    "scenario",
    [
        "queries",
        "ragged",
        "ragged_with_local_memory",
        "ragged_where_forbidden",
        "no_local_size",
        "threads",
        "children",
        "closed_descriptors",
    ],
)
def test_scenario(host, scenario):
    assert "error" not in host(scenario).stderr


@pytest.mark.parametrize(
    ("extents", "group"),
    [((4096,), (256,)), ((48, 5), (48, 5)), ((6, 800), (6, 40)), ((1, 1, 256), (1, 1, 64))],
)
def test_a_chosen_work_group_has_whole_sub_groups_and_suits_any_device(extents, group):
    launch = plans.Launch("k", extents, (), (0, 0, 0), 1024)
    assert plans.plan(launch, plans.Note(lanes=16)).local_size == group


def test_a_stand_in_does_not_get_the_options_of_its_target(session):
    profile = storage.dumps(lookup.find_profile("mali-g52"))
    unit = Unit(b"kernel void k() {}", b"-cl-arm-non-uniform-work-group-size -w", {}, {})
    for is_simulated, options in (False, unit.options), (True, b"-w"):
        chosen = session._replace(profile=profile, lowering="khr", is_simulated=is_simulated)
        assert porting.port(unit, chosen)[0].options == options


def test_rebuilds_tell_the_user_of_a_refusal_once(host):
    assert host("rebuilds").stderr.count("[CP101]") == 1


@pytest.fixture(scope="module")
def quiet_at_32(outside):
    return environment_under(["--quiet", "--sub-group-size", "32"], outside)


def test_quiet_leaves_the_diagnostic_to_the_log(host, quiet_at_32, tmp_path):
    (tmp_path / "a.cl").write_text(UNPORTABLE)
    (tmp_path / "b.cl").write_text("kernel void k(global uint* out) { *out = get_max_sub_group_size(); }")
    done = host("build", "a.cl", "", "b.cl", "", environment=quiet_at_32)
    assert numbers(done, "status") == [[BUILD_FAILURE], [0]]
    assert "[CP101]" in done.stdout
    assert done.stderr == ""
    assert numbers(done, "words")[0][0] == 32


def test_a_binary_serves_another_run_with_the_same_settings(host, quiet_at_32, tmp_path):
    host("save", "binary")
    assert numbers(host("load", "binary"), "status") == [[0, 0]]

    binary = (tmp_path / "binary").read_bytes()
    (tmp_path / "cut").write_bytes(binary[:-1])
    (tmp_path / "later").write_bytes(binary.replace(b"clport binary 1", b"clport binary 2"))
    for done in host("load", "cut"), host("load", "later"), host("load", "binary", environment=quiet_at_32):
        assert numbers(done, "status") == [[INVALID_BINARY, INVALID_BINARY]]


def test_other_languages_are_for_the_driver_to_judge(host, inside, tmp_path):
    (tmp_path / "a.cl").write_text("template <int N> void intel_sub_group_f(auto x) { a::b(); }")
    for words in (
        ["build", "a.cl", "-cmc", "a.cl", "-cl-std=CLC++", "a.cl", "-x c++"],
        ["intermediate_language"],
    ):
        done, alone = host(*words), host(*words, environment=without_layer(inside))
        assert numbers(done, "status") == numbers(alone, "status") != []
        assert "[CP" not in done.stdout + done.stderr


def test_includes_are_read_as_they_are_at_each_build(host, tmp_path):
    def total():
        (words,) = numbers(host("build", "a.cl", "-I first -Isecond"), "words")
        return words[0]

    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
    (tmp_path / "a.cl").write_text(kernel("sub_group_reduce_add(VALUE)", "#include <value.h>"))
    (tmp_path / "second/value.h").write_text("#define VALUE 1")
    assert total() == 8
    (tmp_path / "second/value.h").write_text("#define VALUE 2")
    assert total() == 16


def test_shipped_ports_and_bytes_outside_utf_8(host, tmp_path):
    for target in ("auto", "nvidia"):
        port = clport.rewrite(kernel("sub_group_reduce_add(3)"), target=target)
        (tmp_path / f"{target}.cl").write_text(port.text)
    (tmp_path / "latin.cl").write_bytes(
        kernel('sub_group_reduce_add((uint)(uchar)"\xe9"[0])', "// \xff").encode("latin-1")
    )
    done = host("build", "auto.cl", "", "nvidia.cl", "", "latin.cl", "-DUNUSED=\udcff")
    assert numbers(done, "words") == [[24] * 16, [24] * 16, [8 * 0xE9] * 16]
