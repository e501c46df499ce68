import math
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty
from tilewright._register import register
from tilewright.ops import _library

_NAME = "scaled_mm"
_OPERANDS = "f8E4M3FN", "f8E5M2", "i8"
# So many products of int8 cannot overflow an int32.
_MOST_EXACT_DEPTH = 2**17 - 1


def _forward(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, to: str) -> Tensor:
    is_exact = (
        _library.dtype_name(_NAME, "a", a.dtype, _OPERANDS) == "i8"
        and _library.dtype_name(_NAME, "b", b.dtype, _OPERANDS) == "i8"
        and b.shape[0] <= _MOST_EXACT_DEPTH
        and scale_a.shape[-1] == scale_b.shape[0] == 1
        and math.prod(scale_a.shape) in (1, math.prod(a.shape[:-1]))
        and scale_b.shape[-1] in (1, b.shape[-1])
    )
    kernel = _library.kernel(_NAME, "scaled_mm_int8" if is_exact else _NAME)
    c = empty(a, (*a.shape[:-1], b.shape[-1]), to)
    return kernel(a, b, scale_a, scale_b, out=View(c))


_op = register("tilewright::scaled_mm", _forward)


def _as_matrix(name: str, scale: Tensor) -> Tensor:
    shape = _library.shape_of(_NAME, name, scale)
    if len(shape) >= 2:
        return scale
    if math.prod(shape) != 1:
        raise ArgumentError(
            f"{_NAME}: '{name}' must be one number or a matrix, such as [rows, 1] or "
            f"[1, columns], but its shape is {list(shape)}"
        )
    return scale.reshape((1, 1))


def scaled_mm(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out_dtype: Any
) -> Tensor:
    """`(a * scale_a) @ (b * scale_b)`, for operands of FP8 or int8.

    A scale's shape says whether it is for the tensor, for each row of `a` or column
    of `b`, or for each block of 128.
    """
    left, right = _library.shape_of(_NAME, "a", a), _library.shape_of(_NAME, "b", b)
    if not left or len(right) != 2:
        raise ArgumentError(
            f"{_NAME}: 'a' must be [..., K] and 'b' [K, N], but their shapes are "
            f"{list(left)} and {list(right)}"
        )
    to = _library.dtype_name(_NAME, "out_dtype", out_dtype, ("f32", "f16", "bf16"))
    return _op(a, b, _as_matrix("scale_a", scale_a), _as_matrix("scale_b", scale_b), to)
