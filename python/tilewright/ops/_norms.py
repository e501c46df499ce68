from collections.abc import Sequence
from typing import Any

from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _axes, _dtensor, _library


def _rms(
    x: Tensor, weight: Tensor | None, residual: Tensor | None, eps: float, offset: float
) -> tuple[Tensor, Tensor | None]:
    out = _library.wanted(True, residual is not None)
    return _library.kernel("rms_norm")(x, weight, residual, eps, offset, out=out)


def _save_sum(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, ...]:
    x, weight, residual, eps, offset = inputs
    return x if residual is None else outputs[1], weight, eps, offset


def rms_backward(
    h: Tensor,
    weight: Tensor | None,
    eps: float,
    offset: float,
    dy: Tensor | None,
    dh: Tensor | None,
    *,
    needed: Sequence[bool],
) -> tuple[Any, ...]:
    """`x` and the residual share one gradient, that of their sum `h`."""
    dx, dweight, *_ = _library.kernel("rms_norm")._gradients(
        (h, weight, None, eps, offset),
        (_library.or_zeros(dy, h), dh),
        (needed[0] or needed[2], needed[1], False, False, False),
    )
    return dx, dweight, dx


def _layer(x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    return _library.kernel("layer_norm")(x, weight, bias, eps)


rms_op = register(
    "tilewright::rms_norm",
    _rms,
    save=_save_sum,
    backward=rms_backward,
    sharded=_dtensor.rule("rms_norm"),
)
_layer_op = register(
    "tilewright::layer_norm",
    _layer,
    backward=_library.derived("layer_norm"),
    autocast="float32",
    sharded=_dtensor.rule("by_rows"),
)


def rms_norm(
    x: Tensor,
    weight: Tensor | None = None,
    eps: float = 1e-6,
    *,
    offset: float = 0.0,
    residual: Tensor | None = None,
) -> Any:
    """`h * rsqrt(mean(h^2) + eps) * (offset + weight)`, on the last axis of `h = x`.

    With a residual, `h = x + residual`, and the result is `(y, h)`.
    """
    if residual is not None:
        _library.require_alike("rms_norm", x=x, residual=residual)
    y, h = rms_op(x, weight, residual, float(eps), float(offset))
    return y if residual is None else (y, h)


def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """As in `torch.nn.functional`."""
    shape = _library.shape_of("layer_norm", "x", x)
    last = (
        (*normalized_shape,)
        if isinstance(normalized_shape, Sequence)
        else (normalized_shape,)
    )
    for name, tensor in [("x", x), ("weight", weight), ("bias", bias)]:
        own = last if tensor is None else _library.shape_of("layer_norm", name, tensor)
        if not last or (own[-len(last) :] if name == "x" else own) != last:
            raise ArgumentError(
                f"layer_norm: '{name}' must {'end in' if name == 'x' else 'have'} "
                f"'normalized_shape', {list(last)}, but its shape is {list(own)}"
            )
    flat = [
        None if t is None else _axes.merged(t, len(t.shape) - len(last), len(t.shape))
        for t in (x, weight, bias)
    ]
    y = _layer_op(*flat, float(eps))
    return y if len(last) == 1 else y.reshape(shape)
