"""Puts off importing the rules for DTensors, which takes a second, until one comes."""

from collections.abc import Callable
from typing import Any

from tilewright._frameworks import is_torch


def is_one(value: object) -> bool:
    if not is_torch(value):
        return False
    from tilewright._torch import is_dtensor

    return is_dtensor(value)


def rule(name: str, *first: Any) -> Callable[..., Any]:
    """The function of this name in `_sharding`, with these as its first arguments."""

    def run(*args: Any) -> Any:
        from tilewright.ops import _sharding

        return getattr(_sharding, name)(*first, *args)

    return run
