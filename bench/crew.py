"""Processes that compile their cases all at once, and then time them one by one."""

import contextlib
import functools
import queue
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from typing import Any
from unittest import mock

import torch

from case import Case, Peer
from measure import describe, measure, runners

# In a worker: all the cases, and what makes each runner of those that it has warmed.
_cases: Sequence[Case] = ()
_runners: dict[int, dict[str, Callable[[], Peer]]] = {}


@contextlib.contextmanager
def _choices_forgotten() -> Iterator[None]:
    """Inductor and Triton time their configs at first use: badly, on a shared GPU."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner
    from triton.runtime import Autotuner

    run = Autotuner.run
    with contextlib.ExitStack() as stack:

        def take_any(kernel: Any, *_args: Any, **_options: Any) -> None:
            stack.callback(setattr, kernel, "launchers", kernel.launchers)
            kernel.launchers = kernel.launchers[:1]

        def run_and_forget(kernel: Any, *args: Any, **options: Any) -> Any:
            stack.callback(kernel.cache.clear)
            return run(kernel, *args, **options)

        with (
            mock.patch.object(CachingAutotuner, "autotune_to_one_config", take_any),
            mock.patch.object(Autotuner, "run", run_and_forget),
        ):
            yield


def _start(select: Callable[[], Sequence[Case]]) -> None:
    global _cases
    _cases = select()


def _warm(index: int, wanted: Collection[str]) -> None:
    """What fails here, as for want of memory, is tried again in the case's turn."""
    case = _cases[index]
    made = _runners[index] = {
        name: functools.cache(make)
        for name, make in runners(case).items()
        if name in wanted
    }
    with _choices_forgotten():
        for make in made.values():
            with contextlib.suppress(Exception):
                if make().warms:
                    make().function(*case.make())
    torch.cuda.empty_cache()


def _measure(index: int, rounds: int) -> dict[str, Any]:
    try:
        runs = measure(_cases[index], _runners.pop(index), rounds)
    except Exception as error:
        runs = {"tuned": {"fault": describe(error)}}
    torch.cuda.empty_cache()
    return runs


class Crew(contextlib.ExitStack):
    """`select` gives every worker the same cases, which are then known by number."""

    def __init__(self, select: Callable[[], Sequence[Case]], size: int) -> None:
        super().__init__()
        self._owners: dict[int, ProcessPoolExecutor] = {}
        self._workers = [
            self.enter_context(
                ProcessPoolExecutor(1, get_context("spawn"), _start, (select,))
            )
            for _ in range(size)
        ]

    def warm(self, indices: Sequence[int], wanted: Collection[str]) -> None:
        idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def warm_one(index: int) -> None:
            worker = self._owners[index] = idle.get()
            try:
                worker.submit(_warm, index, wanted).result()
            finally:
                idle.put(worker)

        # A worker that has died is reported when its cases are measured.
        with ThreadPoolExecutor(len(self._workers)) as threads:
            for index in indices:
                threads.submit(warm_one, index)

    def measure(self, index: int, rounds: int) -> dict[str, Any]:
        try:
            return self._owners[index].submit(_measure, index, rounds).result()
        except Exception as error:
            return {"tuned": {"fault": describe(error)}}
