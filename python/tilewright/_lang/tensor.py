"""What an op's values look like to a type checker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tilewright._lang.dtypes import DType


class Tensor:
    """In an op: an argument, an allocation, or an array that a kernel computes.

    It is only for annotations. `Annotated[tw.Tensor, "float16[M, N]"]` also says
    which dtype and axes an argument has.
    """

    __module__ = "tilewright"
    __dlpack__ = None

    shape: tuple[Any, ...]
    ndim: int
    size: int
    dtype: DType
    T: Tensor
    mT: Tensor
    device: None

    if TYPE_CHECKING:
        # These are in methods.py.
        def astype(self, dtype: DType, /) -> Tensor: ...
        def clip(self, min: Value | None = ..., max: Value | None = ...) -> Tensor: ...
        def squeeze(self, axis: int | tuple[int, ...]) -> Tensor: ...
        def reshape(self, *shape: Any) -> Tensor: ...
        def flatten(self) -> Tensor: ...
        def abs(self) -> Tensor: ...
        def _reduce(self, axis: Axes = ..., **options: Any) -> Tensor: ...

        all = any = argmax = argmin = max = min = _reduce
        mean = prod = std = sum = var = _reduce

        def _unary(self) -> Tensor: ...
        def _binary(self, other: Value, /) -> Tensor: ...
        def __eq__(self, other: object) -> Any: ...
        def __ne__(self, other: object) -> Any: ...
        def __getitem__(self, index: Any) -> Tensor: ...
        def __setitem__(self, index: Any, value: Value) -> None: ...
        def __len__(self) -> int: ...
        def __index__(self) -> int: ...
        def __float__(self) -> float: ...

        __neg__ = __pos__ = __abs__ = __invert__ = _unary
        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = _binary
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = _binary
        __mod__ = __pow__ = __matmul__ = __rmod__ = __rpow__ = _binary
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = _binary
        __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = _binary
        __lt__ = __le__ = __gt__ = __ge__ = _binary


class Span:
    """One piece of a range that `tiles` has cut. It is only for annotations."""

    __module__ = "tilewright"

    start: int
    stop: int
    # Its positions.
    index: Tensor

    if TYPE_CHECKING:

        def __add__(self, shift: int | Tensor) -> Span: ...
        def __radd__(self, shift: int | Tensor) -> Span: ...
        def __sub__(self, shift: int | Tensor) -> Span: ...
        def __len__(self) -> int: ...


Value: TypeAlias = Tensor | float
Shape: TypeAlias = int | Span | Sequence[int | Span]
Axes: TypeAlias = int | tuple[int, ...] | None
