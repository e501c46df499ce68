import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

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
    randn,
    some_rows,
    torch_peers,
    weights,
)
from tilewright import ops

MIB = 1 << 20
# Rows of float64 logits at a time.
_CHUNK = 1024


def _formula(x: Tensor, weight: Tensor, target: Tensor) -> Tensor:
    return functional.cross_entropy(functional.linear(x, weight), target)


def _liger() -> Function:
    from liger_kernel.ops.fused_linear_cross_entropy import (
        LigerFusedLinearCrossEntropyFunction,
    )

    # Summing the weight's gradient in f32 is its faster way, and the more exact.
    options = None, None, -100, 0.0, 0.0, "mean", None, False, torch.float32
    return lambda *args: LigerFusedLinearCrossEntropyFunction.apply(*args, *options)[0]


def _with_gradients(function: Function) -> Function:
    def run(x: Tensor, weight: Tensor, target: Tensor) -> tuple[Tensor, ...]:
        loss = function(x, weight, target)
        return loss, *torch.autograd.grad(loss, (x, weight))

    return run


def _expect(args: Any, cast: Function) -> list[Tensor]:
    """The loss and, if there are gradients, some rows of each."""
    trains, target = args[0].requires_grad, args[2]
    x, weight = (cast(arg.detach()) for arg in args[:2])

    def loss_and_gradient(rows: Tensor, labels: Tensor) -> tuple[Tensor, ...]:
        logits = functional.linear(rows, weight).requires_grad_(trains)
        losses: Any = reference.cross_entropy(logits, labels, reduction="none")
        if not trains:
            return (losses,)
        return losses.detach(), *torch.autograd.grad(losses.sum() / len(x), logits)

    losses, columns = [], []
    for chunk in zip(x.split(_CHUNK), target.split(_CHUNK), strict=True):
        loss, *dlogits = loss_and_gradient(*chunk)
        losses.append(loss)
        columns += [some_rows(gradient, 1).clone() for gradient in dlogits]
    expected = [torch.cat(losses).mean()]
    if trains:
        dx = loss_and_gradient(some_rows(x), some_rows(target))[1] @ weight
        expected += [dx, torch.cat(columns).T @ x]
    return expected


def _case(
    group: Any,
    target: Target,
    dtype: torch.dtype,
    rows: int,
    width: int = 4096,
    classes: int = 128256,
    *,
    trains: bool = False,
    limit: int = 1024 * MIB,
) -> Case:
    wrap = _with_gradients if trains else lambda function: function

    def make() -> list[Tensor]:
        labels = torch.randint(classes, (rows,), device="cuda")
        # The classes that are checked get a gradient of the usual size.
        checked = some_rows(torch.arange(classes))
        labels[: len(checked)] = checked
        return [
            randn(rows, width, dtype=dtype).requires_grad_(trains),
            weights(classes, width, dtype).requires_grad_(trains),
            labels,
        ]

    def pick(result: Any) -> list[Tensor]:
        return [result[0].detach(), *map(some_rows, result[1:])] if trains else [result]

    peers = {**torch_peers(_formula, wrap), "liger": lambda: Peer(wrap(_liger()))}
    if group == "sweep" and dtype == F32:
        # These are slow, so only the fastest in the headline row runs.
        peers = {"compile": peers["compile"]}
    kind, scratch = "forward", limit if dtype == F32 else 64 * MIB
    if trains:
        kind, scratch = "with gradients", limit + 64 * rows
        if limit < 1024 * MIB:
            # The option leaves out a few words for each row.
            kind, scratch, limit = f"{kind} in {limit // MIB} MiB", limit, limit - MIB
        elif limit > 1024 * MIB:
            kind += ", all logits kept,"
    ours = functools.partial(ops.fused_linear_cross_entropy, scratch_limit=limit)
    return Case(
        series=f"fused_linear_cross_entropy {kind} {DTYPE_NAMES[dtype]}",
        size=f"N={rows}, H={width}, V={classes}",
        group=group,
        make=make,
        ours=wrap(ours),
        peers=peers,
        bytes=(2 if trains else 1) * (rows + classes) * width * dtype.itemsize,
        flops=(6 if trains else 2) * rows * width * classes,
        target=target,
        most_scratch=scratch,
        expect=_expect,
        pick=pick,
        x=rows,
    )


def cases() -> Iterator[Case]:
    yield _case("row", Target("peer", 3.5), F32, 4096)
    yield _case("row", Target("peer", 1.0), BF16, 4096)
    yield _case("row", Target("peer", 1.0), BF16, 4096, trains=True)
    yield _case("row", Target("peer", 0.7), BF16, 4096, trains=True, limit=256 * MIB)
    for trains in (False, True):
        yield _case("cliff", BETWEEN_PRODUCTS, BF16, 8191, 1024, 50257, trains=trains)
    for rows in (4096, 8192, 16384, 32768):
        yield _case("sweep", BETWEEN_PRODUCTS, BF16, rows)
    for rows in (4096, 12288, 32768):
        yield _case("sweep", BETWEEN_PRODUCTS, F32, rows)
    for rows in (8192, 16384, 32768):
        yield _case("sweep", Target("peer", 1.0), BF16, rows, trains=True)
    for rows in (8192, 32768):
        # As much memory as the fastest peer takes.
        limit = 2 * rows * 128256
        yield _case("sweep", BETWEEN_PRODUCTS, BF16, rows, trains=True, limit=limit)
