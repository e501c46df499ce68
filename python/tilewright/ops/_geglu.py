from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _forward(a: Tensor, b: Tensor) -> Tensor:
    _library.require_alike("geglu", a=a, b=b)
    return _library.kernel("geglu")(a, b)


def _backward(a: Tensor, b: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
    return _library.kernel("geglu", "geglu_backward")(a, b, dy)


_op = register(
    "tilewright::geglu",
    _forward,
    backward=register("tilewright::geglu_backward", _backward),
    autocast="promote",
    sharded=_dtensor.rule("geglu"),
)


def geglu(a: Tensor, b: Tensor) -> Tensor:
    """`gelu(a) * b`, with the tanh form of GELU."""
    return _op(a, b)
