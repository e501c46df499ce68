"""Puts off importing the rules for DTensors, which takes a second, until one comes."""

from collections.abc import Callable
from typing import Any


def rule(name: str) -> Callable[..., Any]:
    """The function of this name in `_sharding`."""

    def run(*args: Any) -> Any:
        from tilewright.ops import _sharding

        return getattr(_sharding, name)(*args)

    return run
