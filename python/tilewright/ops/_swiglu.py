from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _forward(a: Tensor, b: Tensor) -> Tensor:
    _library.require_alike("swiglu", a=a, b=b)
    return _library.kernel("swiglu")(a, b)


_op = register(
    "tilewright::swiglu",
    _forward,
    backward=_library.derived("swiglu"),
    autocast="promote",
    sharded=_dtensor.rule("geglu"),
)


def swiglu(a: Tensor, b: Tensor) -> Tensor:
    """`silu(a) * b`."""
    return _op(a, b)
