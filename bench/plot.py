"""The plot of the README and docs/performance.md."""

import statistics
from pathlib import Path

from matplotlib.figure import Figure

_WIN, _LOSS = "#0072b2", "#d55e00"
_TICKS = [0.5, 0.7, 1, 1.5, 2, 3, 5, 10]


def plot(families: dict[str, list[float]], path: Path) -> None:
    """A dot for each workload's ratio, and a bar at each family's geometric mean."""
    figure = Figure(figsize=(9, 1 + 0.27 * len(families)), layout="constrained")
    axes = figure.add_subplot()
    means = {name: statistics.geometric_mean(each) for name, each in families.items()}
    names = sorted(means, key=lambda name: means[name])
    for place, name in enumerate(names):
        ratios = families[name]
        colors = [_WIN if ratio >= 1 else _LOSS for ratio in ratios]
        axes.scatter(
            ratios, [place] * len(ratios), 22, colors, alpha=0.55, linewidths=0
        )
        axes.plot(means[name], place, "k|", markersize=13, markeredgewidth=2)
    axes.axvline(1, color="#999999", linewidth=1, zorder=0)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(_TICKS, [f"{tick}x" for tick in _TICKS])
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel(
        "Speed over the fastest peer: each workload, and the geometric mean"
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
