import math
import warnings
from collections.abc import Sequence
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError, check
from tilewright._frameworks import Tensor, empty, is_torch
from tilewright._lang.creation import empty as allocate
from tilewright._lang.creation import ones
from tilewright._lang.dtypes import float32, float64
from tilewright._lang.elementwise import maximum
from tilewright._lang.function import op
from tilewright._lang.kernels import grid, tiles
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _is_real(x: Tensor) -> bool:
    """Whether it has data, rather than only a shape."""
    if not is_torch(x):
        return True
    from tilewright._torch import is_abstract

    return not is_abstract(x)


def _forward(
    x: Tensor,
    correction: float,
    fweights: Tensor | None,
    aweights: Tensor | None,
    may_wait: bool,
) -> Tensor:
    shape = _library.shape_of("cov", "x", x)
    if len(shape) > 2:
        raise ArgumentError(f"cov: 'x' must have at most 2 axes, but has {len(shape)}")
    rows, columns = shape if len(shape) == 2 else (1, math.prod(shape))
    # The result is squeezed.
    result = () if rows == 1 else (rows, rows)
    c = empty(x, result, None if "float" in str(x.dtype) else "f32")

    weighted = fweights is not None or aweights is not None
    waits = weighted and may_wait and not _library.is_capturing(x)
    _, divisor = _library.kernel("cov")(
        View(x, (1, 1) if len(shape) == 2 else (0, len(shape))),
        fweights,
        aweights,
        correction,
        out=(View(c, (1, 1) if result else (0, 0)), True if waits else None),
    )
    if _is_real(x) and (waits or not weighted):
        d = divisor.item() if waits else columns - correction
        if waits:
            check()
        if d <= 0:
            warnings.warn(
                "cov: the degrees of freedom are <= 0, so it divides by zero; "
                "use a smaller 'correction', or more observations",
                stacklevel=4,
            )
    return c


@op
def _formula(x: Any, correction: float, fweights: Any, aweights: Any) -> Any:
    """What the gradient is derived from. `x` is a matrix."""
    wide = float64 if x.dtype == float64 else float32
    rows, columns = x.shape
    scaled, centred = allocate(x.shape, wide), allocate(x.shape, wide)
    c = allocate((rows, rows), x.dtype)
    for m in tiles(rows):
        a = ones(columns, wide) if aweights is None else aweights[:].astype(wide)
        w = a if fweights is None else a * fweights[:].astype(wide)
        total = w.sum()
        v = x[m, :].astype(wide)
        v -= (v * w).sum(axis=1, keepdims=True) / total
        centred[m, :] = v
        scaled[m, :] = v * w / maximum(total - correction * (w * a).sum() / total, 0)
    for m, n in grid(tiles(rows), tiles(rows)):
        c[m, n] = scaled[m, :] @ centred[n, :].T
    return c


def _backward(
    x: Tensor,
    correction: float,
    fweights: Tensor | None,
    aweights: Tensor | None,
    _: bool,
    dc: Tensor,
    *,
    needed: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    rows, columns = x.shape if x.ndim == 2 else (1, math.prod(x.shape))
    matrix = (x.to if is_torch(x) else x.astype)(dc.dtype).reshape(rows, columns)
    args = matrix, float(correction), fweights, aweights
    dx, *_unused, da = _formula._gradients(args, [dc.reshape(rows, rows)], needed[:4])
    return None if dx is None else dx.reshape(x.shape), None, None, da


_op = register(
    "tilewright::cov", _forward, backward=_backward, sharded=_dtensor.rule("replicated")
)


def cov(
    x: Tensor,
    *,
    correction: float = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """The covariance of the rows of `x`, as `torch.cov` gives it.

    With weights, a call waits for the GPU to learn whether it must warn, except
    during graph capture and under `torch.compile`.
    """
    return _op(x, correction, fweights, aweights, not _library.is_compiling(x))
