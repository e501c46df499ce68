"""The loops that make kernels, and the writes that an assignment cannot say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tilewright._lang import intrinsics as core

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from tilewright._lang.tensor import Span, Tensor, Value

__all__ = [
    "atomic_add", "atomic_and", "atomic_cas", "atomic_exchange", "atomic_max",
    "atomic_min", "atomic_or", "atomic_xor", "grid", "store", "tiles",
]  # fmt: skip


def tiles(
    start: Any, stop: Any = None, /, *, size: int | Sequence[int] | None = None
) -> Iterable[Span]:
    """Cuts `range(stop)` or `range(start, stop)` into spans.

    The compiler chooses their length, and the tuner refines it. `size` fixes it, or
    lists the choices.
    """
    return core.tiles(0, start, size) if stop is None else core.tiles(start, stop, size)


def grid(*axes: int | range | Iterable[Span]) -> Iterable[Any]:
    """Every combination of its axes. An int or a range gives ints."""
    return core.grid(*axes)


def store(place: Tensor, value: Value, /, *, where: Value | None = None) -> None:
    """`tw.store(y[rows], v, where=mask)` is `y[rows] = v` where the mask holds."""
    core.write("", place, value, where)


def _atomic(kind: str) -> Callable[..., Tensor]:
    def atomic(place: Tensor, value: Value, /, *, where: Value | None = None) -> Tensor:
        """Updates a subscript of a tensor, and gives the values that were there."""
        return core.write(kind, place, value, where)

    return atomic


atomic_add = _atomic("add")
atomic_min = _atomic("min")
atomic_max = _atomic("max")
atomic_and = _atomic("and")
atomic_or = _atomic("or")
atomic_xor = _atomic("xor")
atomic_exchange = _atomic("exchange")


def atomic_cas(
    place: Tensor, expected: Value, value: Value, /, *, where: Value | None = None
) -> Tensor:
    """Writes `value` where the bits of `expected` are, and gives what was there."""
    return core.write("cas", place, value, where, expected)
