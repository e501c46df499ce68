"""Decoding from a cache in pages."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

import reference
from case import BF16, Case, Function, Peer, Target, randn
from peers import cudnn_attention
from tilewright import ops
from workloads import natural

_HEADS, _GROUPS, _SIZE, _PAGE = 32, 8, 128, 16


def _dense(cache: Tensor, table: Tensor) -> Tensor:
    return cache[table].flatten(1, 2).transpose(1, 2).contiguous()


def _natural(q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor) -> Tensor:
    grouped = q.unflatten(1, (_GROUPS, -1))
    return natural("paged_decode")(grouped, k, v, table, lengths, 2).flatten(1, 2)


def _case(name: str, ours: Function, lengths: Sequence[int], target: Target) -> Case:
    pages = max(lengths) // _PAGE
    is_even = len(set(lengths)) == 1

    def make() -> list[Tensor]:
        count = len(lengths) * pages
        k, v = (randn(count, _PAGE, _GROUPS, _SIZE, dtype=BF16) for _ in "kv")
        table = torch.randperm(count, device="cuda").int().view(-1, pages)
        q = randn(len(lengths), _HEADS, _SIZE, dtype=BF16)
        held = torch.tensor(lengths, device="cuda").int()
        return [q, k, v, table, held, *(_dense(x, table) for x in (k, v) if is_even)]

    def expect(args: Any, cast: Function) -> list[Tensor]:
        q, k, v, table = args[:4]
        keys = (cast(_dense(x, table[-1:])[:, :, : lengths[-1]]) for x in (k, v))
        return [reference.attention(cast(q[-1:, :, None]), *keys, enable_gqa=True)]

    def cudnn(q: Tensor, *rest: Tensor) -> Tensor:
        return cudnn_attention(q[:, :, None], *rest[-2:], enable_gqa=True)[:, :, 0]

    keys = f"{lengths[0]}" if is_even else f"{min(lengths)} to {max(lengths)}"
    return Case(
        series=f"{name} bf16",
        size=f"{len(lengths)} sequences of {keys}",
        group="row",
        make=make,
        ours=lambda *args: ours(*args[:5]),
        # It has no pages, and no lengths. So it gets a dense cache, if one will do.
        peers={"eager": lambda: Peer(cudnn)} if is_even else {},
        bytes=4 * sum(lengths) * _GROUPS * _SIZE,
        target=target,
        expect=expect,
        pick=lambda o: [o[-1:, :, None]],
    )


def cases() -> Iterator[Case]:
    for lengths in ([32768], [4096] * 64):
        yield _case("paged_attention", ops.paged_attention, lengths, Target("peer", 1))
    yield _case("natural paged_decode", _natural, [2304] * 64, Target("peer", 0.9))
    ragged = [512 + i * 37 % 64 * 3584 // 63 for i in range(64)]
    yield _case("paged_attention", ops.paged_attention, ragged, Target("copy", 0.85))
    yield _case("natural paged_decode", _natural, ragged, Target("copy", 0.85))
