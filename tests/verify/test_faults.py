"""Faults that are planted in ports are caught, and cost only their own launch."""

import pytest

import clport

from .samples import HEAD, SHUFFLE, kernel, launches, verdict, verified, write

FIRST = "out[g] = in[g] + get_sub_group_local_id();"
SEVERAL = "".join(
    kernel(f"{FIRST} /* {name} */", name) for name in ("crashes", "after_crash", "hangs", "after_hang")
)
OWN_BARRIER = HEAD + kernel(
    "local uint t[32]; t[g % 32] = in[g]; barrier(CLK_LOCAL_MEM_FENCE); /* own */"
    " out[g] = get_sub_group_id() + (t[(g + 16) % 32] == in[g] + n);"
)
FAULTS = {
    "lane.cl": (SHUFFLE, {"in[g], 3)": "in[g], 4)"}),
    "barrier.cl": (SHUFFLE, {"= clport_mine;\n        barrier(CLK_LOCAL_MEM_FENCE);": "= clport_mine;"}),
    "race.cl": (OWN_BARRIER, {"barrier(CLK_LOCAL_MEM_FENCE); /* own */": ""}),
    "compiler.cl": (SHUFFLE, {"    const uint g": "#pragma clang __debug crash\nconst uint g"}),
    "typo.cl": (SHUFFLE, {"in[g], 3)": "in[h], 3)"}),
    "several.cl": (
        SEVERAL,
        {
            "/* crashes */": "*(global volatile uint*)(size_t)n = 0;",
            "/* hangs */": "while (*(global volatile const uint*)in | n) out[g]++;",
        },
    ),
}


def planted(source, edits):
    text = clport.rewrite(source, target="local").text
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture(scope="module")
def results(drivers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    launch = launches("crashes", "after_crash", "hangs", "after_hang").replace(
        '"hangs"', '"hangs"\ntimeout = 2'
    )
    originals = {name: source for name, (source, _) in FAULTS.items()} | {"several.launch.toml": launch}
    ports = write(folder / "ports", {name: planted(*fault) for name, fault in FAULTS.items()})
    return verified(write(folder / "originals", originals), port=ports)


def test_a_wrong_lane(results):
    result = results["lane k"]
    assert verdict(result) == ("failed", 1, "CP405")
    (mismatch,) = result.mismatches
    first = mismatch.first[0]
    assert (mismatch.argument, mismatch.count, first.element) == ("out", 64, "out[0]")
    assert f"out[0] is {first.actual}, and should be {first.expected}" in result.diagnostics[-1].message


def test_a_missing_barrier(results):
    assert results["barrier k"].status == "failed"
    assert "CP409" in verdict(results["barrier k"])


def test_a_race_that_leaves_the_numbers_right(results):
    assert verdict(results["race k"]) == ("failed", 2, "CP409")
    assert "data race" in results["race k"].reason


def test_an_endless_loop(results):
    assert verdict(results["several hangs"]) == ("failed", 1, "CP407")
    assert "did not finish within 2 s" in results["several hangs"].reason
    assert verdict(results["several after_hang"]) == ("passed", 3)


def test_a_driver_that_crashes_in_a_launch(results):
    assert verdict(results["several crashes"]) == ("failed", 1, "CP406")
    assert verdict(results["several after_crash"]) == ("passed", 3)


def test_a_driver_that_crashes_in_a_build(results):
    assert verdict(results["compiler"]) == ("failed", 0, "CP406")


def test_a_build_error_is_at_the_line_of_the_port(results):
    (error,) = results["typo"].diagnostics
    assert (error.code, "ports" in error.file, "in[h]" in error.source_line) == ("CP401", True, True)
