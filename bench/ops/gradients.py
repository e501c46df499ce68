"""Ops in Python with derived gradients: the forward and the backward together."""

import runpy
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from case import (
    BF16,
    Case,
    Function,
    Target,
    randn,
    some_rows,
    torch_peers,
    with_gradients,
)

_OPS = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "python_ops.py"))
_SQUARE = 4096, 4096

# For each op: its formula, and the shapes of its arguments and of its result.
_WORKLOADS: dict[str, tuple[Function, Sequence[tuple[int, ...]]]] = {
    "layer_norm": (
        lambda x, w, b: functional.layer_norm(x, w.shape, w, b),
        [(16384, 4096), (4096,), (4096,), (16384, 4096)],
    ),
    "matmul": (torch.matmul, [_SQUARE] * 3),
    "linear_relu": (
        lambda x, w, b: functional.linear(x, w, b).relu(),
        [_SQUARE, _SQUARE, (4096,), _SQUARE],
    ),
}


def _pick(results: Sequence[Tensor]) -> list[Tensor]:
    return [some_rows(result) for result in results]


def _case(name: str) -> Case:
    formula, shapes = _WORKLOADS[name]
    return Case(
        series=f"derived {name} bf16",
        size="x".join(map(str, shapes[0])),
        group="row",
        make=lambda: [randn(*shape, dtype=BF16) for shape in shapes],
        ours=with_gradients(_OPS[name]),
        peers=torch_peers(formula, with_gradients),
        bytes=5 * sum(torch.Size(shape).numel() for shape in shapes),
        flops=0 if name == "layer_norm" else 6 * 4096**3,
        target=Target("peer", 0.85),
        expect=lambda args, cast: _pick(with_gradients(formula)(*map(cast, args))),
        pick=_pick,
    )


def cases() -> Iterator[Case]:
    return map(_case, _WORKLOADS)
