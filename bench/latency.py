"""Host time: of one call from Python and from C, and of a new variant."""

import ctypes
import functools
import os
import runpy
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import torch

import reference
import tilewright
from tilewright import ops

_HERE = Path(__file__).parent
_PYTHON_OPS = str(_HERE.parent / "examples" / "python_ops.py")
# Few enough that the driver's queue never fills.
_CALLS = 200
_ROUNDS = 25


def _per_call(batches: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Median microseconds, where each function makes `_CALLS` calls."""
    times: dict[str, list[float]] = {name: [] for name in batches}
    for _ in range(_ROUNDS):
        for name, batch in batches.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            batch()
            times[name].append((time.perf_counter() - start) * 1e6 / _CALLS)
    return {name: statistics.median(values) for name, values in times.items()}


def _repeat(function: Callable[..., object], *args: Any) -> Callable[[], None]:
    def batch() -> None:
        for _ in range(_CALLS):
            function(*args)

    return batch


def python_call() -> dict[str, Any]:
    from triton_peers import whole_rows

    x = torch.randn(32, 8192, device="cuda")
    y = torch.empty_like(x)

    def launch() -> None:
        whole_rows[(32,)](x, y, 0.7, -0.2, 32, 8192, 1, 8192, num_warps=16)

    args = x, 0.7, -0.2
    times = _per_call(
        {
            "ours": _repeat(ops.rms_gate_norm, *args),
            "bare op": _repeat(tilewright.load("rms_gate_norm"), *args),
            "Triton, launch alone": _repeat(launch),
            "eager": _repeat(reference.rms_gate_norm, *args),
        }
    )
    limit = 0.6 * times["Triton, launch alone"]
    return {"unit": "µs", "times": times, "limit": limit, "rule": "0.6x Triton's"}


def python_op_call() -> dict[str, Any]:
    args = torch.randn(32, 8192, device="cuda"), 0.7, -0.2
    times = _per_call(
        {
            "ours": _repeat(runpy.run_path(_PYTHON_OPS)["rms_gate_norm"], *args),
            "op file": _repeat(tilewright.load("rms_gate_norm"), *args),
        }
    )
    limit = times["op file"] + 1
    return {"unit": "µs", "times": times, "limit": limit, "rule": "1 µs more"}


def _loaded_library() -> str:
    lines = Path("/proc/self/maps").read_text().splitlines()
    return next(line[line.index("/") :] for line in lines if "libtilewright.so" in line)


def c_call() -> dict[str, Any]:
    x = torch.randn(32, 8192, device="cuda")
    y = torch.empty_like(x)
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/c_call.so"
        flags = ["-O2", "-shared", "-fPIC", f"-I{_HERE.parent}/runtime/include"]
        inputs = [str(_HERE / "c_call.c"), _loaded_library()]
        subprocess.run(["cc", *flags, *inputs, "-o", built], check=True)
        ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
        library = ctypes.CDLL(built)

    def call(name: str) -> None:
        pointers = (ctypes.c_void_p(tensor.data_ptr()) for tensor in (x, y))
        if status := getattr(library, name)(*pointers, _CALLS):
            raise RuntimeError(f"{name} failed with status {status}")

    times = _per_call(
        {
            "ours": functools.partial(call, "call_op"),
            "cuLaunchKernel": functools.partial(call, "launch_bare"),
        }
    )
    torch.testing.assert_close(y, reference.rms_gate_norm(x, 0.7, -0.2))
    limit = times["cuLaunchKernel"] + 0.7
    return {"unit": "µs", "times": times, "limit": limit, "rule": "0.7 µs more"}


def new_variant(load: Callable[[], tilewright.Op]) -> dict[str, Any]:
    """From source to a finished first launch, with every disk cache cold."""
    import triton

    from triton_peers import whole_rows

    def ours(x: torch.Tensor) -> None:
        before = tilewright._C.counters()["compiles"]
        with tilewright.set_tuning("off"):
            load()(x, 0.7, -0.2)
        if tilewright._C.counters()["compiles"] == before:
            raise RuntimeError("the variant was already in the cache")

    def theirs(x: torch.Tensor) -> None:
        width = x.shape[1]
        triton.jit(whole_rows.fn)[(32,)](
            x, torch.empty_like(x), 0.7, -0.2, 32, width, 1, width, num_warps=8
        )

    samples: dict[str, list[float]] = {"ours": [], "Triton": []}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, TRITON_CACHE_DIR=folder),
    ):
        for width in (512, 1024, 2048, 4096, 8192, 16384):
            x = torch.randn(32, width, device="cuda")
            for name, compile_and_launch in (("ours", ours), ("Triton", theirs)):
                start = time.perf_counter()
                compile_and_launch(x)
                torch.cuda.synchronize()
                samples[name].append((time.perf_counter() - start) * 1e3)
    # The first only warms the process.
    times = {name: statistics.median(values[1:]) for name, values in samples.items()}
    limit = times["Triton"] / 3
    return {"unit": "ms", "times": times, "limit": limit, "rule": "a third of Triton's"}


# A variant is new only once, so that measurement goes first.
MEASUREMENTS = {
    "New variant, source to first launch": lambda: new_variant(
        lambda: tilewright.load("rms_gate_norm")
    ),
    "The same for an op in Python": lambda: new_variant(
        lambda: runpy.run_path(_PYTHON_OPS)["rms_gate_norm"]
    ),
    "One Python call, with allocation": python_call,
    "One call of an op in Python": python_op_call,
    "One C call": c_call,
}
