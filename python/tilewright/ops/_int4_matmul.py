from tilewright._frameworks import Tensor
from tilewright._register import register
from tilewright.ops import _dtensor, _library


def _forward(x: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor | None) -> Tensor:
    return _library.kernel("int4_matmul")(x, packed, scales, zeros)


_op = register(
    "tilewright::int4_matmul",
    _forward,
    autocast="lower",
    sharded=_dtensor.rule("int4_matmul"),
)


def int4_matmul(
    x: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor | None = None
) -> Tensor:
    """`x @ ((w - zeros) * scales)`, for 4-bit weights `w` in GPTQ's layout."""
    return _op(x, packed, scales, zeros)
