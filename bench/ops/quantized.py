"""Products of 8-bit and 4-bit operands."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

import reference
from case import BF16, F32, Case, Function, Peer, Target, by_rows, randn, some_rows
from tilewright import ops
from workloads import natural

_FP8 = torch.float8_e4m3fn
_SIZE = 8192
# Tensor cores keep about 14 bits of a sum of FP8, and the result is bf16.
_SLACK = 2.0**-7


def _scaled(name: str, dtype: Any, blocks: Any, peer: Function, ratio: float) -> Case:
    def make() -> list[Any]:
        a, scale_a = ops.quantize(randn(_SIZE, _SIZE, dtype=BF16), dtype, blocks[0])
        b, scale_b = ops.quantize(randn(_SIZE, _SIZE, dtype=BF16), dtype, blocks[1])
        if scale_a.ndim:
            # cuBLAS takes the scales of blocks only in these orders.
            scale_a, scale_b = scale_a.T.contiguous().T, scale_b.T
        return [a, b.T, scale_a, scale_b]

    def expect(args: Sequence[Tensor], cast: Function) -> list[Tensor]:
        a, b, scale_a, scale_b = args
        left = some_rows(reference.dequantized(a, cast(scale_a)))
        return [left @ reference.dequantized(b, cast(scale_b))]

    def pick(c: Tensor) -> list[Tensor]:
        return [some_rows(c)]

    return Case(
        series=f"scaled_mm {name}",
        size=f"{_SIZE}x{_SIZE}x{_SIZE}",
        group="row",
        make=make,
        ours=functools.partial(ops.scaled_mm, out_dtype=BF16),
        peers={"eager": lambda: Peer(peer)},
        bytes=4 * _SIZE**2,
        flops=2 * _SIZE**3,
        target=Target("peer", ratio),
        expect=expect,
        pick=pick,
        slack=_SLACK,
    )


def _int8() -> Case:
    def make() -> list[Tensor]:
        a, b = (randn(_SIZE, _SIZE, dtype=F32).mul_(20).to(torch.int8) for _ in "ab")
        return [a, b.T, torch.ones((), device="cuda")]

    return Case(
        series="scaled_mm int8",
        size=f"{_SIZE}x{_SIZE}x{_SIZE}",
        group="row",
        make=make,
        ours=lambda a, b, one: ops.scaled_mm(a, b, one, one, F32),
        # It has no scales, so ours are 1. Both results have four bytes.
        peers={"eager": lambda: Peer(lambda a, b, one: torch._int_mm(a, b))},
        bytes=6 * _SIZE**2,
        flops=2 * _SIZE**3,
        target=Target("peer", 1.5),
        expect=lambda args, cast: [
            cast(some_rows(args[0]).float()) @ cast(args[1].float())
        ],
        pick=lambda c: [some_rows(c).float()],
    )


def _int4(name: str, ours: Callable[..., Tensor], m: int, ratio: float) -> Case:
    n, k = 14336, 4096

    def make() -> list[Tensor]:
        packed = torch.randint(-(2**31), 2**31, (k // 8, n), device="cuda").int()
        scales = randn(k // 128, n, dtype=BF16).mul_(0.01)
        dense = reference.int4_weights(packed, scales)
        return [randn(m, k, dtype=BF16), packed, scales, dense]

    return Case(
        series=f"{name} bf16",
        size=f"{m}x{n}x{k}",
        group="row",
        make=make,
        ours=lambda x, packed, scales, dense: ours(x, packed, scales),
        # cuBLAS, on weights that were unpacked beforehand.
        peers={"eager": lambda: Peer(lambda x, packed, scales, dense: x @ dense)},
        bytes=2 * m * (k + n) + k * n // 2,
        flops=2 * m * n * k,
        target=Target("peer", ratio),
        expect=by_rows(lambda x, packed, scales, dense: x @ dense),
        pick=lambda y: [some_rows(y)],
    )


def _quantise_rows() -> Case:
    m, k = 16384, 8192

    def formula(x: Tensor) -> tuple[Tensor, Tensor]:
        top = x.float().abs().amax(1, keepdim=True)
        return (x.float() * (448.0 / top)).to(_FP8), top / 448.0

    return Case(
        series="natural quantise_fp8 bf16",
        size=f"{m}x{k}",
        group="row",
        make=lambda: [randn(m, k, dtype=BF16)],
        ours=natural("quantise_fp8", "quantise"),
        peers={"eager": lambda: Peer(formula)},
        bytes=3 * m * k,
        target=Target("copy", 0.9),
        expect=lambda args, cast: [cast(some_rows(args[0]))],
        pick=lambda pair: [some_rows(reference.dequantized(*pair))],
        # One rounding to FP8.
        slack=2.0**-4,
    )


def cases() -> Iterator[Case]:
    cublas = functools.partial(torch._scaled_mm, out_dtype=BF16)
    yield _scaled("FP8, a scale for each tensor", _FP8, (None, None), cublas, 1.0)
    yield _scaled("FP8, a scale for each 128", _FP8, (128, (128, 128)), cublas, 1.05)
    yield _int8()
    for m, ratio in [(16, 2.0), (2048, 0.85)]:
        yield _int4("natural w4a16", natural("w4a16"), m, ratio)
        yield _int4("int4_matmul", ops.int4_matmul, m, ratio)
    yield _quantise_rows()
