"""Rearranging a tensor's axes, with no kernel of its framework."""

import math
from collections.abc import Sequence

from tilewright._frameworks import Tensor, is_torch
from tilewright.ops._library import expanded as expanded
from tilewright.ops._repeat_interleave import repeat_interleave


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    return x.permute(*order) if is_torch(x) else x.transpose(*order)


def broadcast(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...] | None:
    """The shape to which both broadcast, if there is one."""
    rank = max(len(a), len(b))
    left, right = ((1,) * (rank - len(shape)) + tuple(shape) for shape in (a, b))
    if any(x != y and x != 1 and y != 1 for x, y in zip(left, right, strict=True)):
        return None
    return tuple(y if x == 1 else x for x, y in zip(left, right, strict=True))


def can_merge(x: Tensor, first: int, end: int) -> bool:
    """Whether the axes from `first` up to `end` are one axis in memory."""
    strides = x.stride() if is_torch(x) else getattr(x, "strides", None)
    if strides is None:
        return True
    axes = [axis for axis in range(first, end) if x.shape[axis] != 1]
    return all(
        strides[axes[i]] == strides[axes[i + 1]] * x.shape[axes[i + 1]]
        for i in range(len(axes) - 1)
    )


def merged(x: Tensor, first: int, end: int) -> Tensor:
    """`x` with those axes as one. That is a view, if the strides allow."""
    if end - first == 1:
        return x
    shape = tuple(x.shape)
    if not can_merge(x, first, end):
        x = repeat_interleave(x, 1, -1)
    return x.reshape((*shape[:first], math.prod(shape[first:end]), *shape[end:]))
