from collections.abc import Sequence
from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty
from tilewright._register import register
from tilewright.ops import _library, _losses

_NAME = "fused_linear_cross_entropy"
SCRATCH_LIMIT = 1 << 30

# Rows of logits start at multiples of this many elements, for the copy engine.
_ALIGNMENT = 8
# By the size of an element. The backward splits an f32 into three bf16 parts.
_BYTES_FOR_A_LOGIT = {2: 2, 4: 10}
# Some of the classes are kept only in whole tiles. The backward takes the others
# that many at a time, which is slow if they are few.
_TILE, _FEWEST_CLASSES = 256, 2048


def _room_for_logits(x: Tensor, weight: Tensor, limit: int) -> Tensor | None:
    each = _BYTES_FOR_A_LOGIT.get(x.element_size())
    if each is None or x.ndim != 2 or getattr(weight, "ndim", None) != 2:
        # The op says what is wrong.
        return None
    (rows, width), classes = x.shape, weight.shape[0]
    padded = -(-classes // _ALIGNMENT) * _ALIGNMENT
    if rows * padded * each <= limit:
        return empty(x, (rows, padded))[:, :classes]
    # The backward then needs f32 sums of dx too.
    some = (limit - 4 * rows * width) // (rows * each) // _TILE * _TILE
    return empty(x, (rows, some)) if some >= _FEWEST_CLASSES else None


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
    options = ignore_index, reduction, label_smoothing, lse_square_scale, softcap
    out = (
        *_losses.allocate(_NAME, "x", x, reduction, z_loss),
        *_library.wanted(True, _losses.is_reduced(reduction)),
        _room_for_logits(x, weight, scratch_limit) if keep else None,
    )
    return _library.kernel(_NAME)(
        x, weight, target, bias, ce_weight, *options, scratch_limit, out=out
    )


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
    """Uses up `logits`, which PyTorch must not learn: only a direct call has any."""
    inputs = x, weight, target, bias, ce_weight
    options = ignore_index, label_smoothing, lse_square_scale, softcap, scratch_limit
    # A write through a `View` keeps the version, so a second backward may begin.
    saved = stats, scales, None if logits is None else View(logits)
    upstream = _losses.per_row(dloss), _losses.per_row(dz_loss)
    out = _library.wanted(for_x, for_weight, for_bias)
    kernel = _library.kernel(_NAME, "fused_linear_cross_entropy_backward")
    return kernel(*inputs, *options, *saved, *upstream, out=out)


class _Once:
    """Lets one backward pass have the logits."""

    taken = False

    def take(self) -> bool:
        first, self.taken = not self.taken, True
        return first


def _save(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, ...]:
    return _Once(), *inputs[:-1], *outputs[2:]


def _backward(once: _Once, *args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
    # The last three are for `stats`, `scales` and `logits`, which no caller sees.
    *inputs, stats, scales, logits, dloss, dz_loss = args[:-3]
    if logits is not None and not (_library.runs_directly(*args) and once.take()):
        # These `stats` are of rounded logits, and the recomputed ones are exact.
        _, _, stats, scales, logits = _op(*inputs, False)
    *same, _, label_smoothing, lse_square_scale, softcap, _, limit = inputs
    options = label_smoothing, lse_square_scale, softcap, limit
    wanted = needed[0], needed[1], needed[3]
    dx, dweight, dbias = _gradients_op(
        *same, *options, stats, scales, dloss, dz_loss, *wanted, logits
    )
    return dx, dweight, None, dbias


_op = register(
    f"tilewright::{_NAME}",
    _forward,
    save=_save,
    backward=_backward,
    autocast="lower",
    uncast=["ce_weight"],
    sharded=_library.sharding("fused_linear_cross_entropy"),
)
_gradients_op = register(f"tilewright::{_NAME}_backward", _gradients)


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
) -> Any:
    """`cross_entropy(x weight^T + bias, target)`, for `[N, H]` and `[V, H]`.

    The logits that fit in `scratch_limit` bytes are kept for the backward. It
    computes the others again, in chunks that fit.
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
    inputs = x, weight, target, bias, ce_weight
    keep = _library.records_eagerly(*inputs)
    loss, z_loss, *_ = _op(*inputs, *options, scratch_limit, keep)
    return (loss, z_loss) if return_z_loss else loss
