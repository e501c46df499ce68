from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _forward(a: Tensor, b: Tensor) -> Tensor:
    # The op file would also take a `b` with its leading axes flattened.
    wanted = _library.shape_of("geglu", "a", a)
    if (found := _library.shape_of("geglu", "b", b)) != wanted:
        raise ArgumentError(
            f"geglu: 'b' must have the shape of 'a', {list(wanted)}, "
            f"but has {list(found)}"
        )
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
