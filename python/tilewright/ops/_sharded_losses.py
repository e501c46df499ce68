"""The rules of `_sharding` for the losses, which keep shards of rows and of classes."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Replicate, Shard

from tilewright._errors import ArgumentError
from tilewright.ops import _class_shards, _library, _losses
from tilewright.ops._split import Op, Split


class _Classes:
    """This rank's share of the classes, which lie along `axis` of `holder`.

    `rows` is how the rows of `lead` are shared out, over the mesh's other dimensions.
    """

    def __init__(self, holder: Tensor, axis: int, lead: Tensor, *others: Any) -> None:
        self.rows = Split(lead, range(lead.ndim - 1), holder, *others)
        self._work = Split(holder, [axis], lead, *others)
        self._dims = [p.is_shard() for p in self._work.placements]
        self.are_split = any(self._dims)
        self.rows.placements = self._where(Replicate(), self.rows.placements)
        self._work.placements = self._where(Shard(axis), self.rows.placements)

        mesh = self.rows.mesh
        self.count = size = holder.shape[axis]
        self.start, self._shards = 0, 1
        # DTensor cuts as `torch.chunk` does, along one dimension after another.
        for dim in [dim for dim in range(mesh.ndim) if self._dims[dim]]:
            chunk = (size + mesh.size(dim) - 1) // mesh.size(dim)
            before = min(chunk * mesh.get_local_rank(dim), size)
            self.start, size = self.start + before, min(chunk, size - before)
            self._shards *= mesh.size(dim)

    def _where(self, placement: Any, others: Any) -> list[Any]:
        pairs = zip(self._dims, others, strict=True)
        return [placement if is_split else other for is_split, other in pairs]

    def of_logits(self, logits: Tensor) -> Tensor:
        return self._work.share(logits)

    def of_rows(self, x: Tensor) -> Tensor:
        return self._work.local(x, self.rows.placements, sums=True)

    def of_parameter(self, parameter: Tensor | None) -> Any:
        placements = self._where(Shard(0), self.rows.whole)
        return self._work.local(parameter, placements, sums=True)

    def gather(self, own: Tensor) -> Tensor:
        """What each shard of the classes has for these rows, stacked."""
        placements = self._where(Shard(0), self.rows.whole)
        stacked = self.rows.join(own[None], (self._shards, *own.shape), placements)
        return stacked.full_tensor()


def _loss_over_rows(
    split: Split, run: Op, target: Tensor, weight: Tensor | None, *options: Any
) -> tuple[DTensor, DTensor]:
    """`run` takes the local target, weight and options, and gives both losses."""
    ignore_index, reduction, *others = options
    rows, target, weight = target.shape, split.share(target), split.all_of(weight)
    if not _losses.is_reduced(reduction) or split.placements == split.whole:
        loss, z_loss, *_ = run(target, weight, *options)
        shape = () if _losses.is_reduced(reduction) else rows
        return split.join(loss, shape), split.join(z_loss, shape)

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
    classes = _Classes(logits, logits.ndim - 1, logits, *args)
    own = classes.of_logits(logits)

    def run(*local: Any) -> Any:
        if classes.are_split:
            return _class_shards.cross_entropy(classes, own, *local)
        return op(own, *local, True, True)

    return *_loss_over_rows(classes.rows, run, *args[:-2]), None, None


def soft_cross_entropy(op: Op, logits: Tensor, *args: Any) -> tuple[Tensor, ...]:
    target, weight, reduction, *options, _ = args
    classes = _Classes(logits, logits.ndim - 1, logits, *args)
    split, rows = classes.rows, logits.shape[:-1]
    inputs = classes.of_logits(logits), classes.of_logits(target), split.all_of(weight)
    is_reduced = _losses.is_reduced(reduction)
    adds_ranks = is_reduced and split.placements != split.whole
    local: tuple[Any, ...] = *inputs, _losses.SUM if adds_ranks else reduction, *options
    if classes.are_split:
        losses = _class_shards.soft_cross_entropy(classes, *local)
    else:
        losses = op(*local, True)
    if not adds_ranks:
        return tuple(split.join(y, () if is_reduced else rows) for y in losses)
    divisor = 1 if reduction == _losses.SUM else math.prod(rows)
    return tuple(split.total(y / divisor) for y in losses)


def predicted_tokens(op: Op, logits: Tensor, target: Any, ignore_index: int) -> Tensor:
    classes = _Classes(logits, logits.ndim - 1, logits, target)
    local = classes.of_logits(logits), classes.rows.share(target), ignore_index
    if classes.are_split:
        tokens = _class_shards.predicted_tokens(classes, *local)
    else:
        tokens = op(*local)
    return classes.rows.join(tokens, logits.shape[:-1])


def fused_linear_cross_entropy(
    merged: Op, op: Op, *args: Any
) -> tuple[Tensor | None, ...]:
    """`merged` is that of `_axes`, whose copy is an op with a rule here."""
    x, weight, target, bias, ce_weight, *options, _, limit = args[:12]
    name = "fused_linear_cross_entropy"
    # A rank that alone found a wrong shape would leave the others waiting.
    _library.require_rank(name, "weight", weight, 2)
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ArgumentError(
            f"{name}: to go with 'weight', 'bias' must have the shape "
            f"{list(weight.shape[:1])}, but has {list(bias.shape)}"
        )
    classes = _Classes(weight, 0, x, *args)
    own_x = classes.of_rows(x)
    own_weight, own_bias = classes.of_parameter(weight), classes.of_parameter(bias)
    predicted: list[DTensor | None] = []

    def run(own: Tensor, ce_weight: Tensor | None, *options: Any) -> Any:
        rows, labels = (merged(t, 0, x.ndim - 1) for t in (own_x, own))
        inputs = rows, own_weight, labels, own_bias, ce_weight, *options
        if classes.are_split:
            results: Any = _class_shards.linear_loss(classes, *inputs, limit, args[12])
        else:
            results = op(*inputs, True, limit, *args[12:])
        # The predicted tokens are the only other result that a caller sees.
        loss, z_loss, tokens = (
            y if y is None or y.ndim == 0 else y.view(own.shape) for y in results[:3]
        )
        predicted.append(
            None if tokens is None else classes.rows.join(tokens, target.shape)
        )
        return loss, z_loss

    losses = _loss_over_rows(classes.rows, run, target, ce_weight, *options)
    # A result for each row is sharded as the rows of `x` came.
    given = classes.rows.shards_of(x, range(x.ndim - 1))
    return tuple(
        y.redistribute(placements=given) if y is not None and y.ndim else y
        for y in (*losses, *predicted)
    )
