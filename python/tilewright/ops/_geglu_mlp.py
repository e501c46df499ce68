"""`geglu_mlp` and `swiglu_mlp`, which differ only in their op file."""

from collections.abc import Callable, Sequence
from typing import Any

from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _define(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def forward(
        x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor, keep: bool
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        out = _library.wanted(True, keep, keep)
        return _library.kernel(name)(x, w_gate, w_up, w_down, out=out)

    def gradients(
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
        kernel = _library.kernel(name, f"{name}_backward")
        return kernel(x, w_gate, w_up, w_down, gate, up, dy, out=out)

    def backward(*args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
        *inputs, gate, up, dy, _, _ = args
        if gate is None:
            # The call was traced while no input needed a gradient.
            _, gate, up = op(*inputs, True)
        return gradients_op(*inputs, gate, up, dy, *needed[:4])

    op = register(
        f"tilewright::{name}",
        forward,
        save=lambda inputs, outputs: (*inputs[:4], *outputs[1:]),
        backward=backward,
        autocast="lower",
        sharded=_dtensor.rule("gated_mlp"),
    )
    gradients_op = register(f"tilewright::{name}_backward", gradients)
    return op, backward


_geglu_op, geglu_backward = _define("geglu_mlp")
_swiglu_op, swiglu_backward = _define("swiglu_mlp")


def geglu_mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    """`geglu(x w_gate^T, x w_up^T) w_down^T`, with weights as in `nn.Linear`."""
    keep = _library.needs_gradient(x, w_gate, w_up, w_down)
    return _geglu_op(x, w_gate, w_up, w_down, keep)[0]


def swiglu_mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    """`swiglu(x w_gate^T, x w_up^T) w_down^T`, with weights as in `nn.Linear`."""
    keep = _library.needs_gradient(x, w_gate, w_up, w_down)
    return _swiglu_op(x, w_gate, w_up, w_down, keep)[0]
