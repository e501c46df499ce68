import math
import operator
from collections.abc import Sequence
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty, is_torch
from tilewright._register import register
from tilewright.ops import _dtensor, _library

_NAME = "repeat_interleave"


def _fold(rank: int, dim: int | None) -> tuple[int, int, int]:
    """How many axes lie before, on and after the one that repeats."""
    if dim is None or rank == 0:
        return 0, rank, 0
    return dim, 1, rank - dim - 1


def _forward(x: Tensor, repeats: int, dim: int | None) -> Tensor:
    shape = list(x.shape) if dim is not None else [math.prod(x.shape)]
    shape[dim or 0] *= repeats
    return _library.kernel(_NAME)(
        View(x, _fold(len(x.shape), dim), bits=True),
        repeats,
        out=View(empty(x, shape), _fold(len(shape), dim), bits=True),
    )


def _as_real(tensor: Tensor, dim: int | None) -> View:
    import torch

    outer, middle, inner = _fold(tensor.ndim, dim)
    if tensor.is_complex():
        return View(torch.view_as_real(tensor), (outer, middle, inner + 1))
    return View(tensor, (outer, middle, inner))


def _backward(
    shape: Sequence[int], repeats: int, dim: int | None, dy: Tensor
) -> Tensor:
    dx = empty(dy, shape)
    kernel = _library.kernel(_NAME, "repeat_interleave_backward")
    kernel(_as_real(dy, dim), repeats, out=_as_real(dx, dim))
    return dx


def _double_backward(repeats: int, dim: int | None, ddx: Tensor) -> tuple[Any, ...]:
    return None, None, None, _op(ddx, repeats, dim)


_op = register(
    "tilewright::repeat_interleave",
    _forward,
    save=lambda inputs, y: (inputs[0].shape, *inputs[1:]),
    backward=register(
        "tilewright::repeat_interleave_backward",
        _backward,
        save=lambda inputs, dx: inputs[1:3],
        backward=_double_backward,
    ),
    sharded=_dtensor.rule("repeat_interleave"),
)


def _integer(name: str, value: Any) -> int:
    # A symbolic size must stay symbolic, and a tensor would synchronize.
    if isinstance(value, int) or type(value).__name__ == "SymInt":
        return value
    if is_torch(value) or not hasattr(value, "__index__"):
        raise ArgumentError(
            f"{_NAME}: '{name}' must be an int, but is a {type(value).__name__}"
        )
    return operator.index(value)


def repeat_interleave(
    x: Tensor, repeats: int, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeats each element of `x` along `dim`, or of the flattened `x`.

    `output_size`, if given, must be the result's size along that axis.
    """
    shape = _library.shape_of(_NAME, "x", x)
    repeats = _integer("repeats", repeats)
    if repeats < 0:
        raise ArgumentError(f"{_NAME}: 'repeats' must be at least 0, but is {repeats}")
    if dim is not None:
        dim = _integer("dim", dim)
        if not -len(shape) <= dim < len(shape):
            raise ArgumentError(
                f"{_NAME}: 'dim' must be an axis of 'x', which has "
                f"{len(shape)}, but is {dim}"
            )
        dim %= len(shape)
    if output_size is not None:
        size = repeats * (math.prod(shape) if dim is None else shape[dim])
        if output_size != size:
            raise ArgumentError(
                f"{_NAME}: 'output_size' must be {size}, but is {output_size}"
            )
    return _op(x, repeats, dim)
