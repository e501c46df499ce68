from collections.abc import Sequence
from typing import Any

from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _dtensor, _library

_NAME = "geglu_mlp"


def _forward(
    x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor, keep: bool
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    out = _library.wanted(True, keep, keep)
    return _library.kernel(_NAME)(x, w_gate, w_up, w_down, out=out)


def _gradients(
    x: Tensor,
    w_gate: Tensor,
    w_up: Tensor,
    w_down: Tensor,
    gate: Tensor,
    up: Tensor,
    dy: Tensor,
    for_x: bool,
    for_gate: bool,
    for_up: bool,
    for_down: bool,
) -> tuple[Tensor | None, Tensor | None, Tensor | None, Tensor | None]:
    out = _library.wanted(for_x, for_gate, for_up, for_down)
    kernel = _library.kernel(_NAME, "geglu_mlp_backward")
    return kernel(x, w_gate, w_up, w_down, gate, up, dy, out=out)


def _backward(*args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
    *inputs, gate, up, dy, _, _ = args
    if gate is None:
        # The call was traced while no input needed a gradient.
        _, gate, up = _op(*inputs, True)
    return _gradients_op(*inputs, gate, up, dy, *needed[:4])


_op = register(
    "tilewright::geglu_mlp",
    _forward,
    save=lambda inputs, outputs: (*inputs[:4], *outputs[1:]),
    backward=_backward,
    autocast="lower",
    sharded=_dtensor.rule("geglu_mlp"),
)
_gradients_op = register("tilewright::geglu_mlp_backward", _gradients)


def geglu_mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    """`geglu(x w_gate^T, x w_up^T) w_down^T`, with weights as in `nn.Linear`."""
    keep = _library.needs_gradient(x, w_gate, w_up, w_down)
    return _op(x, w_gate, w_up, w_down, keep)[0]
