from tilewright._C import View
from tilewright._frameworks import Tensor, is_torch
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _forward(x: Tensor, gamma: float | Tensor, beta: float | Tensor) -> Tensor:
    return _library.kernel("rms_gate_norm")(x, gamma, beta)


def _backward(
    x: Tensor, gamma: float | Tensor, beta: float | Tensor, dy: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    out = None, _gradient_for(gamma, x), _gradient_for(beta, x)
    kernel = _library.kernel("rms_gate_norm", "rms_gate_norm_backward")
    return kernel(x, gamma, beta, dy, out=out)


def _gradient_for(parameter: Tensor, x: Tensor) -> View | None:
    """In the parameter's own dtype, or autograd would launch a cast."""
    if is_torch(parameter) and parameter.is_floating_point():
        return View(x.new_empty((), dtype=parameter.dtype))
    return None


_op = register(
    "tilewright::rms_gate_norm",
    _forward,
    backward=register("tilewright::rms_gate_norm_backward", _backward),
    sharded=_dtensor.rule("by_rows"),
)


def rms_gate_norm(x: Tensor, gamma: float | Tensor, beta: float | Tensor) -> Tensor:
    """`x * sigmoid(gamma * r + beta)`, with `r = sqrt(mean(x^2))` on the last axis.

    `gamma` and `beta` are numbers or 0-d tensors.
    """
    return _op(x, gamma, beta)
