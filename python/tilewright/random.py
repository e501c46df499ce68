"""Random numbers for ops: one for each position, from a seed.

A result depends only on the arguments, so tuning cannot change it, and a backward
pass can make it again. Numbers from one seed, stream and position are related, so
give each use its own stream. The generator is Philox4x32-10.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilewright._lang import intrinsics as _core

if TYPE_CHECKING:
    from tilewright._lang.tensor import Tensor, Value

__all__ = ["bits", "integers", "normal", "uniform"]


def bits(seed: Value, position: Value, /, *, stream: Value = 0) -> Tensor:
    """Any int32."""
    return _core.random("bits", seed, position, stream)


def uniform(seed: Value, position: Value, /, *, stream: Value = 0) -> Tensor:
    """A float32 in [0, 1)."""
    return _core.random("uniform", seed, position, stream)


def normal(seed: Value, position: Value, /, *, stream: Value = 0) -> Tensor:
    """A float32 of mean 0 and variance 1."""
    return _core.random("normal", seed, position, stream)


def integers(
    seed: Value, position: Value, /, low: Value, high: Value, *, stream: Value = 0
) -> Tensor:
    """An int64 in [low, high), or `low` if that is empty."""
    return _core.random("integers", seed, position, low, high, stream)
