"""Renders the results as Markdown. They are the record that `--json` saves."""

import statistics

from .variants import HAND, LOCAL, NVIDIA, PLAIN_LOCAL, PLAIN_NVIDIA, REWORDED, RUN, RUN_LOCAL, reworded

BEST = "best by hand"
PER_EXCHANGE = f"{HAND}PER_EXCHANGE"
HEADINGS = {
    BEST: "Best by hand",
    NVIDIA: "`nvidia`",
    LOCAL: "`local`",
    RUN: "`run`",
    RUN_LOCAL: "`run --target local`",
    PLAIN_NVIDIA: "`nvidia --no-optimize`",
    PLAIN_LOCAL: "`local --no-optimize`",
}
_FAILURE_LENGTH = 400


def times_of(case):
    """Returns the time of each variant that was right, and that of the fastest hand port."""
    times = {name: each["ms"] for name, each in case["variants"].items() if "ms" in each}
    by_hand = [ms for name, ms in times.items() if name.startswith(HAND)]
    return times | ({BEST: min(by_hand)} if by_hand else {})


def ratio(case, above, below):
    times = times_of(case)
    return times[above] / times[below] if above in times and below in times else None


def failures(results):
    return [
        f"{case['name']}, {name}: {' '.join(each['failure'].split())[:_FAILURE_LENGTH]}"
        for case in results["cases"]
        for name, each in case["variants"].items()
        if "failure" in each
    ]


def markdown(results):
    cases = results["cases"]
    ours, outside = ([case for case in cases if case["is_outside"] == side] for side in (False, True))
    parts = [
        f"{results['device']}, driver {results['driver']}; {results['scale']} scale. "
        f"Milliseconds by the device's timer, medians of {results['rounds']} rounds.",
        _table(
            ["Kernel", *HEADINGS.values()], [[c["name"], *(_time(c, v) for v in HEADINGS)] for c in cases]
        ),
        _table(["Kernel", "By hand"], [[case["name"], _by_hand(case)] for case in cases]),
        _own_ratios(ours),
        _outside_ratios(outside),
        _rewordings(ours),
        "\n".join(f"- Failed: {each}" for each in failures(results)),
    ]
    return "\n\n".join(filter(None, parts))


def _own_ratios(cases):
    pairs = [(each, BEST) for each in (NVIDIA, LOCAL, RUN, RUN_LOCAL)]
    pairs += [(PER_EXCHANGE, each) for each in (NVIDIA, LOCAL)]
    rows = [[case["name"], *(_number(ratio(case, *pair)) for pair in pairs)] for case in cases]
    return _table(["Ratio of times", *map(_heading, pairs)], rows)


def _outside_ratios(cases):
    pairs = [*((each, BEST) for each in (NVIDIA, LOCAL, RUN, RUN_LOCAL)), (PLAIN_LOCAL, LOCAL)]
    ratios = [[ratio(case, *pair) for pair in pairs] for case in cases]
    rows = [
        [case["name"], *map(_number, row), "yes" if case["shuffles_in_loop"] else "no"]
        for case, row in zip(cases, ratios, strict=True)
    ]
    # A mean that left out a failure would flatter.
    means = [statistics.geometric_mean(each) if all(each) else None for each in zip(*ratios, strict=True)]
    rows += [["Geometric mean", *map(_number, means), ""]] if rows else []
    return _table(["Ratio of times", *map(_heading, pairs), "Shuffles in an inner loop"], rows)


def _rewordings(cases):
    """Returns the time of each rewording's port over that of the original's."""
    names = (name.split(":")[1] for case in cases for name in case["variants"] if name.startswith(REWORDED))
    columns = [(case, target) for target in (LOCAL, NVIDIA) for case in cases]
    rows = [
        [f"`{name}`", *(_number(ratio(case, reworded(name, target), target)) for case, target in columns)]
        for name in dict.fromkeys(names)
    ]
    return _table(["Over the original's port", *(f"`{t}`, {case['name']}" for case, t in columns)], rows)


def _heading(pair):
    return " / ".join("hand" if each == BEST else HEADINGS.get(each, "`PER_EXCHANGE`") for each in pair)


def _by_hand(case):
    names = (name for name in case["variants"] if name.startswith(HAND))
    return ", ".join(f"`{name.removeprefix(HAND)}` {_time(case, name)}" for name in names)


def _time(case, variant):
    if ms := times_of(case).get(variant):
        return f"{ms:.3f}" if ms < 1 else f"{ms:.2f}"
    return "failed" if variant in case["variants"] else "-"


def _number(value):
    return "-" if value is None else f"{value:.2f}"


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
