"""Device time of several functions, interleaved so that drift hits all alike."""

import dataclasses
import statistics
from collections.abc import Callable, Mapping, Sequence

import torch

_FLUSH_BYTES = 256 << 20
# Holds the GPU while the host queues the work, so that host time is not counted.
# A peer's backward pass can take a slow host a millisecond.
_HEAD_START_CYCLES = 3_000_000
_CALLS_IN_A_GRAPH = 100
# Slow work takes fewer rounds: as many as fit in this time, but at least these.
_BUDGET_MS = 1000
_FEWEST_ROUNDS = 3


@dataclasses.dataclass(frozen=True)
class Timed:
    run: Callable[[], object]
    # Not timed. Puts back what `run` overwrote.
    reset: Callable[[], object] = lambda: None


def turns(names: Sequence[str], number: int) -> list[str]:
    """The order of a round. At its power limit, a GPU runs whoever is first fastest."""
    first = number % max(len(names), 1)
    order = [*names[first:], *names[:first]]
    # Nor may one always follow the same other, which may have left the GPU hotter.
    return order[:1] + order[:0:-1] if number % 2 else order


def rounds_within_budget(round_ms: float, most: int) -> int:
    return min(max(int(_BUDGET_MS / max(round_ms, 1e-3)), _FEWEST_ROUNDS), most)


def _medians(
    functions: Mapping[str, Timed], rounds: int, before: Callable[[], object]
) -> dict[str, float]:
    spans: dict[str, list[tuple[torch.cuda.Event, torch.cuda.Event]]] = {
        name: [] for name in functions
    }

    def run_round(number: int) -> None:
        for name in turns(list(functions), number):
            function = functions[name]
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            function.reset()
            torch.cuda._sleep(_HEAD_START_CYCLES)
            before()
            start.record()
            function.run()
            end.record()
            spans[name].append((start, end))

    run_round(0)
    torch.cuda.synchronize()
    round_ms = sum(start.elapsed_time(end) for ((start, end),) in spans.values())
    for number in range(1, rounds_within_budget(round_ms, rounds)):
        run_round(number)
    torch.cuda.synchronize()
    return {
        name: 1000 * statistics.median(start.elapsed_time(end) for start, end in pairs)
        for name, pairs in spans.items()
    }


def with_cold_cache(functions: Mapping[str, Timed], rounds: int) -> dict[str, float]:
    """Median microseconds, with L2 flushed before each call."""
    flush = torch.empty(_FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    return _medians(functions, rounds, flush.zero_)


def in_graphs(functions: Mapping[str, Timed], rounds: int) -> dict[str, float]:
    """Median microseconds of one call among many in a replayed CUDA graph."""
    replays = {}
    for name, function in functions.items():
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(_CALLS_IN_A_GRAPH):
                function.run()
        graph.replay()
        replays[name] = Timed(graph.replay)
    totals = _medians(replays, rounds, lambda: None)
    return {name: total / _CALLS_IN_A_GRAPH for name, total in totals.items()}
