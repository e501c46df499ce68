"""The plot of docs/performance.md: the headline rows, then a panel for each sweep."""

import itertools
import math
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from verdicts import PEERS, Entry, misses, ours_in, sweeps_in, time_of

_LABELS = {"ours": "Tilewright", **PEERS, "copy": "Copy"}
_COLORS = {
    "ours": "#d55e00",
    "eager": "#999999",
    "compile": "#0072b2",
    "triton": "#009e73",
    "liger": "#cc79a7",
    "helion": "#e69f00",
    "file": "#8c564b",
    "copy": "#000000",
}
_MISS: dict[str, Any] = {"marker": "x", "color": "#c00000", "ls": "", "mew": 2, "ms": 8}
_COLUMNS = 4


def _unit(entry: Entry) -> str:
    return "TFLOP/s" if entry.get("flops") else "TB/s"


def _rate(entry: Entry, name: str) -> float:
    time = time_of(entry, ours_in(entry) if name == "ours" else name)
    return (entry.get("flops") or entry["bytes"]) / time / 1e6 if time else math.nan


def _draw_rows(axes: Any, rows: list[Entry]) -> None:
    for place, entry in enumerate(rows):
        rates = {name: _rate(entry, name) for name in _LABELS}
        present = [name for name, rate in rates.items() if not math.isnan(rate)]
        for i, name in enumerate(present):
            y = place + 0.16 * (i - (len(present) - 1) / 2)
            axes.barh(y, rates[name], 0.15, color=_COLORS[name])
        if misses(entry):
            axes.plot(0.98, place, transform=axes.get_yaxis_transform(), **_MISS)
    axes.set_yticks(range(len(rows)), [entry["name"] for entry in rows], fontsize=9)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(f"{_unit(rows[0])} of the formula's own work")


def _draw_sweep(axes: Any, series: str, entries: list[Entry]) -> None:
    for name, color in _COLORS.items():
        values = [_rate(entry, name) for entry in entries]
        style = ":" if name == "copy" else ".-"
        axes.plot([entry["x"] for entry in entries], values, style, color=color)
    for entry in filter(misses, entries):
        rate = _rate(entry, "ours")
        axes.plot(entry["x"], 0 if math.isnan(rate) else rate, clip_on=False, **_MISS)
    axes.set_xscale("log", base=2)
    axes.set_ylim(bottom=0)
    axes.set_title(textwrap.fill(series, 34), fontsize=9)
    axes.set(xlabel="the size that varies", ylabel=_unit(entries[0]))


def plot(cases: dict[str, Entry], path: Path) -> bool:
    """Returns whether there was anything to draw."""
    rows = sorted((e for e in cases.values() if e["group"] == "row"), key=_unit)
    charts = [list(group) for _, group in itertools.groupby(rows, _unit)]
    sweeps = sweeps_in(cases)
    if not rows and not sweeps:
        return False

    lines = math.ceil(len(sweeps) / _COLUMNS)
    shares = [0.7 + 0.36 * len(chart) for chart in charts]
    heights = [0.4 + sum(shares), 0.01 + 2.4 * lines]
    figure = Figure(figsize=(12, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(2, 1, height_ratios=heights)
    top, bottom = (figure.add_subfigure(grid[i]) for i in range(2))
    if charts:
        places = top.add_gridspec(len(charts), 1, height_ratios=shares)
        for i, chart in enumerate(charts):
            _draw_rows(top.add_subplot(places[i]), chart)
    for i, (series, entries) in enumerate(sweeps.items()):
        _draw_sweep(bottom.add_subplot(lines, _COLUMNS, i + 1), series, entries)
    keys = [
        *(Patch(color=_COLORS[name], label=label) for name, label in _LABELS.items()),
        Line2D([], [], label="Misses its target", **_MISS),
    ]
    top.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=90)
    return True
