"""The functions that an array also has as methods. `Tensor` has their types."""

from collections.abc import Callable
from typing import Any

from tilewright._lang import creation, elementwise, reductions, shapes
from tilewright._lang.intrinsics import kind
from tilewright._lang.tensor import Tensor


def flatten(x: Tensor) -> Tensor:
    return shapes.reshape(x, -1)


def reshape(x: Tensor, *shape: Any) -> Tensor:
    is_tuple = len(shape) == 1 and kind(shape[0]) == "tuple"
    return shapes.reshape(x, shape[0] if is_tuple else shape)


_REDUCTIONS = "all any argmax argmin max mean min prod std sum var"

METHODS: dict[str, Callable[..., Tensor]] = {
    "abs": elementwise.abs,
    "astype": creation.astype,
    "clip": elementwise.clip,
    "flatten": flatten,
    "reshape": reshape,
    "squeeze": shapes.squeeze,
    **{name: getattr(reductions, name) for name in _REDUCTIONS.split()},
}
