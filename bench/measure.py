"""Runs one case: checks, weighs and times each implementation."""

import functools
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import reference
import tilewright
import timing
from case import Case, Function, Peer

# Peers are held to less than we are: some round their loss to the input's type.
_PEER_SLACK = 0.02


def describe(error: Exception) -> str:
    return traceback.format_exception_only(error)[0].strip().splitlines()[0][:300]


def under(mode: Any, function: Function) -> Peer:
    def run(*args: Any) -> Any:
        with tilewright.set_tuning(mode):
            return function(*args)

    return Peer(run, warms=mode == "off")


def runners(case: Case) -> dict[str, Callable[[], Peer]]:
    return {
        "tuned": lambda: under("first-use", case.ours),
        "untuned": lambda: under("off", case.ours),
        **case.peers,
    }


def bind(peer: Peer, args: Sequence[Any]) -> timing.Timed:
    if not peer.destroys:
        return timing.Timed(lambda: peer.function(*args))
    copies = [
        arg.detach().clone().requires_grad_(arg.requires_grad)
        if isinstance(arg, Tensor)
        else arg
        for arg in args
    ]

    def reset() -> None:
        for copy, arg in zip(copies, args, strict=True):
            if isinstance(arg, Tensor):
                copy.detach().copy_(arg.detach())

    return timing.Timed(lambda: peer.function(*copies), reset)


def _ceiling(case: Case) -> timing.Timed:
    """A copy of as many bytes. In a graph it is a kernel, as the others are."""
    source = torch.empty(case.bytes // 8, device="cuda").normal_()
    target = torch.empty_like(source)
    if not case.graph:
        return timing.Timed(lambda: target.copy_(source))
    copy = under("first-use", functools.partial(tilewright.load("copy"), out=target))
    return timing.Timed(lambda: copy.function(source))


def _requested(which: str) -> int:
    """Bytes, before the allocator rounds them up to a block that it has."""
    return torch.cuda.memory_stats()[f"requested_bytes.all.{which}"]


def _examine(
    case: Case, timed: timing.Timed, expected: Sequence[Any], slack: float
) -> dict[str, Any]:
    timed.run()
    timed.reset()
    torch.cuda.reset_peak_memory_stats()
    before = _requested("current")
    result = timed.run()
    peak = _requested("peak")
    scratch = peak - _requested("current")
    triples = list(zip(case.pick(result), *expected, strict=True))
    faults = [
        reference.fault(got, eager, right, slack) for got, eager, right in triples
    ]
    return {
        "peak_bytes": peak - before,
        "scratch_bytes": scratch,
        "error": max(reference.relative_error(got, right) for got, _, right in triples),
        "fault": "; ".join(fault for fault in faults if fault),
    }


def measure(
    case: Case, wanted: Mapping[str, Callable[[], Peer]], rounds: int
) -> dict[str, Any]:
    """For each implementation: "us", "error", "peak_bytes" and any "fault".

    "scratch_bytes" is the part of the peak that is not among its results.
    """
    args = case.make()
    expected = case.expect(args, lambda t: t), case.expect(args, Tensor.double)

    results: dict[str, Any] = {}
    ready = {}
    for name, make in wanted.items():
        try:
            timed = bind(make(), args)
            slack = max(case.slack, _PEER_SLACK if name in case.peers else 0)
            results[name] = _examine(case, timed, expected, slack)
            ready[name] = timed
        except Exception as error:
            results[name] = {"fault": describe(error)}
    if not case.flops:
        try:
            ceiling = _ceiling(case)
            ceiling.run()
            ready["copy"], results["copy"] = ceiling, {}
        except Exception as error:
            results["copy"] = {"fault": describe(error)}

    time = timing.in_graphs if case.graph else timing.with_cold_cache
    for name, microseconds in time(ready, rounds).items():
        results[name]["us"] = microseconds
    return results
