"""What JAX's transformations mean for a call."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.extend.core

# Older releases, which still make eager calls, have this function in `jax.core`.
_core: Any = jax.extend.core if hasattr(jax.extend.core, "find_top_trace") else jax.core
with jax.core.eval_context():
    _EAGER = type(_core.find_top_trace(()))

_through_xla = contextvars.ContextVar("through_xla", default=False)


def is_traced(array: object) -> bool:
    """Whether a call must become part of an XLA program, rather than run at once.

    Under `jit` even a constant counts, as whatever is allocated there is traced.
    """
    return (
        isinstance(array, jax.core.Tracer)
        or _through_xla.get()
        or not isinstance(_core.find_top_trace(()), _EAGER)
    )


@contextlib.contextmanager
def through_xla() -> Iterator[None]:
    """Outside `jit`, `grad` hands its rules plain arrays. These go to XLA too."""
    token = _through_xla.set(True)
    try:
        yield
    finally:
        _through_xla.reset(token)


def varying_alike(arrays: Sequence[Any]) -> list[Any]:
    """Under `shard_map`, marks each as varying along every axis that any one does."""
    axes = [jax.typeof(array).manual_axis_type.varying for array in arrays]
    every = frozenset[Any]().union(*axes)
    return [
        array if own == every else jax.lax.pcast(array, (*every - own,), to="varying")
        for array, own in zip(arrays, axes, strict=True)
    ]
