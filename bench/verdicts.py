"""Reads one workload's entry in bench/run.py's JSON, and judges it by its target."""

from typing import Any

Entry = dict[str, Any]

PEERS = {
    "eager": "Eager",
    "compile": "torch.compile",
    "triton": "Triton",
    "liger": "Liger",
    "helion": "Helion",
    "file": "Op file",
}

# The default config may take this many times the tuned one's time.
_UNTUNED_LIMIT = 1.1


def time_of(entry: Entry, name: str) -> float | None:
    """None if it did not run, or gave a wrong answer."""
    run = entry["runs"].get(name, {})
    return None if run.get("fault") else run.get("us")


def best_peer(entry: Entry) -> str | None:
    times = {name: time for name in PEERS if (time := time_of(entry, name))}
    return min(times, key=lambda name: times[name], default=None)


def ours_in(entry: Entry) -> str:
    return "tuned" if "tuned" in entry["runs"] else "untuned"


def speed(entry: Entry) -> float | None:
    other = "copy" if entry["target"]["versus"] == "copy" else best_peer(entry)
    ours, theirs = time_of(entry, ours_in(entry)), time_of(entry, other or "")
    return theirs / ours if ours and theirs else None


def untuned_is_slow(entry: Entry) -> bool:
    tuned, untuned = time_of(entry, "tuned"), time_of(entry, "untuned")
    return bool(tuned and untuned and untuned > _UNTUNED_LIMIT * tuned)


def too_slow(entry: Entry) -> bool:
    ratio = speed(entry)
    if ratio is None:
        return time_of(entry, ours_in(entry)) is None
    return ratio < entry["target"]["ratio"]


def scratch_of(entry: Entry, name: str | None) -> int | None:
    return entry["runs"].get(name, {}).get("scratch_bytes")


def too_large(entry: Entry) -> bool:
    limit, ours = entry.get("most_scratch"), scratch_of(entry, ours_in(entry))
    return bool(limit and ours and ours > limit)


def misses(entry: Entry) -> bool:
    """Whether we failed, or fell short of the target for time or for memory."""
    return too_slow(entry) or too_large(entry)


def sweeps_in(cases: dict[str, Entry]) -> dict[str, list[Entry]]:
    sweeps: dict[str, list[Entry]] = {}
    for entry in sorted(cases.values(), key=lambda e: (e["series"], e["x"])):
        if entry["group"] == "sweep":
            sweeps.setdefault(entry["series"].rstrip(","), []).append(entry)
    return sweeps
