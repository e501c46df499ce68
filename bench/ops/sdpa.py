"""Attention, from the library and from its formula, against cuDNN and FlexAttention."""

import functools
import runpy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import reference
from case import BF16, Case, Function, Peer, Target, compiled, randn, with_gradients
from peers import cudnn_attention
from tilewright import ops
from workloads import natural

_FORMULA = runpy.run_path(
    str(Path(__file__).parents[2] / "examples" / "python_ops.py")
)["attention"]
# Batch, heads, heads of keys, length, size of a head, and whether it is causal.
_SHAPES = [
    (4, 16, 16, 4096, 128, True),
    (1, 16, 16, 16384, 128, True),
    (16, 16, 16, 1024, 128, True),
    (4, 8, 8, 4096, 256, True),
    (4, 32, 8, 4096, 64, True),
    (4, 16, 16, 4096, 128, False),
]


def _flex(length: int, window: int | None, softcap: float | None) -> Function:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    def sees(_b: Tensor, _h: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return (j <= i) & (i - j < (window or length))

    def capped(s: Tensor, *_: Tensor) -> Tensor:
        return torch.tanh(s / softcap) * softcap if softcap else s

    mask = create_block_mask(sees, None, None, length, length)
    return functools.partial(
        compiled(flex_attention), score_mod=capped, block_mask=mask
    )


def _case(
    series: str,
    shape: Sequence[int],
    ours: Function,
    peer: tuple[str, Function],
    target: float,
    *,
    trains: bool = False,
    queries: int = 0,
    **options: Any,
) -> Case:
    """`peer` is its column, and what makes its function."""
    batch, heads, groups, length, size = shape
    rows, keys = (batch, heads, queries or length, size), (batch, groups, length, size)
    wrap: Function = with_gradients if trains else lambda f: lambda *args: [f(*args)]
    formula = wrap(functools.partial(reference.attention, enable_gqa=True, **options))

    def first_group(tensors: Sequence[Tensor]) -> list[Tensor]:
        return [x[:1, : x.shape[1] // groups] for x in tensors]

    share = (
        (options.get("window") or length / 2) / length
        if options.get("is_causal")
        else 1
    )
    stated = "".join(f", {name}={value}" for name, value in options.items() if value)
    return Case(
        series=f"{series}{' with gradients' * trains} bf16",
        size=f"{'x'.join(map(str, rows))}, {groups}x{length} keys{stated}",
        group="row",
        make=lambda: [
            randn(*s, dtype=BF16) for s in [rows, keys, keys, rows][: 3 + trains]
        ],
        ours=wrap(ours),
        peers={peer[0]: lambda: Peer(wrap(peer[1]()))},
        bytes=4 * (torch.Size(rows).numel() + torch.Size(keys).numel()),
        flops=int((14 if trains else 4) * torch.Size(rows).numel() * length * share),
        target=Target("peer", target),
        expect=lambda args, cast: formula(*map(cast, first_group(args))),
        pick=first_group,
    )


def _library(**options: Any) -> Function:
    return functools.partial(
        ops.scaled_dot_product_attention, enable_gqa=True, **options
    )


def _against_cudnn(**options: Any) -> tuple[str, Function]:
    return "eager", lambda: functools.partial(
        cudnn_attention, enable_gqa=True, **options
    )


def _fused_backward() -> Case:
    """The backward alone. The forward's results are made beforehand."""
    shape = 4, 16, 4096, 128

    def make() -> list[Tensor]:
        q, k, v = (randn(*shape, dtype=BF16).requires_grad_() for _ in "qkv")
        do = randn(*shape, dtype=BF16)
        with torch.no_grad():
            o, lse = _library(is_causal=True, return_lse=True)(q, k, v)
            means = (o.float() * do).sum(-1)
        return [q, k, v, do, lse, means, cudnn_attention(q, k, v, is_causal=True)]

    def ours(*args: Tensor) -> list[Tensor]:
        dq = torch.zeros(shape, device="cuda")
        return [dq, *natural("flash_bwd_fused")(*(x.detach() for x in args[:6]), dq)]

    def cudnn(*args: Tensor) -> Sequence[Tensor]:
        return torch.autograd.grad(args[6], args[:3], args[3], retain_graph=True)

    formula = with_gradients(functools.partial(reference.attention, is_causal=True))
    return Case(
        series="natural flash_bwd_fused, cuDNN bf16",
        size="x".join(map(str, shape)),
        group="row",
        make=make,
        ours=ours,
        peers={"eager": lambda: Peer(cudnn)},
        bytes=14 * torch.Size(shape).numel(),
        flops=5 * torch.Size(shape).numel() * shape[2],
        target=Target("peer", 0.9),
        expect=lambda args, cast: formula(*(cast(x[:1, :1]) for x in args[:4]))[1:],
        pick=lambda grads: [x[:1, :1].to(BF16) for x in grads],
    )


def cases() -> Iterator[Case]:
    for trains in (False, True):
        for *shape, causal in _SHAPES:
            options: dict[str, Any] = {"is_causal": causal}
            peer = _against_cudnn(**options)
            yield _case(
                "attention, cuDNN",
                shape,
                _library(**options),
                peer,
                1.0,
                trains=trains,
                **options,
            )
            if shape[1] == shape[2]:
                formula = functools.partial(_FORMULA, causal=causal)
                yield _case(
                    "attention's formula, cuDNN",
                    shape,
                    formula,
                    peer,
                    0.8 if trains else 0.9,
                    trains=trains,
                    **options,
                )
        for window, softcap in [(None, 50.0), (1024, None)]:
            options = {"is_causal": True, "window": window, "softcap": softcap}
            peer = "compile", functools.partial(_flex, 4096, window, softcap)
            yield _case(
                "attention, FlexAttention",
                _SHAPES[0][:5],
                _library(**options),
                peer,
                1.4,
                trains=trains,
                **options,
            )
    for batch, length in [(1, 32768), (64, 4096)]:
        yield _case(
            "decoding, cuDNN",
            (batch, 32, 8, length, 128),
            _library(),
            _against_cudnn(),
            1.0,
            queries=1,
        )
    yield _fused_backward()
