from collections.abc import Sequence

from tilewright._C import View
from tilewright._frameworks import Tensor, empty
from tilewright._register import register
from tilewright.ops import _dtensor, _library

_NAME = "grouped_mm"


def _forward(
    x: Tensor, weights: Tensor, offsets: Tensor, rows: Tensor | None
) -> Tensor:
    y = empty(x, ((x if rows is None else rows).shape[0], weights.shape[2]))
    return _library.kernel(_NAME)(x, weights, offsets, rows, out=View(y))


def _picked_gradient(
    dy: Tensor, weights: Tensor, offsets: Tensor, rows: Tensor, count: int
) -> Tensor:
    dx = empty(dy, (count, weights.shape[1]))
    kernel = _library.kernel(_NAME, "grouped_mm_picked_gradient")
    return kernel(dy, weights, offsets, rows, out=dx)


def _weight_gradient(
    x: Tensor, dy: Tensor, offsets: Tensor, rows: Tensor | None
) -> Tensor:
    return _library.kernel(_NAME, "grouped_mm_weight_gradient")(x, dy, offsets, rows)


_dx = register("tilewright::grouped_mm_picked_gradient", _picked_gradient)
_dweights = register("tilewright::grouped_mm_weight_gradient", _weight_gradient)


def _backward(
    x: Tensor,
    weights: Tensor,
    offsets: Tensor,
    rows: Tensor | None,
    dy: Tensor,
    *,
    needed: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    dx = None
    if needed[0] and rows is None:
        dx = _op(dy, weights.mT, offsets, None)
    elif needed[0]:
        dx = _dx(dy, weights, offsets, rows, x.shape[0])
    return dx, _dweights(x, dy, offsets, rows) if needed[1] else None


_op = register(
    "tilewright::grouped_mm",
    _forward,
    backward=_backward,
    autocast="lower",
    sharded=_dtensor.rule("replicated"),
)


def grouped_mm(
    x: Tensor, weights: Tensor, offsets: Tensor, rows: Tensor | None = None
) -> Tensor:
    """Multiplies each group of rows of `x`, or of `x[rows]`, by its own weights.

    Group `e` is the rows from `offsets[e - 1]` to `offsets[e]`, and the first starts
    at 0. Rows past the last offset give zeros.
    """
    ranks = [("x", x, 2), ("weights", weights, 3), ("offsets", offsets, 1)]
    for name, tensor, rank in ranks + ([] if rows is None else [("rows", rows, 1)]):
        _library.require_rank(_NAME, name, tensor, rank)
    return _op(x, weights, offsets, rows)
