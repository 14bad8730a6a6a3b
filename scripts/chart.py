#!/usr/bin/env python3
"""Prints the README's chart, as SVG. It has a dot for every time in four sections of docs/performance.md.

scripts/chart.py > docs/img/speed.svg
"""

import math
import statistics
from collections.abc import Callable
from pathlib import Path

Row = dict[str, str]

#: A label, the section, the column of ratios, and which of the rows belong.
LINES: list[tuple[str, str, str, Callable[[Row], bool]]] = [
    ("Calls, beside hand-written MPI", "Calls", "Ratio", lambda row: "," not in row["Kernel"]),
    ("Sorts, beside MPI, rayon, NumPy or GNU sort", "Sorting", "Ratio", lambda row: "keys" not in row["Baseline"]),
    ("Tables, beside DuckDB", "Tables", "Ratio to DuckDB", lambda _: True),
    ("Tables, beside Polars", "Tables", "Ratio to Polars", lambda _: True),
    ("Graphs, beside MPI or serial code", "Graphs", "Ratio", lambda row: row["Baseline"] != "NetworKit"),
    ("Graphs, beside NetworKit", "Graphs", "Ratio", lambda row: row["Baseline"] == "NetworKit"),
]
TICKS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10]
LEFT, RIGHT, WIDTH, TOP, STEP = 280, 640, 900, 50, 34


def rows_of(page: str, section: str) -> list[Row]:
    text = page.split(f"\n## {section}\n")[1].split("\n## ")[0]
    head, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:1] == "|")
    return [dict(zip(head, cells, strict=True)) for cells in body]


def x_of(ratio: float) -> int:
    return round(LEFT + (RIGHT - LEFT) * math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0]))


def label(x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{text}</text>'


def main() -> None:
    page = (Path(__file__).parents[1] / "docs/performance.md").read_text(encoding="utf-8")
    bottom = TOP + STEP * len(LINES) - STEP // 2
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 50}"')
    print('font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>')
    print(label(x_of(1) - 8, 18, "armi is faster", "end"), label(x_of(1) + 8, 18, "armi is slower"))
    print(label(RIGHT + 20, 18, "median"), label(RIGHT + 80, 18, "worst"))
    for tick in TICKS:
        print(f'<path d="M{x_of(tick)} 30V{bottom}" stroke="{"black" if tick == 1 else "#ddd"}"/>')
        print(label(x_of(tick), bottom + 12, f"{tick:g}", "middle"))
    print(
        label(
            (LEFT + RIGHT) // 2, bottom + 34, "armi's time divided by the baseline's; each dot is a benchmark", "middle"
        )
    )
    for at, (name, section, column, belongs) in enumerate(LINES):
        rows = [row for row in rows_of(page, section) if belongs(row) and "memory" not in row["Kernel"]]
        ratios = [(float(row[column].split()[0]), row["Kernel"].strip("`").split("/")[-1]) for row in rows]
        y, median, (worst, kernel) = TOP + STEP * at, statistics.median(ratio for ratio, _ in ratios), max(ratios)
        for ratio, _ in ratios:
            colour = "#0072b2" if ratio <= 1 else "#d55e00"
            print(f'<circle cx="{x_of(ratio)}" cy="{y}" r="5" fill="{colour}" opacity="0.6"/>')
        print(label(8, y, name), label(RIGHT + 20, y, f"{median:.2f}"), label(RIGHT + 80, y, f"{worst:.2f}, {kernel}"))
    print("</svg>")


if __name__ == "__main__":
    main()
