"""How each library op runs on DTensors.

A rule keeps the shards that the op treats apart and gathers the rest, then calls
the op on local tensors. It stands above autograd, so a backward needs no rule.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from tilewright.ops import _losses

Op = Callable[..., Any]
Placements = Sequence[Placement]


def _axis(placement: Placement) -> int | None:
    return placement.dim if type(placement) is Shard else None


class _Split:
    """How one call's work is shared out: as `lead` is, where that is along `axes`."""

    def __init__(self, lead: Tensor, axes: Collection[int], *others: Any) -> None:
        tensors = [arg for arg in (lead, *others) if isinstance(arg, DTensor)]
        self.mesh = tensors[0].device_mesh
        self.whole = [Replicate()] * self.mesh.ndim
        self.placements = self.shards_of(lead, axes)

    def shards_of(self, tensor: Tensor, axes: Collection[int]) -> list[Placement]:
        found = tensor.placements if isinstance(tensor, DTensor) else self.whole
        return [p if _axis(p) in axes else Replicate() for p in found]

    def summed(self, placements: Placements) -> list[Placement]:
        """For a sum over the work, of which each rank has only its own terms."""
        pairs = zip(placements, self.placements, strict=True)
        return [Partial() if p.is_replicate() and w.is_shard() else p for p, w in pairs]

    def local(self, arg: Any, placements: Placements, sums: bool = False) -> Any:
        """A plain tensor counts as replicated. It `sums` if its gradient does."""
        if not isinstance(arg, Tensor):
            return arg
        if not isinstance(arg, DTensor):
            arg = DTensor.from_local(arg, self.mesh, self.whole)
        gradient = self.summed(placements) if sums else placements
        return arg.redistribute(self.mesh, placements).to_local(
            grad_placements=gradient
        )

    def share(self, arg: Any) -> Any:
        return self.local(arg, self.placements)

    def all_of(self, arg: Any) -> Any:
        return self.local(arg, self.whole, sums=True)

    def join(
        self, local: Tensor, shape: Sequence[int], placements: Placements | None = None
    ) -> DTensor:
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return DTensor.from_local(
            local,
            self.mesh,
            placements or self.placements,
            shape=torch.Size(shape),
            stride=tuple(strides),
        )

    def total(self, local: Tensor) -> DTensor:
        terms = self.join(local, local.shape, self.summed(self.whole))
        return terms.redistribute(self.mesh, self.whole)


def by_rows(op: Op, x: Tensor, *args: Any) -> Tensor:
    split = _Split(x, range(x.ndim - 1), *args)
    return split.join(op(split.share(x), *map(split.all_of, args)), x.shape)


def rms_norm(op: Op, x: Tensor, weight: Any, residual: Any, *options: float) -> Any:
    split = _Split(x, range(x.ndim - 1), weight, residual)
    made = op(split.share(x), split.all_of(weight), split.share(residual), *options)
    return tuple(None if y is None else split.join(y, x.shape) for y in made)


def geglu(op: Op, a: Tensor, b: Tensor) -> Tensor:
    split = _Split(a, range(a.ndim), b)
    return split.join(op(split.share(a), split.share(b)), a.shape)


def repeat_interleave(op: Op, x: DTensor, repeats: int, dim: int | None) -> Tensor:
    shape = [x.numel()] if dim is None else list(x.shape)
    repeated = dim or 0
    shape[repeated] *= repeats
    # Uneven shards of the axis that grows would not be the result's shards.
    even = x.ndim > 0 and x.shape[repeated] % x.device_mesh.size() == 0
    split = _Split(x, [axis for axis in range(len(shape)) if even or axis != repeated])
    return split.join(op(split.share(x), repeats, dim), shape)


def repeat_each(
    op: Op, x: Tensor, repeats: Tensor, dim: int | None, size: int
) -> Tensor:
    others = [] if dim is None else [axis for axis in range(x.ndim) if axis != dim]
    shape = [size] if dim is None else [*x.shape[:dim], size, *x.shape[dim + 1 :]]
    split = _Split(x, others, repeats)
    return split.join(op(split.share(x), split.all_of(repeats), dim, size), shape)


def rope(op: Op, *args: Any) -> tuple[Tensor | None, ...]:
    q, k, v, sin, cos, position_ids, adjacent, time_major, *options = args
    batch, sequence, heads = (1, 0, 2) if time_major else (0, 1, 2)
    split = _Split(q, (batch, sequence), *args)

    def placements(x: Tensor) -> list[Placement]:
        pairs = zip(split.placements, split.shards_of(x, [heads]), strict=True)
        return [tokens if tokens.is_shard() else own for tokens, own in pairs]

    if position_ids is None and Shard(sequence) in split.placements:
        position_ids = torch.arange(q.shape[sequence], device=q.device)
    if position_ids is not None and position_ids.shape[:-1] in ((), (1,)):
        position_ids = position_ids.expand(q.shape[batch], -1)
    of_positions = [
        Shard(int(_axis(p) == sequence)) if p.is_shard() else p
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


def _loss_over_rows(
    split: _Split, run: Op, target: Tensor, weight: Tensor | None, *options: Any
) -> tuple[Tensor, Tensor]:
    """`run` takes the local target, weight and options, and gives both losses."""
    ignore_index, reduction, *others = options
    rows, target, weight = target.shape, split.share(target), split.all_of(weight)
    if not _losses.is_reduced(reduction):
        loss, z_loss, *_ = run(target, weight, *options)
        return split.join(loss, rows), split.join(z_loss, rows)

    loss, z_loss, *_ = run(target, weight, ignore_index, _losses.SUM, *others)
    # A mean is over the kept rows of all ranks, which may have unequal numbers.
    kept = (target != ignore_index).float()
    weights = (
        kept if weight is None else kept * weight[target.clamp(0, len(weight) - 1)]
    )
    terms = torch.stack([loss, z_loss, weights.sum(), kept.sum()])
    loss, z_loss, weights, count = split.total(terms).to_local().unbind()
    if reduction != _losses.SUM:
        ce = (loss - z_loss) / torch.where(count > 0, weights, 1).detach()
        z_loss = z_loss / count.clamp(min=1).detach()
        loss = ce + z_loss
    return split.join(loss, (), split.whole), split.join(z_loss, (), split.whole)


def cross_entropy(op: Op, logits: Tensor, *args: Any) -> tuple[Tensor | None, ...]:
    split = _Split(logits, [0], *args)

    def run(*local: Any) -> Any:
        return op(split.share(logits), *local, True, True)

    return *_loss_over_rows(split, run, *args[:-2]), None, None


def predicted_tokens(op: Op, logits: Tensor, target: Any, ignore_index: int) -> Tensor:
    split = _Split(logits, [0], target)
    tokens = op(split.share(logits), split.share(target), ignore_index)
    return split.join(tokens, logits.shape[:-1])


def soft_cross_entropy(op: Op, logits: Tensor, *args: Any) -> tuple[Tensor | None, ...]:
    split = _Split(logits, [], *args)
    results = op(*[split.all_of(arg) for arg in (logits, *args)])
    return tuple(None if y is None else split.join(y, y.shape) for y in results)


def fused_linear_cross_entropy(op: Op, *args: Any) -> tuple[Tensor | None, ...]:
    x, weight, target, bias, ce_weight, *options, _, limit = args[:12]
    split = _Split(x, [0], *args)
    others: list[Tensor | None] = []

    def run(target: Tensor, ce_weight: Tensor | None, *options: Any) -> Any:
        inputs = split.share(x), split.all_of(weight), target, split.all_of(bias)
        results = op(*inputs, ce_weight, *options, True, limit, *args[12:])
        others.extend(results[2:])
        return results

    losses = _loss_over_rows(split, run, target, ce_weight, *options)
    # The predicted tokens are the only other result that a caller sees.
    return *losses, *[
        None if y is None or y.is_floating_point() else split.join(y, target.shape)
        for y in others
    ]


def gated_mlp(op: Op, x: Tensor, *args: Any) -> tuple[Tensor | None, ...]:
    *weights, keep = args
    split = _Split(x, range(x.ndim - 1), *weights)
    y, *_ = op(split.share(x), *[split.all_of(w) for w in weights], keep)
    return split.join(y, (*x.shape[:-1], weights[-1].shape[0])), None, None


def matmul(op: Op, a: Tensor, b: Tensor, tf32: bool) -> Tensor:
    split = _Split(a, range(a.ndim - 1) if b.ndim == 2 else [], b)
    c = op(split.share(a), split.all_of(b), tf32)
    return split.join(c, (*a.shape[:-1], b.shape[1]) if b.ndim == 2 else c.shape)


def int4_matmul(op: Op, x: Tensor, packed: Tensor, *args: Any) -> Tensor:
    split = _Split(x, range(x.ndim - 1), packed, *args)
    y = op(split.share(x), *[split.all_of(arg) for arg in (packed, *args)])
    return split.join(y, (*x.shape[:-1], packed.shape[1]))


def replicated(op: Op, x: Tensor, *args: Any) -> Tensor:
    """For an op of which each result may need any part of the inputs."""
    split = _Split(x, [], *args)
    y = op(*[split.all_of(arg) for arg in (x, *args)])
    return split.join(y, y.shape)
