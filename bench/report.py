"""Writes docs/performance.md and its plot from bench/run.py's JSON. Needs no GPU."""

import argparse
import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from families import ratios_by_family
from verdicts import (
    PEERS,
    Entry,
    best_peer,
    misses,
    ours_in,
    scratch_of,
    speed,
    sweeps_in,
    too_large,
    too_slow,
    untuned_is_slow,
)

DOCS = Path(__file__).resolve().parent.parent / "docs"

_METHOD = """\
Times are medians in µs, on random data, with TF32 off. The implementations of a
workload take turns in one run, in rotating order, with L2 flushed before each call
unless the row says "graph replay". Each result is checked against float64, large ones
on a sample of rows. "Copy" is a device copy of the bytes that the op must move; in a
graph, it is our copy kernel. "Eager" products are cuBLAS's. The page may merge several
runs, but each row is from one, and names its GPU if that is another. Liger's losses and
`cov` with weights wait for the GPU, so their times include some of the host's, and vary
with it. Where both sides run at a copy's speed, a ratio moves by about 1% from run to
run.

"Speed" is ours, tuned if that was timed, over that of the fastest peer or of the copy.
**A miss is in bold**, and so is an untuned time more than 10% over the tuned one. Peak
memory is what a call allocates, outputs included: ours, then the fastest peer's.

```sh
python bench/run.py --sweep --json results.json   # on the GPU; see --help
python bench/report.py results.json               # anywhere; writes this page
python bench/aot_speed.py                         # bundles beside the JIT
```"""


def any_fault(results: Entry) -> bool:
    """Whether one of our runs failed or was wrong. Being slow is no fault."""
    runs = [
        entry["runs"].get(name, {})
        for entry in results["cases"].values()
        for name in ("tuned", "untuned")
    ]
    return any(run.get("fault") for run in [*runs, *results["latency"].values()])


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _cell(entry: Entry, name: str) -> str:
    run = entry["runs"].get(name)
    if run is None:
        return ""
    if run.get("fault"):
        return "wrong" if "us" in run else "failed"
    return _number(run["us"])


def _mebibytes(size: int | None) -> str:
    return "" if size is None else f"{size / 2**20:.0f}"


def _target(entry: Entry) -> str:
    return f"{entry['target']['ratio']:.2f}x {entry['target']['versus']}"


def case_line(entry: Entry) -> str:
    times = " ".join(f"{who}={_cell(entry, who)}" for who in entry["runs"])
    line = f"{entry['name']}: {times}"
    if ratio := speed(entry):
        verdict = "ok" if ratio >= entry["target"]["ratio"] else "MISS"
        line += f" | {ratio:.3f} for {_target(entry)}: {verdict}"
    if limit := entry.get("most_scratch"):
        used = _mebibytes(scratch_of(entry, ours_in(entry)))
        verdict = "MISS" if too_large(entry) else "ok"
        line += f", scratch {used} of {_mebibytes(limit)} MiB: {verdict}"
    line += ", untuned is SLOW" * untuned_is_slow(entry)
    faults = [
        f"  {who}: {r['fault']}" for who, r in entry["runs"].items() if r.get("fault")
    ]
    return "\n".join([line, *faults])


def latency_line(name: str, entry: Entry) -> str:
    if "fault" in entry:
        return f"{name}: {entry['fault']}"
    times = ", ".join(f"{who}={_number(time)}" for who, time in entry["times"].items())
    verdict = "ok" if entry["times"]["ours"] <= entry["limit"] else "MISS"
    return f"{name} ({entry['unit']}): {times} | {entry['rule']}: {verdict}"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out the columns that are empty."""
    columns = [column for column in zip(head, *rows, strict=True) if any(column[1:])]
    lines = zip(*[(top, "---", *cells) for top, *cells in columns], strict=True)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _bold(text: str, condition: bool) -> str:
    return f"**{text}**" if condition else text


def _speed_cell(entry: Entry) -> str:
    ratio = speed(entry)
    text = f"{ratio:.3f}x" if ratio else "failed" * too_slow(entry)
    return _bold(text, too_slow(entry))


def _case_row(entry: Entry) -> list[str]:
    runs = [
        entry["runs"].get(who or "", {}) for who in (ours_in(entry), best_peer(entry))
    ]
    return [
        entry["name"] + entry.get("mark", ""),
        _cell(entry, "tuned"),
        _bold(_cell(entry, "untuned"), untuned_is_slow(entry)),
        *(_cell(entry, who) for who in (*PEERS, "copy")),
        _speed_cell(entry),
        _target(entry),
        " / ".join(_mebibytes(r["peak_bytes"]) for r in runs if "peak_bytes" in r),
    ]


def _scratch_row(entry: Entry) -> list[str]:
    return [
        entry["name"],
        _bold(_mebibytes(scratch_of(entry, ours_in(entry))), too_large(entry)),
        *(_mebibytes(scratch_of(entry, who)) for who in PEERS),
        _mebibytes(entry["most_scratch"]),
    ]


def _sweep_row(series: str, entries: list[Entry]) -> list[str]:
    ratios = [ratio for entry in entries if (ratio := speed(entry))]
    notes = []
    for entry in entries:
        faults = [_speed_cell(entry)] * too_slow(entry)
        faults += ["**scratch**"] * too_large(entry)
        faults += ["**untuned**"] * untuned_is_slow(entry)
        if faults:
            label = entry["name"].removeprefix(entry["series"]).strip()
            notes.append(f"{label}: {', '.join(faults)}")
    return [
        series + "".join({entry.get("mark", "") for entry in entries}),
        f"{len(entries)}, from {entries[0]['x']} to {entries[-1]['x']}",
        f"{min(ratios):.2f}x to {max(ratios):.2f}x" if ratios else "",
        _target(entries[0]),
        "; ".join(notes) or "none",
    ]


def _family_row(name: str, ratios: list[float]) -> list[str]:
    figures = statistics.geometric_mean(ratios), min(ratios), max(ratios)
    return [name, str(len(ratios)), *(f"{figure:.2f}x" for figure in figures)]


def _latency_row(name: str, entry: Entry) -> list[str]:
    if "fault" in entry:
        return [name, "**failed**", "", ""]
    times = dict(entry["times"])
    ours = times.pop("ours")
    return [
        f"{name}, in {entry['unit']}{entry.get('mark', '')}",
        _bold(_number(ours), ours > entry["limit"]),
        "; ".join(f"{who}: {_number(time)}" for who, time in times.items()),
        f"at most {entry['rule']}",
    ]


def write_docs(results: Entry, folder: Path = DOCS, notes: Sequence[str] = ()) -> None:
    from plot import plot

    machine = ", ".join(f"{key} {value}" for key, value in results["machine"].items())
    entries = list(results["cases"].values())
    met = sum(not misses(entry) for entry in entries)
    summary = f"{met} of {len(entries)} workloads meet their targets."
    parts = ["# Performance", f"{summary} Measured with: {machine}."]
    families = ratios_by_family(results["cases"])
    if families:
        plot(families, folder / "performance.png")
        parts.append("![Tilewright's speed beside its peers](performance.png)")

    def add(title: str, head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        if rows:
            parts.extend([f"## {title}", _table(head, rows)])

    def add_cases(title: str, group: str) -> None:
        head = ["Workload", "Tuned", "Untuned", *PEERS.values(), "Copy"]
        head += ["Speed", "Target", "Peak MiB"]
        add(title, head, [_case_row(e) for e in entries if e["group"] == group])

    add(
        "Speed over the fastest peer",
        ["Kind", "Workloads", "Geometric mean", "Least", "Most"],
        [_family_row(*item) for item in families.items()],
    )
    parts += [*notes, "## Method", _METHOD]
    add_cases("Headline workloads", "row")
    bounded = [e for e in entries if e.get("most_scratch") and e["group"] != "sweep"]
    add(
        "Scratch memory",
        ["MiB beyond the results", "Tilewright", *PEERS.values(), "Limit"],
        [_scratch_row(entry) for entry in bounded],
    )
    add(
        "Host time",
        ["rms_gate_norm f32, 32 rows", "Tilewright", "Others", "Target"],
        [_latency_row(*item) for item in results["latency"].items()],
    )
    add_cases("Odd sizes, misaligned starts, narrow rows and gradients", "cliff")
    add_cases("Everyday ops, written in the simplest way", "everyday")
    add_cases("The same with derived gradients, forward and backward", "gradient")
    add(
        "Sweeps",
        ["Series", "Sizes", "Speed", "Target", "Misses"],
        [_sweep_row(*item) for item in sweeps_in(results["cases"]).items()],
    )
    (folder / "performance.md").write_text("\n\n".join(parts) + "\n")


def merge(runs: Sequence[Entry]) -> Entry:
    """A later run replaces a whole case: ratios hold only within one run.

    The first run's GPU is the page's. What ran on another is marked with its name.
    """
    merged: Entry = {"machine": runs[0]["machine"], "latency": {}, "cases": {}}
    for run in runs:
        gpu = run["machine"]["GPU"]
        mark = f" ({gpu.removeprefix('NVIDIA ')})" * (gpu != merged["machine"]["GPU"])
        for section in ("latency", "cases"):
            for key, entry in run[section].items():
                merged[section][key] = entry | {"mark": mark}
    return merged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", nargs="+", type=Path, help="later files win")
    parser.add_argument("--out", type=Path, default=DOCS, help="the folder to write")
    parser.add_argument("--note", action="append", help="text for above the tables")
    options = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in options.json]
    write_docs(merge(runs), options.out, options.note or ())


if __name__ == "__main__":
    main()
