from collections.abc import Sequence
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty, is_torch
from tilewright._register import register
from tilewright.ops import _dtensor, _library

_NAME = "fused_rotary_position_embedding"

_Rotated = tuple[Tensor, Tensor | None, Tensor | None]


def _tables(sin: Tensor | None, cos: Tensor | None) -> tuple[Any, Any, int]:
    """Each as one matrix of all its batch's rows, and the size of that batch."""
    if sin is None or cos is None:
        return sin, cos, 1
    batch, rows, sin = _table("sin", sin)
    *found, cos = _table("cos", cos)
    if found != [batch, rows]:
        raise ArgumentError(
            f"{_NAME}: 'cos' must have the batch and rows of 'sin', "
            f"{[batch, rows]}, but has {found}"
        )
    return sin, cos, batch


def _table(name: str, table: Tensor) -> tuple[int, int, Any]:
    shape = _library.shape_of(_NAME, name, table)
    if len(shape) == 2:
        return 1, shape[0], table
    if len(shape) == 3 or (len(shape) == 4 and shape[2] == 1):
        return shape[0], shape[1], View(table, (len(shape) - 1, 1))
    raise ArgumentError(
        f"{_NAME}: '{name}' must have shape [L, R], [B, L, R] or [B, L, 1, R], "
        f"but has {list(shape)}"
    )


def _rotate(
    q: Tensor,
    k: Tensor | None,
    v: Tensor | None,
    sin: Tensor | None,
    cos: Tensor | None,
    position_ids: Tensor | None,
    adjacent: bool,
    time_major: bool,
    base: float,
    transpose: bool,
) -> _Rotated:
    sin, cos, tables = _tables(sin, cos)
    if getattr(position_ids, "ndim", None) == 1:
        position_ids = View(position_ids, (0, 1))
    options = sin, cos, position_ids, tables, adjacent, transpose, base
    kernel = _library.kernel("rope_general")

    results: list[Any] = [None] * 3
    # A launch takes the tensors of one dtype, and needs a q, which any may be.
    launches: dict[Any, tuple[list[View | None], list[View | None]]] = {}
    tensors: tuple[Any, ...] = q, k, v
    for i, x in enumerate(tensors):
        if x is None and i > 0:
            continue
        shape = _library.shape_of(_NAME, "qkv"[i], x)
        results[i] = empty(x, shape)
        place = i
        if x.dtype not in launches:
            launches[x.dtype], place = ([None] * 3, [None] * 3), 0
            if i > 0:
                _check_like_q("qkv"[i], shape, tuple(q.shape))
        inputs, outputs = launches[x.dtype]
        inputs[place] = View(x, swap=time_major)
        outputs[place] = View(results[i], swap=time_major)
    for inputs, outputs in launches.values():
        kernel(*inputs, *options, out=outputs)
    return results[0], results[1], results[2]


def _check_like_q(name: str, shape: tuple[int, ...], of_q: tuple[int, ...]) -> None:
    if shape[:2] + shape[3:] != of_q[:2] + of_q[3:]:
        raise ArgumentError(
            f"{_NAME}: '{name}' must have the shape of 'q', {list(of_q)}, but for "
            f"its heads, but has {list(shape)}"
        )


def _check_dtype(name: str, x: Tensor, other_name: str, other: Tensor) -> None:
    """Autocast leaves a model's tensors in mixed dtypes. Elsewhere that is a slip."""
    if is_torch(x) != is_torch(other) or not hasattr(other, "dtype"):
        return
    if getattr(x, "dtype", other.dtype) != other.dtype and not _library.autocasts(x):
        raise ArgumentError(
            f"{_NAME}: '{name}' must have the dtype of '{other_name}', "
            f"{other.dtype}, outside autocast, but has {x.dtype}"
        )


def _backward(options: Sequence[Any], *args: Any) -> tuple[Any, ...]:
    tables, grads = args[:3], args[3:]
    *same, transpose = options
    # The op needs a q, and treats all three alike: those with a gradient go first.
    given = [grad for grad in grads if grad is not None]
    given += [None] * (3 - len(given))
    results = iter(_op(*given, *tables, *same, not transpose))
    return tuple(None if grad is None else next(results) for grad in grads)


_op = register(
    "tilewright::rope",
    _rotate,
    save=lambda inputs, outputs: (inputs[6:], *inputs[3:6]),
    backward=_backward,
    sharded=_dtensor.rule("rope"),
)


def fused_rotary_position_embedding(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> _Rotated:
    """Rotates `q`, `k` and `v` by position, as PaddlePaddle's op does.

    They are `[B, S, H, D]`, or `[S, B, H, D]` if `time_major`. Beware that
    `use_neox_rotary_style=True` pairs adjacent elements and False pairs the two
    halves: that is Paddle's meaning, and the reverse of other libraries'.

    The tables are `[L, R]`, `[B, L, R]` or `[B, L, 1, R]`, and only the first R
    elements of a head turn. `position_ids` is `[S]` or `[B, S]`. Either B may be 1.
    """
    if k is not None:
        _check_dtype("k", k, "q", q)
    if v is not None:
        _check_dtype("v", v, "q", q)
    if cos is not None:
        _check_dtype("cos", cos, "sin", sin)
    adjacent, time_major = bool(use_neox_rotary_style), bool(time_major)
    return _op(
        q, k, v, sin, cos, position_ids, adjacent, time_major, rotary_emb_base, False
    )
