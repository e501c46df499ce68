"""Names that `register` shares with the code behind it, which imports a framework."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

Autocast = Literal["lower", "float32", "promote"]
Save = Callable[[Sequence[Any], Any], Sequence[Any]]

# The values of `Route` in binding/Torch.h.
DIRECT, AUTOGRAD, DISPATCHER, FOREIGN, JAX = range(5)


class Definition(NamedTuple):
    """An op and its gradient. `forward` takes every one of `inputs`, by position."""

    name: str
    inputs: Sequence[str]
    forward: Callable[..., Any]
    backward: Callable[..., Any] | None
    save: Save | None
    # Whether `backward` needs zeros, rather than None, for an output that is unused.
    materialize: bool
