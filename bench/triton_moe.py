"""natural/moe.mlir in Triton, tuned. It takes widths that its tiles divide."""

# Triton reads annotations as part of its language, and allows only its own.
# mypy: ignore-errors

import torch
import triton
import triton.language as tl
from torch import Tensor

_CONFIGS = [
    triton.Config({"BN": n, "BK": k, "BAND": band}, num_warps=warps, num_stages=stages)
    for n, k, warps, stages in [
        (256, 64, 8, 3),
        (256, 64, 8, 4),
        (128, 128, 8, 3),
        (128, 64, 4, 4),
    ]
    for band in (1, 8, 16)
]


@triton.autotune(_CONFIGS, key=["N", "K"])
@triton.jit
def _moe(
    x: tl.tensor,
    w: tl.tensor,
    ids: tl.tensor,
    experts: tl.tensor,
    gates: tl.tensor,
    y: tl.tensor,
    count: int,
    blocks: int,
    N: tl.constexpr,
    K: tl.constexpr,
    TOP: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    BAND: tl.constexpr,
) -> None:
    program = tl.program_id(0)
    across = N // BN
    block, column = tl.swizzle2d(
        program // across, program % across, blocks, across, BAND
    )
    picked = tl.load(ids + block * BM + tl.arange(0, BM)).to(tl.int64)
    real = picked < count
    columns = column * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = x + (picked // TOP)[:, None] * K + depth
    lines = tl.load(experts + block).to(tl.int64) * N + columns
    right = w + lines[None, :] * K + depth[:, None]
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        a = tl.load(left + k, real[:, None], 0.0)
        total = tl.dot(a, tl.load(right + k), total)
    total *= tl.load(gates + picked, real, 0.0)[:, None]
    tl.store(y + picked[:, None] * N + columns, total, real[:, None])


def moe(
    x: Tensor,
    w: Tensor,
    ids: Tensor,
    experts: Tensor,
    gates: Tensor,
    top: int,
    block: int,
) -> Tensor:
    _, n, k = w.shape
    y = torch.empty(len(gates), n, dtype=x.dtype, device=x.device)
    _moe[lambda config: (len(experts) * (n // config["BN"]),)](
        x, w, ids, experts, gates, y, len(gates), len(experts), n, k, top, block
    )
    return y
