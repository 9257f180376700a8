"""Draws each variant's time over that of the best hand port."""

import matplotlib as mpl
from matplotlib.figure import Figure

from .report import BEST, HEADINGS, ratio
from .variants import LOCAL, NVIDIA, PLAIN_LOCAL, RUN

COLOURS = {RUN: "#009e73", NVIDIA: "#0072b2", LOCAL: "#56b4e9", PLAIN_LOCAL: "#b0b0b0"}


def draw(results, path):
    """Writes the chart of the results, in the format of the path's suffix."""
    cases = results["cases"]
    shown = [variant for variant in COLOURS if any(ratio(case, variant, BEST) for case in cases)]
    figure = Figure(figsize=(7, 1.3 + 0.15 * len(cases) * (len(shown) + 1)), layout="constrained")
    axes, step = figure.subplots(), 1 / (len(shown) + 1)
    for place, variant in enumerate(shown):
        offset = (place - (len(shown) - 1) / 2) * step
        bars = {
            row + offset: value for row, case in enumerate(cases) if (value := ratio(case, variant, BEST))
        }
        label = HEADINGS[variant].strip("`")
        drawn = axes.barh(list(bars), list(bars.values()), step, color=COLOURS[variant], label=label)
        axes.bar_label(drawn, fmt="%.2f", padding=2, fontsize=8, bbox={"color": "white", "pad": 0})
    axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(cases)), [case["name"] for case in cases])
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.margins(x=0.08)
    axes.set_xlabel("Time over that of the best hand port (lower is better)")
    axes.set_title(results["device"], loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    if shown:
        figure.legend(loc="outside lower center", ncols=len(shown), frameon=False)
    # Text stays text, and the same results give the same file.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "clport"}):
        figure.savefig(path, metadata={"Date": None})
