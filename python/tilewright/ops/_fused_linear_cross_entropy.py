import sys
from collections.abc import Sequence
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, is_torch
from tilewright._register import register
from tilewright.ops import _axes, _dtensor, _library, _losses

_NAME = "fused_linear_cross_entropy"
SCRATCH_LIMIT = 1 << 30


def _with_grad(
    x: Tensor,
    weight: Tensor,
    target: Tensor,
    bias: Tensor | None,
    ce_weight: Tensor | None,
    ignore_index: int,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    z_loss: bool,
    scratch_limit: int,
    predicts: bool,
    for_x: bool,
    for_weight: bool,
    for_bias: bool,
) -> tuple[
    Tensor,
    Tensor | None,
    Tensor | None,
    Tensor,
    Tensor | None,
    Tensor | None,
    Tensor | None,
    Tensor | None,
    Tensor | None,
]:
    """Both losses, the predicted tokens, and then what only the backward sees."""
    options = ignore_index, reduction, label_smoothing, lse_square_scale, softcap
    in_units = (for_x or for_weight or for_bias) and str(x.dtype) == "torch.float16"
    out = (
        *_losses.allocate(_NAME, "x", x, reduction, z_loss),
        *_library.wanted(True, _losses.is_reduced(reduction), False, predicts),
        *_library.wanted(for_x, for_weight, for_bias, in_units),
    )
    kernel = _library.kernel(_NAME, f"{_NAME}_with_grad")
    loss, z, stats, scales, _, tokens, dx, dweight, dbias, units = kernel(
        x, weight, target, bias, ce_weight, *options, scratch_limit, out=out
    )
    return loss, z, tokens, stats, scales, dx, dweight, dbias, units


def _forward(
    x: Tensor,
    weight: Tensor,
    target: Tensor,
    bias: Tensor | None,
    ce_weight: Tensor | None,
    ignore_index: int,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    z_loss: bool,
    scratch_limit: int,
    keep: bool,
) -> tuple[Tensor, Tensor | None, Tensor, Tensor | None, Tensor | None]:
    """The operator that graphs traced with release 0.1 name. It keeps no logits."""
    options = ignore_index, reduction, label_smoothing, lse_square_scale, softcap
    inputs = x, weight, target, bias, ce_weight
    loss, z, _, stats, scales, *_ = _with_grad(
        *inputs, *options, z_loss, scratch_limit, False, False, False, False
    )
    return loss, z, stats, scales, None


def _gradients(
    x: Tensor,
    weight: Tensor,
    target: Tensor,
    bias: Tensor | None,
    ce_weight: Tensor | None,
    ignore_index: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    scratch_limit: int,
    stats: Tensor,
    scales: Tensor | None,
    dloss: Tensor | None,
    dz_loss: Tensor | None,
    for_x: bool,
    for_weight: bool,
    for_bias: bool,
    logits: Tensor | None,
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    inputs = x, weight, target, bias, ce_weight
    options = ignore_index, label_smoothing, lse_square_scale, softcap, scratch_limit
    saved = stats, scales, logits
    upstream = _losses.per_row(dloss), _losses.per_row(dz_loss)
    out = _library.wanted(for_x, for_weight, for_bias)
    kernel = _library.kernel(_NAME, "fused_linear_cross_entropy_backward")
    return kernel(*inputs, *options, *saved, *upstream, out=out)


def _rescale(x: Tensor, by: Tensor, unit: Tensor | None) -> Tensor:
    kernel = _library.kernel(_NAME, f"{_NAME}_rescale")
    return kernel(x, by, False, 1.0 if unit is None else unit)


class _Early:
    """Whether the gradients that the forward made are still as it made them."""

    intact = True

    def times(
        self, dloss: Tensor, gradients: Sequence[Any], units: Tensor | None
    ) -> list[Tensor | None]:
        pairs = zip(gradients, [None] * 3 if units is None else units, strict=True)
        if not _library.runs_directly(dloss, *gradients):
            return [None if x is None else _rescale_op(x, dloss, u) for x, u in pairs]
        self.intact = False
        kernel = _library.kernel(_NAME, f"{_NAME}_rescale")
        # A write through a `View` keeps the version, so a second backward may begin.
        return [
            None
            if x is None
            else kernel(x, dloss, True, 1.0 if unit is None else unit, out=View(x))
            for x, unit in pairs
        ]


def _save(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, ...]:
    return _Early(), *inputs[:12], *outputs[3:]


def _backward(early: _Early, *args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
    *same, _, label_smoothing, lse_square_scale, softcap, _, limit = args[:12]
    stats, scales, *made, units, dloss, dz_loss = args[12:20]
    wanted = needed[0], needed[1], needed[3]
    if (
        early.intact
        and dloss is not None
        and (dz_loss is None or lse_square_scale == 0)
        and all(x is not None for x, wants in zip(made, wanted, strict=True) if wants)
    ):
        dx, dweight, dbias = early.times(dloss, made, units)
    else:
        options = label_smoothing, lse_square_scale, softcap, limit
        dx, dweight, dbias = _gradients_op(
            *same, *options, stats, scales, dloss, dz_loss, *wanted, None
        )
    return dx, dweight, None, dbias


def _define(name: str, forward: Any, save: Any) -> Any:
    return register(
        f"tilewright::{name}",
        forward,
        save=save,
        backward=_backward,
        autocast="lower",
        uncast=["ce_weight"],
        sharded=_dtensor.rule(_NAME, _axes.merged),
    )


_define(
    _NAME,
    _forward,
    lambda inputs, outputs: _save(inputs, [None, *outputs, None, None, None]),
)
_op = _define(f"{_NAME}_with_grad", _with_grad, _save)
_gradients_op = register(f"tilewright::{_NAME}_backward", _gradients)
_rescale_op = register(f"tilewright::{_NAME}_rescale", _rescale)


def _makes_gradients_early(
    x: Tensor, reduction: int, lse_square_scale: float, return_z_loss: bool
) -> bool:
    """Whether to make them beside the loss, before its own gradient is known."""
    if not _losses.is_reduced(reduction) or not is_torch(x):
        return False
    if lse_square_scale == 0:
        return True
    # A traced backward always gets a gradient for the z-loss.
    if return_z_loss and _library.is_compiling(x):
        return False
    torch = sys.modules["torch"]
    lowered = _library.autocasts(x)
    dtype = torch.get_autocast_dtype(x.device.type) if lowered else x.dtype
    # No bound on a z-loss's gradient is known in time to choose the units of an f16.
    return dtype != torch.float16


def fused_linear_cross_entropy(
    x: Tensor,
    weight: Tensor,
    target: Tensor,
    bias: Tensor | None = None,
    ce_weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    lse_square_scale: float = 0.0,
    softcap: float | None = None,
    return_z_loss: bool = False,
    scratch_limit: int = SCRATCH_LIMIT,
    return_predicted_tokens: bool = False,
) -> Any:
    """`cross_entropy(x weight^T + bias, target)`, for `[..., H]` and `[V, H]`.

    It works in chunks, whose logits take at most `scratch_limit` bytes.
    """
    options = _losses.options(
        _NAME,
        ignore_index,
        reduction,
        label_smoothing,
        lse_square_scale,
        softcap,
        return_z_loss,
    )
    if not isinstance(scratch_limit, int) or scratch_limit < 0:
        raise ArgumentError(
            f"{_NAME}: 'scratch_limit' must be an int of at least 0, "
            f"but is {scratch_limit!r}"
        )
    shape = _library.shape_of(_NAME, "x", x)
    if not shape:
        raise ArgumentError(f"{_NAME}: 'x' must have an axis, but has none")
    rows = shape[:-1]
    if len(rows) != 1:
        _losses.check_target(_NAME, "x", target, rows)
    # The rows of a DTensor can be merged only within each shard, which its rule does.
    merges = len(rows) != 1 and not (_dtensor.is_one(x) or _dtensor.is_one(target))
    if merges:
        x, target = (_axes.merged(t, 0, len(rows)) for t in (x, target))
    inputs = x, weight, target, bias, ce_weight
    predicts = bool(return_predicted_tokens)
    early = _makes_gradients_early(x, options[1], lse_square_scale, return_z_loss)
    wanted = [early and _library.needs_gradient(t) for t in (x, weight, bias)]
    loss, z_loss, tokens, *_ = _op(*inputs, *options, scratch_limit, predicts, *wanted)
    z_loss = z_loss if return_z_loss else None
    if merges:
        tokens = tokens.reshape(rows) if predicts else None
        if reduction == "none":
            loss, z_loss = (y if y is None else y.reshape(rows) for y in (loss, z_loss))
    return _losses.results(loss, z_loss, tokens)
