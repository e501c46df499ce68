"""How each library op runs on DTensors.

A rule keeps the shards that the op treats apart and gathers the rest, then calls
the op on local tensors. It stands above autograd, so a backward needs no rule.
"""

from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard

from tilewright.ops import _sharded_losses
from tilewright.ops._split import Op, Split, axis_of

cross_entropy = _sharded_losses.cross_entropy
soft_cross_entropy = _sharded_losses.soft_cross_entropy
predicted_tokens = _sharded_losses.predicted_tokens
fused_linear_cross_entropy = _sharded_losses.fused_linear_cross_entropy


def by_rows(op: Op, x: Tensor, *args: Any) -> Tensor:
    split = Split(x, range(x.ndim - 1), *args)
    return split.join(op(split.share(x), *map(split.all_of, args)), x.shape)


def rms_norm(op: Op, x: Tensor, weight: Any, residual: Any, *options: float) -> Any:
    split = Split(x, range(x.ndim - 1), weight, residual)
    made = op(split.share(x), split.all_of(weight), split.share(residual), *options)
    return tuple(None if y is None else split.join(y, x.shape) for y in made)


def geglu(op: Op, a: Tensor, b: Tensor) -> Tensor:
    split = Split(a, range(a.ndim), b)
    return split.join(op(split.share(a), split.share(b)), a.shape)


def repeat_interleave(op: Op, x: DTensor, repeats: int, dim: int | None) -> Tensor:
    shape = [x.numel()] if dim is None else list(x.shape)
    repeated = dim or 0
    shape[repeated] *= repeats
    # Uneven shards of the axis that grows would not be the result's shards.
    even = x.ndim > 0 and x.shape[repeated] % x.device_mesh.size() == 0
    split = Split(x, [axis for axis in range(len(shape)) if even or axis != repeated])
    return split.join(op(split.share(x), repeats, dim), shape)


def repeat_each(
    op: Op, x: Tensor, repeats: Tensor, dim: int | None, size: int
) -> Tensor:
    others = [] if dim is None else [axis for axis in range(x.ndim) if axis != dim]
    shape = [size] if dim is None else [*x.shape[:dim], size, *x.shape[dim + 1 :]]
    split = Split(x, others, repeats)
    return split.join(op(split.share(x), split.all_of(repeats), dim, size), shape)


def rope(op: Op, *args: Any) -> tuple[Tensor | None, ...]:
    q, k, v, sin, cos, position_ids, adjacent, time_major, *options = args
    batch, sequence, heads = (1, 0, 2) if time_major else (0, 1, 2)
    split = Split(q, (batch, sequence), *args)

    def placements(x: Tensor) -> list[Placement]:
        pairs = zip(split.placements, split.shards_of(x, [heads]), strict=True)
        return [tokens if tokens.is_shard() else own for tokens, own in pairs]

    if position_ids is None and Shard(sequence) in split.placements:
        position_ids = torch.arange(q.shape[sequence], device=q.device)
    if position_ids is not None and position_ids.shape[:-1] in ((), (1,)):
        position_ids = position_ids.expand(q.shape[batch], -1)
    of_positions = [
        Shard(int(axis_of(p) == sequence)) if p.is_shard() else p
        for p in split.placements
    ]

    def table(x: Tensor | None) -> Tensor | None:
        if x is None or x.ndim < 3 or x.shape[0] == 1:
            return split.all_of(x)
        return split.local(
            x, [p if p == Shard(0) else Replicate() for p in of_positions]
        )

    rotated = op(
        *[None if x is None else split.local(x, placements(x)) for x in (q, k, v)],
        table(sin),
        table(cos),
        split.local(position_ids, of_positions),
        adjacent,
        time_major,
        *options,
    )
    return tuple(
        None if x is None else split.join(y, x.shape, placements(x))
        for x, y in zip((q, k, v), rotated, strict=True)
    )


def gated_mlp(op: Op, x: Tensor, *args: Any) -> tuple[Tensor | None, ...]:
    *weights, keep = args
    split = Split(x, range(x.ndim - 1), *weights)
    y, *_ = op(split.share(x), *[split.all_of(w) for w in weights], keep)
    return split.join(y, (*x.shape[:-1], weights[-1].shape[0])), None, None


def matmul(op: Op, a: Tensor, b: Tensor, tf32: bool) -> Tensor:
    split = Split(a, range(a.ndim - 1) if b.ndim == 2 else [], b)
    c = op(split.share(a), split.all_of(b), tf32)
    return split.join(c, (*a.shape[:-1], b.shape[1]) if b.ndim == 2 else c.shape)


def int4_matmul(op: Op, x: Tensor, packed: Tensor, *args: Any) -> Tensor:
    split = Split(x, range(x.ndim - 1), packed, *args)
    y = op(split.share(x), *[split.all_of(arg) for arg in (packed, *args)])
    return split.join(y, (*x.shape[:-1], packed.shape[1]))


def replicated(op: Op, x: Tensor, *args: Any) -> Tensor:
    """For an op of which each result may need any part of the inputs."""
    split = Split(x, [], *args)
    y = op(*[split.all_of(arg) for arg in (x, *args)])
    return split.join(y, y.shape)
