import math
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty
from tilewright._register import register
from tilewright.ops import _axes, _library

_NAME = "quantize"
# The blocks that run along rows. The others are those of the transposed matrix.
_BLOCKS = (None, None), (1, None), (1, 128), (128, 128)


def _forward(
    x: Tensor, to: str, rows: int | None, columns: int | None
) -> tuple[Tensor, Tensor]:
    rank = len(x.shape)
    q = empty(x, x.shape, to)
    if rows == 128:
        return _library.kernel(_NAME, "quantize_squares")(x, out=(View(q), True))
    leading = 0 if rows is None else rank - 1
    length = math.prod(x.shape[leading:])
    blocks = max(-(-length // columns), 1) if columns else 1
    scale = empty(x, (*x.shape[:leading], blocks), "f32")
    fold = leading, rank - leading
    _library.kernel(_NAME, "quantize_rows")(
        View(x, fold),
        columns or length,
        out=(View(q, fold), View(scale, (leading, 1))),
    )
    return q, scale


_op = register("tilewright::quantize", _forward)


def quantize(
    x: Tensor, dtype: Any, block: int | tuple[int | None, int | None] | None = None
) -> tuple[Tensor, Tensor]:
    """`x` in FP8 or int8, and the scales with which `scaled_mm` takes it.

    `block` is the rows and columns that share a scale, where None stands for all:
    (1, None), (1, 128), (128, 128), (None, 1) or (128, 1). 128 means (1, 128).
    """
    rank = len(_library.shape_of(_NAME, "x", x))
    to = _library.dtype_name(_NAME, "dtype", dtype, ("f8E4M3FN", "f8E5M2", "i8"))
    pair: Any = (None, None) if block is None else (1, 128) if block == 128 else block
    pair = tuple(pair) if isinstance(pair, (tuple, list)) else ()
    if pair not in _BLOCKS and pair[::-1] not in _BLOCKS:
        raise ArgumentError(
            f"{_NAME}: 'block' must be None, 128, (1, None), (1, 128), (128, 128), "
            f"(None, 1) or (128, 1), but is {block!r}"
        )
    if pair == (None, None):
        q, scale = _op(x, to, None, None)
        return q, scale.reshape(())
    if rank != 2 and (pair[0] != 1 or rank == 0):
        raise ArgumentError(
            f"{_NAME}: for blocks of {pair}, 'x' must be a matrix, but has {rank} axes"
        )
    if pair in _BLOCKS:
        return _op(x, to, *pair)
    q, scale = _op(_axes.permuted(x, (1, 0)), to, *pair[::-1])
    return _axes.permuted(q, (1, 0)), _axes.permuted(scale, (1, 0))
