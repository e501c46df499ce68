from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

import reference
from case import (
    BETWEEN_PRODUCTS,
    BF16,
    DTYPE_NAMES,
    F32,
    Case,
    Function,
    Peer,
    Target,
    by_rows,
    randn,
    some_rows,
    torch_peers,
    weights,
)
from tilewright import ops


def _liger() -> Function:
    """The forward of `LigerGEGLUMLP`."""
    from liger_kernel.ops.geglu import LigerGELUMulFunction

    def mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
        hidden = LigerGELUMulFunction.apply(linear(x, w_gate), linear(x, w_up))
        return linear(hidden, w_down)

    return mlp


def _with_gradients(function: Function) -> Function:
    """Returns the gradient of x. The output stands in for its own gradient."""

    def run(*args: Tensor) -> Tensor:
        leaves = [arg.detach().requires_grad_() for arg in args]
        y = function(*leaves)
        return torch.autograd.grad(y, leaves, y.detach())[0]

    return run


def _case(
    group: Any,
    target: Target,
    dtype: torch.dtype,
    tokens: int,
    width: int = 4096,
    inner: int = 11008,
    trains: bool = False,
) -> Case:
    wrap = _with_gradients if trains else lambda function: function
    shapes = (inner, width), (inner, width), (width, inner)
    peers = torch_peers(reference.geglu_mlp, wrap)
    peers["liger"] = lambda: Peer(wrap(_liger()))
    if group == "sweep" and dtype == F32:
        # These are slow, and all spend their time in the same cuBLAS kernels.
        peers = {"compile": peers["compile"]}
    return Case(
        series=f"geglu_mlp {'with gradients ' * trains}{DTYPE_NAMES[dtype]}",
        size=f"{tokens} tokens, {width} -> {inner}",
        group=group,
        make=lambda: [
            randn(tokens, width, dtype=dtype),
            *(weights(*shape, dtype) for shape in shapes),
        ],
        ours=wrap(ops.geglu_mlp),
        peers=peers,
        bytes=(2 * tokens + 3 * inner) * width * dtype.itemsize,
        flops=(18 if trains else 6) * tokens * width * inner,
        target=target,
        expect=by_rows(wrap(reference.geglu_mlp)),
        pick=lambda y: [some_rows(y)],
        x=tokens,
    )


def cases() -> Iterator[Case]:
    yield _case("row", Target("peer", 3.5), F32, 8192)
    yield _case("row", Target("peer", 0.97), BF16, 8192)
    yield _case("cliff", BETWEEN_PRODUCTS, BF16, 8192, trains=True)
    yield _case("cliff", BETWEEN_PRODUCTS, BF16, 4099, 2304, 9216)
    for tokens in (8192, 16384, 32768, 65536):
        yield _case("sweep", BETWEEN_PRODUCTS, BF16, tokens)
    for tokens in (8192, 24576, 65536):
        yield _case("sweep", BETWEEN_PRODUCTS, F32, tokens)
