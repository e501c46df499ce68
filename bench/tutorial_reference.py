"""The tutorial's ops, each with its formula in PyTorch. The tests use this too."""

import functools
import runpy
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

import tilewright

FOLDER = Path(__file__).resolve().parent.parent / "examples" / "tutorial"


def _attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    scores = q @ k.mT / q.shape[-1] ** 0.5
    hidden = torch.ones_like(scores, dtype=torch.bool).triu(1)
    return scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "add": torch.add,
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, w, b: functional.layer_norm(x, w.shape, w, b),
    "linear_relu": lambda x, w, b: functional.linear(x, w, b).relu(),
    "attention": _attention,
}


@functools.cache
def op(name: str) -> tilewright.Op:
    return tilewright.load(FOLDER / f"{name}.mlir")


@functools.cache
def python_op(name: str) -> tilewright.Op:
    return runpy.run_path(str(FOLDER / f"{name}.py"))[name]
