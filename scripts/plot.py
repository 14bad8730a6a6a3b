#!/usr/bin/env python3
"""Draws the charts of docs/performance.md. Needs matplotlib.

scripts/plot.py ratios  RESULTS.jsonl OUT.svg    from scripts/bench.sh --json
scripts/plot.py scaling RESULTS.jsonl OUT.svg    from the program `scaling`
"""

import json
import sys
from statistics import median
from typing import Any

import matplotlib
from matplotlib.figure import Figure

matplotlib.use("Agg")
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "armi", "font.size": 9})
import matplotlib.pyplot as plt


def ratios(rows: list[dict[str, Any]]) -> Figure:
    """A bar for each call and for the sort. The rows may come from several launches."""
    launches: dict[str, list[float]] = {}
    targets: dict[str, float] = {}
    for row in rows:
        if row["mode"] == "mpi" and row["kernel"].startswith(("calls/", "sort/random")) and row["target"] is not None:
            launches.setdefault(row["kernel"], []).append(row["ratio"]["median"])
            targets[row["kernel"]] = row["target"]
    figure, axes = plt.subplots(figsize=(7, 0.35 * len(launches) + 1.2))
    names = list(launches)
    spread = [[abs(end(values) - median(values)) for values in launches.values()] for end in (min, max)]
    medians = [median(values) for values in launches.values()]
    axes.barh(names, medians, xerr=spread, color="#6b9bd1", label="median and range of the launches")
    axes.scatter(list(targets.values()), names, marker="|", s=250, color="#c0392b", label="target")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("armi's time over hand-written MPI's, 2 ranks (lower is better)")
    axes.legend()
    return figure


def scaling(rows: list[dict[str, Any]]) -> Figure:
    panels = {
        "buffers": "buffers on a location",
        "peers": "peers of a location",
        "calls_a_message": "calls per message",
        "flood_us": "flood and fence, µs",
        "fence_us": "empty fence, µs",
    }
    figure, all_axes = plt.subplots(1, len(panels), figsize=(12, 2.8))
    for axes, (key, title) in zip(all_axes, panels.items()):
        for routed, label in [(False, "direct"), (True, "routed")]:
            points = [(row["locations"], row[key]) for row in rows if row["routed"] == routed]
            axes.plot(*zip(*points), marker="o", markersize=3, label=label)
        axes.set(title=title, xlabel="locations", yscale="linear" if key == "fence_us" else "log")
        axes.set_xscale("log", base=2)
    all_axes[0].legend()
    figure.suptitle("Simulated")
    return figure


if __name__ == "__main__":
    charts = {"ratios": ratios, "scaling": scaling}
    if len(sys.argv) != 4 or sys.argv[1] not in charts:
        sys.exit(__doc__)
    with open(sys.argv[2], encoding="utf-8") as lines:
        chart = charts[sys.argv[1]]([json.loads(line) for line in lines])
    chart.tight_layout()
    chart.savefig(sys.argv[3], metadata={"Date": None} if sys.argv[3].endswith(".svg") else None)
