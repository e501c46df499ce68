"""Products whose operands are gathered: mixtures of experts, and a convolution."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

import reference
from case import BF16, Case, Peer, Target, randn, some_rows
from tilewright import ops
from workloads import natural


def _triton_moe() -> Peer:
    import triton_moe

    return Peer(triton_moe.moe)


def _moe() -> Case:
    tokens, experts, top, width, block = 8192, 8, 2, 4096, 128

    def make() -> list[Any]:
        chosen = torch.rand(tokens, experts, device="cuda").topk(top).indices
        return [
            randn(tokens, width, dtype=BF16),
            randn(experts, width, width, dtype=BF16).mul_(width**-0.5),
            *reference.sorted_by_expert(chosen, experts, block),
            torch.rand(tokens * top, device="cuda"),
            top,
            block,
        ]

    def expect(args: Any, cast: Any) -> list[Tensor]:
        x, w, *rest = args
        return [some_rows(reference.moe(cast(x), cast(w), *rest))]

    return Case(
        series="natural moe bf16",
        size=f"{tokens} tokens, {experts} experts, top {top}, {width}x{width}",
        group="row",
        make=make,
        ours=natural("moe"),
        peers={"triton": _triton_moe},
        bytes=2 * width * (tokens * (1 + top) + experts * width),
        flops=2 * tokens * top * width**2,
        target=Target("peer", 1.1),
        expect=expect,
        pick=lambda y: [some_rows(y)],
    )


def _grouped() -> Case:
    experts, m, n, k = 128, 65536, 1536, 2048

    def make() -> list[Tensor]:
        counts = torch.randint(experts, (m,), device="cuda").bincount(minlength=experts)
        weights = randn(experts, n, k, dtype=BF16).mul_(k**-0.5).transpose(1, 2)
        return [randn(m, k, dtype=BF16), weights, counts.cumsum(0).int()]

    return Case(
        series="grouped_mm bf16",
        size=f"{experts} experts, {m}x{n}x{k}",
        group="row",
        make=make,
        ours=ops.grouped_mm,
        peers={"eager": lambda: Peer(torch._grouped_mm)},
        bytes=2 * (m * (k + n) + experts * k * n),
        flops=2 * m * n * k,
        target=Target("peer", 1.0),
        expect=lambda args, cast: [
            some_rows(reference.grouped_mm(cast(args[0]), cast(args[1]), args[2]))
        ],
        pick=lambda y: [some_rows(y)],
    )


def _cudnn() -> Peer:
    torch.backends.cudnn.benchmark = True
    return Peer(reference.conv3x3, warms=False)


def _convolution() -> Case:
    n, side, channels = 64, 56, 128
    return Case(
        series="natural conv3x3 bf16",
        size=f"{n}x{side}x{side}, {channels} to {channels}",
        group="row",
        make=lambda: [
            randn(n, side, side, channels, dtype=BF16),
            randn(channels, 3, 3, channels, dtype=BF16),
        ],
        ours=natural("conv3x3"),
        peers={"eager": _cudnn},
        bytes=4 * n * side**2 * channels,
        flops=18 * n * side**2 * channels**2,
        target=Target("peer", 0.9),
        expect=lambda args, cast: [
            reference.conv3x3(cast(args[0][-2:]), cast(args[1]))
        ],
        pick=lambda y: [y[-2:]],
    )


def cases() -> Iterator[Case]:
    yield from (_moe(), _grouped(), _convolution())
