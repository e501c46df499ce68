from collections.abc import Sequence
from typing import Any

from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty, is_torch
from tilewright._register import register
from tilewright.ops import _axes, _dtensor, _library, _losses, _soft_cross_entropy

_FILE = "cross_entropy"


def _forward(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    z_loss: bool,
    keep: bool,
) -> tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]:
    options = ignore_index, reduction, label_smoothing, lse_square_scale, softcap
    out = (
        *_losses.allocate(_FILE, "logits", logits, reduction, z_loss),
        # The backward's `stats`, and `scales`, which only a reduced loss has.
        *_library.wanted(keep, keep and _losses.is_reduced(reduction)),
    )
    inputs = _losses.as_rows(logits), _losses.per_row(target), weight
    return _library.kernel(_FILE)(*inputs, *options, out=out)


def _gradient(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    stats: Tensor,
    scales: Tensor | None,
    dloss: Tensor | None,
    dz_loss: Tensor | None,
) -> Tensor:
    options = ignore_index, reduction, label_smoothing, lse_square_scale, softcap
    saved = _losses.as_rows(stats), empty(stats, [2]) if scales is None else scales
    upstream = _losses.per_row(dloss), _losses.per_row(dz_loss)
    inputs = _losses.as_rows(logits), _losses.per_row(target), weight
    dlogits = _losses.as_rows(empty(logits, logits.shape))
    return _library.kernel(_FILE, "cross_entropy_backward")(
        *inputs, *options, *saved, *upstream, out=dlogits
    )


def _predict(logits: Tensor, target: Tensor | None, ignore_index: int) -> Tensor:
    tokens = empty(logits, logits.shape[:-1], "i64")
    return _library.kernel("predicted_tokens")(logits, target, ignore_index, out=tokens)


def _with_grad(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    z_loss: bool,
    grad_scale: float | Tensor,
    out: Tensor | None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    options = ignore_index, reduction, label_smoothing, lse_square_scale, softcap
    outputs = *_losses.allocate(_FILE, "logits", logits, reduction, z_loss), out
    loss, z, dlogits = _library.kernel(_FILE, "cross_entropy_with_grad")(
        logits, target, weight, *options, grad_scale, out=outputs
    )
    # A PyTorch op may not return one of its arguments.
    return loss, z, dlogits if out is None else None


def _save(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, ...]:
    return *inputs[:8], *outputs[2:]


def _backward(*args: Any) -> Tensor:
    # The last two are for `stats` and `scales`, which no caller sees.
    return _gradient_op(*args[:-2])


_op = register(
    "tilewright::cross_entropy",
    _forward,
    save=_save,
    backward=_backward,
    sharded=_dtensor.rule("cross_entropy"),
)
_gradient_op = register("tilewright::cross_entropy_backward", _gradient)
_predict_op = register(
    "tilewright::predicted_tokens", _predict, sharded=_dtensor.rule("predicted_tokens")
)
_with_grad_op = register(
    "tilewright::cross_entropy_with_grad", _with_grad, mutates=["out"]
)


def cross_entropy(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    lse_square_scale: float = 0.0,
    softcap: float | None = None,
    return_z_loss: bool = False,
    return_predicted_tokens: bool = False,
) -> Any:
    """The f32 loss of `[V]` or `[N, V, ...]` logits, against classes or probabilities.

    Returns the loss, or a tuple of it and the others that are asked for: `z_loss`,
    then each row's likeliest class.
    """
    options = _losses.options(
        _FILE,
        ignore_index,
        reduction,
        label_smoothing,
        lse_square_scale,
        softcap,
        return_z_loss,
    )
    shape = _library.shape_of(_FILE, "logits", logits)
    if not shape:
        raise ArgumentError(f"{_FILE}: 'logits' must have an axis, but has none")
    is_float = "float" in str(getattr(target, "dtype", ""))
    is_soft = is_float and len(target.shape) == len(shape)
    _losses.check_target(
        _FILE, "logits", target, shape if is_soft else shape[:-1][:1] + shape[2:]
    )
    if len(shape) > 2:
        classes_last = [0, *range(2, len(shape)), 1]
        logits = _axes.permuted(logits, classes_last)
        target = _axes.permuted(target, classes_last) if is_soft else target
    if is_soft:
        loss, z_loss = _soft_cross_entropy.op(logits, target, weight, *options[1:])
    else:
        keep = is_torch(logits) and not _library.runs_directly(logits, target, weight)
        keep = keep or _library.is_compiling(logits)
        loss, z_loss, _, _ = _op(logits, target, weight, *options, keep)
    tokens = None
    if return_predicted_tokens:
        plain = logits.detach() if is_torch(logits) else logits
        tokens = _predict_op(plain, None if is_soft else target, ignore_index)
    return _losses.results(loss, z_loss if return_z_loss else None, tokens)


def cross_entropy_with_grad(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    lse_square_scale: float = 0.0,
    softcap: float | None = None,
    return_z_loss: bool = False,
    grad_scale: float | Tensor = 1.0,
    out: Tensor | None = None,
) -> tuple[Any, ...]:
    """`cross_entropy` and its gradient, from one read and one write.

    Returns `(loss, dlogits)`, or `(loss, z_loss, dlogits)` if `return_z_loss`.
    `dlogits` is the gradient of `grad_scale * loss.sum()`, written to `out` if
    given, which may be the logits. Autograd does not record this op.
    """
    options = _losses.options(
        _FILE,
        ignore_index,
        reduction,
        label_smoothing,
        lse_square_scale,
        softcap,
        return_z_loss,
    )
    args: tuple[Any, ...] = logits, target, weight, *options, grad_scale, out
    loss, z_loss, dlogits = _with_grad_op(
        *_library.detached("cross_entropy_with_grad", *args)
    )
    dlogits = dlogits if out is None else out
    return (loss, z_loss, dlogits) if return_z_loss else (loss, dlogits)
