import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError, check
from tilewright._frameworks import Tensor, empty, is_torch
from tilewright._register import register
from tilewright.ops import _dtensor, _library

_NAME = "repeat_interleave"
_EACH = "repeat_each"


def _fold(rank: int, dim: int | None) -> tuple[int, int, int]:
    """How many axes lie before, on and after the one that repeats."""
    if dim is None or rank == 0:
        return 0, rank, 0
    return dim, 1, rank - dim - 1


def _folded(x: Tensor, dim: int | None, size: int) -> tuple[View, View]:
    """`x` and a new result, which has this `size` along the axis that repeats."""
    shape = [size] if dim is None else [*x.shape[:dim], size, *x.shape[dim + 1 :]]
    return (
        View(x, _fold(len(x.shape), dim), bits=True),
        View(empty(x, shape), _fold(len(shape), dim), bits=True),
    )


def _extent(x: Tensor, dim: int | None) -> int:
    return math.prod(x.shape) if dim is None else x.shape[dim]


def _forward(x: Tensor, repeats: int, dim: int | None) -> Tensor:
    source, out = _folded(x, dim, repeats * _extent(x, dim))
    return _library.kernel(_NAME)(source, repeats, out=out)


def _each(x: Tensor, repeats: Tensor, dim: int | None, size: int) -> Tensor:
    source, out = _folded(x, dim, size)
    return _library.kernel(_EACH)(source, repeats, out=out)


def _size(repeats: Tensor) -> Tensor:
    return _library.kernel(_EACH, f"{_EACH}_size")(repeats)


def _as_real(tensor: Tensor, dim: int | None) -> View:
    outer, middle, inner = _fold(tensor.ndim, dim)
    if is_torch(tensor) and tensor.is_complex():
        import torch

        return View(torch.view_as_real(tensor), (outer, middle, inner + 1))
    return View(tensor, (outer, middle, inner))


def _backward(
    shape: Sequence[int], repeats: int, dim: int | None, dy: Tensor
) -> Tensor:
    dx = empty(dy, shape)
    kernel = _library.kernel(_NAME, "repeat_interleave_backward")
    kernel(_as_real(dy, dim), repeats, out=_as_real(dx, dim))
    return dx


def _each_backward(
    shape: Sequence[int], repeats: Tensor, dim: int | None, size: int, dy: Tensor
) -> Tensor:
    dx = empty(dy, shape)
    kernel = _library.kernel(_EACH, f"{_EACH}_backward")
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
_each_op: Callable[..., Any] = register(
    f"tilewright::{_EACH}",
    _each,
    save=lambda inputs, y: (inputs[0].shape, *inputs[1:]),
    backward=register(
        f"tilewright::{_EACH}_backward",
        _each_backward,
        save=lambda inputs, dx: inputs[1:4],
        backward=lambda *args: (*[None] * 4, _each_op(args[3], *args[:3])),
    ),
    sharded=_dtensor.rule(_EACH),
)
_size_op = register(
    f"tilewright::{_EACH}_size", _size, sharded=_dtensor.rule("replicated")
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


def _is_counts(repeats: Any) -> bool:
    """Another framework's 0-d array is read as an int."""
    if isinstance(repeats, int):
        return False
    return is_torch(repeats) or getattr(repeats, "ndim", 0) > 0


def _by_counts(x: Tensor, repeats: Tensor, dim: int | None, size: int | None) -> Tensor:
    extent, shape = _extent(x, dim), tuple(repeats.shape)
    if len(shape) > 1 or (shape and shape[0] != 1 and shape[0] != extent):
        raise ArgumentError(
            f"{_NAME}: 'repeats' must have the shape [{extent}], [1] or [], "
            f"but has {list(shape)}"
        )
    _library.dtype_name(_NAME, "repeats", repeats.dtype, ["i64", "i32"])
    repeats = _library.expanded(repeats, (extent,))
    if size is None:
        is_traced = _library.is_compiling(x)
        if not is_traced and _library.is_capturing(x):
            raise ArgumentError(
                f"{_NAME}: with a tensor of 'repeats', 'output_size' must be given "
                "during graph capture, but is None"
            )
        size = _size_op(repeats).item()
        if not is_traced:
            check()
    # `jit.trace` gives sizes as tensors.
    elif (size if is_torch(size) else _integer("output_size", size)) < 0:
        raise ArgumentError(f"{_NAME}: 'output_size' must be at least 0, but is {size}")
    return _each_op(x, repeats, dim, size)


def repeat_interleave(
    x: Tensor,
    repeats: int | Tensor,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each element of `x` along `dim`, or of the flattened `x`.

    `repeats` is one count, or a tensor with one for each element. `output_size`, if
    given, must be the result's size along that axis. Without it, a call with a tensor
    of counts waits for the GPU.
    """
    shape = _library.shape_of(_NAME, "x", x)
    if dim is not None:
        dim = _integer("dim", dim)
        if not -len(shape) <= dim < len(shape):
            raise ArgumentError(
                f"{_NAME}: 'dim' must be an axis of 'x', which has "
                f"{len(shape)}, but is {dim}"
            )
        dim %= len(shape)
    if _is_counts(repeats):
        return _by_counts(x, repeats, dim, output_size)
    repeats = _integer("repeats", repeats)
    if repeats < 0:
        raise ArgumentError(f"{_NAME}: 'repeats' must be at least 0, but is {repeats}")
    if output_size is not None and output_size != (size := repeats * _extent(x, dim)):
        raise ArgumentError(
            f"{_NAME}: 'output_size' must be {size}, but is {output_size}"
        )
    return _op(x, repeats, dim)
