"""The losses on one rank's shard of the classes. All tensors here are local.

Each rank sums its classes into a few numbers for each row, and only those are gathered.
Every rank then has the whole loss, so the backward needs no more from the others.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from tilewright._op import Op
from tilewright.ops import _library, _losses


def _ops(file: str, other: str) -> tuple[Op, Op]:
    return _library.kernel(file), _library.kernel(file, other)


# Loaded here, as `torch.compile` can trace the call of an op but not its loading.
_HARD, _HARD_BACKWARD = _ops("cross_entropy_shard", "cross_entropy_shard_backward")
_MERGE = _library.kernel("cross_entropy_shard", "cross_entropy_merge")
_SOFT, _SOFT_BACKWARD = _ops(
    "soft_cross_entropy_shard", "soft_cross_entropy_shard_backward"
)
_LINEAR, _LINEAR_BACKWARD = _ops(
    "fused_linear_cross_entropy_shard", "fused_linear_cross_entropy_shard_backward"
)
_BEST, _BEST_MERGE = _ops("predicted_tokens_shard", "predicted_tokens_merge")

# For each loss, its backward op and the places of the inputs that have gradients.
_GRADIENTS = {
    "cross_entropy": (_HARD_BACKWARD, [0]),
    "soft_cross_entropy": (_SOFT_BACKWARD, [0, 1]),
    "fused_linear_cross_entropy": (_LINEAR_BACKWARD, [0, 1, 3]),
}


class Classes(Protocol):
    """Of `count` classes in all, this rank has some from `start` on."""

    count: int
    start: int

    def gather(self, own: Tensor) -> Tensor: ...


class _Merged(torch.autograd.Function):
    """Both losses from the shards' parts, with the gradients of the local `inputs`.

    The backward op of `name` takes those inputs, which end in the classes' weights,
    and then `options`.
    """

    @staticmethod
    def forward(
        ctx: Any,
        name: str,
        options: tuple[Any, ...],
        merging: tuple[Any, ...],
        *inputs: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        is_reduced = _losses.is_reduced(merging[5])
        out = _library.wanted(True, True, True, is_reduced)
        loss, z_loss, stats, scales = _MERGE(*merging, out=out)
        ctx.name, ctx.options = name, options
        ctx.save_for_backward(*inputs, stats, scales)
        return loss, z_loss

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dloss: Tensor, dz_loss: Tensor) -> tuple[Any, ...]:
        *inputs, stats, scales = ctx.saved_tensors
        op, places = _GRADIENTS[ctx.name]
        needed = ctx.needs_input_grad[3:]
        if needed[-1]:
            raise NotImplementedError(
                f"{ctx.name} has no gradient for the weights of the classes, which "
                "require one"
            )
        out = _library.wanted(*[needed[i] for i in places])
        made = op(*inputs, *ctx.options, stats, scales, dloss, dz_loss, out=out)
        grads = dict(zip(places, made if len(places) > 1 else [made], strict=True))
        return None, None, None, *[grads.get(i) for i in range(len(inputs))]


def _merged(
    name: str,
    inputs: Sequence[Tensor | None],
    options: tuple[Any, ...],
    parts: Tensor,
    target: Tensor,
    weight: Tensor | None,
    *merging: Any,
) -> tuple[Tensor, Tensor]:
    """From `parts` on, the arguments are those of `cross_entropy_merge`."""
    merging = parts, target, *_detached([weight]), *merging
    loss, z_loss = _Merged.apply(name, options, merging, *inputs)
    shape = () if _losses.is_reduced(merging[5]) else target.shape
    return loss.view(shape), z_loss.view(shape)


def _detached(tensors: Sequence[Tensor | None]) -> list[Any]:
    return [None if tensor is None else tensor.detach() for tensor in tensors]


def cross_entropy(
    classes: Classes, logits: Tensor, target: Tensor, weight: Tensor | None, *args: Any
) -> tuple[Tensor, Tensor]:
    ignore_index, _, smoothing, z_scale, softcap = args
    inputs, shard = (logits, target, weight), (classes.count, classes.start)
    parts = classes.gather(_HARD(*_detached(inputs), *shard, smoothing, softcap))
    options = *shard, ignore_index, smoothing, z_scale, softcap
    merging = classes.count, *args[:-1]
    return _merged("cross_entropy", inputs, options, parts, target, weight, *merging)


def soft_cross_entropy(
    classes: Classes, logits: Tensor, target: Tensor, weight: Tensor | None, *args: Any
) -> tuple[Tensor, Tensor]:
    reduction, smoothing, z_scale, softcap = args
    inputs, shard = (logits, target, weight), (classes.count, classes.start)
    parts = classes.gather(_SOFT(*_detached(inputs), *shard, smoothing, softcap))
    options = *shard, smoothing, z_scale, softcap
    # soft_cross_entropy_shard.mlir says why these give its loss.
    zeros = logits.new_zeros((), dtype=torch.int64).expand(logits.shape[:-1])
    merging = parts, zeros, None, 1, -100, reduction, 1.0, z_scale
    return _merged("soft_cross_entropy", inputs, options, *merging)


def predicted_tokens(
    classes: Classes, logits: Tensor, target: Tensor | None, ignore_index: int
) -> Tensor:
    top, best = _BEST(logits, classes.start)
    tops, bests = classes.gather(top), classes.gather(best)
    return _BEST_MERGE(tops, bests, target, ignore_index)


def linear_loss(classes: Classes, *args: Any) -> tuple[Tensor, Tensor, Tensor | None]:
    """Both losses of `fused_linear_cross_entropy`, and the predicted tokens."""
    inputs = _, _, target, _, ce_weight = args[:5]
    ignore_index, _, smoothing, z_scale, softcap, limit, predicts = args[5:]
    shard, out = (classes.count, classes.start), _library.wanted(True, predicts)
    part, best = _LINEAR(*_detached(inputs), *shard, smoothing, softcap, limit, out=out)
    parts, tokens = classes.gather(part), None
    if predicts:
        tokens = _BEST_MERGE(parts[:, 0], classes.gather(best), target, ignore_index)
    options = *shard, ignore_index, smoothing, z_scale, softcap, limit
    merging: tuple[Any, ...] = parts, target, ce_weight, classes.count, *args[5:9]
    return *_merged("fused_linear_cross_entropy", inputs, options, *merging), tokens
