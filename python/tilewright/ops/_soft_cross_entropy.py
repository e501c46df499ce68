"""`cross_entropy` for targets that are probabilities."""

from collections.abc import Sequence
from typing import Any

from tilewright._frameworks import Tensor, empty
from tilewright._register import register
from tilewright.ops import _dtensor, _library, _losses

_FILE = "soft_cross_entropy"


def _forward(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    z_loss: bool,
) -> tuple[Tensor, Tensor | None]:
    inputs = _losses.as_rows(logits), _losses.as_rows(target), weight
    options = reduction, label_smoothing, lse_square_scale, softcap
    out = _losses.allocate("cross_entropy", "logits", logits, reduction, z_loss)
    return _library.kernel(_FILE)(*inputs, *options, out=out)


def _gradients(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float,
    dloss: Tensor | None,
    dz_loss: Tensor | None,
    for_logits: bool,
    for_target: bool,
) -> tuple[Tensor | None, Tensor | None]:
    inputs = _losses.as_rows(logits), _losses.as_rows(target), weight
    options = reduction, label_smoothing, lse_square_scale, softcap
    upstream = _losses.per_row(dloss), _losses.per_row(dz_loss)
    out = [
        _losses.as_rows(empty(x, x.shape)) if wanted else None
        for x, wanted in [(logits, for_logits), (target, for_target)]
    ]
    kernel = _library.kernel(_FILE, f"{_FILE}_backward")
    return kernel(*inputs, *options, *upstream, out=out)


def _backward(*args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
    return _gradients_op(*args, *needed[:2])


op = register(
    f"tilewright::{_FILE}",
    _forward,
    save=lambda inputs, outputs: inputs[:-1],
    backward=_backward,
    sharded=_dtensor.rule(_FILE),
)
_gradients_op = register(f"tilewright::{_FILE}_backward", _gradients)
