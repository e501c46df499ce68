"""`register`, apart from PyTorch, so that it costs nothing until it is used."""

import importlib.util
import keyword
import re
from collections.abc import Callable, Collection
from typing import Any

from tilewright._errors import ArgumentError
from tilewright._op import Op
from tilewright._types import Autocast, Save
from tilewright._without_torch import Registered


def register(
    name: str,
    forward: Callable[..., Any],
    *,
    backward: Callable[..., Any] | None = None,
    save: Save | None = None,
    autocast: Autocast | None = None,
    uncast: Collection[str] = (),
    mutates: Collection[str] = (),
    sharded: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    """Makes an op known to PyTorch: to autograd, autocast and `torch.compile`.

    The result takes the arguments of `forward`, and calls it directly when
    nothing needs the dispatcher. `jax.grad` uses `backward` too, with or without
    PyTorch.

    Args:
        name: "namespace::name", which becomes `torch.ops.namespace.name`.
        forward: An `Op`, or an annotated function that calls some. A parameter of
            a Python op with no annotation or default is a tensor or a number.
        backward: An `Op`, or a function made of registered and PyTorch ops. It
            takes what was saved and then each output's gradient, and returns
            the gradients of the first inputs, in order. A keyword-only `needed`
            gets a bool for each input: whether its gradient is wanted. Without
            one, the gradient of an `Op` is derived.
        save: From the inputs and the result, picks what `backward` needs. By
            default, all the inputs.
        autocast: Under `torch.autocast`, casts float tensors to its "lower"
            precision, to "float32", or to the widest of them ("promote").
        uncast: The arguments that autocast leaves alone.
        mutates: The arguments that a function or a Python op writes. A loaded `Op`
            knows its own.
        sharded: Runs in place of the op if an argument is a DTensor. It takes the
            op, to call on local tensors, and then the arguments.
    """
    _check_name(name)
    if importlib.util.find_spec("torch") is None:
        if backward is None and isinstance(forward, Op):
            return forward
        return Registered(name, forward, backward, save)
    from tilewright._custom_op import define

    return define(name, forward, backward, save, autocast, uncast, mutates, sharded)


def _check_name(name: object) -> None:
    pattern = r"([A-Za-z_]\w*)::([A-Za-z_]\w*)"
    parts = re.fullmatch(pattern, name, re.ASCII) if isinstance(name, str) else None
    if parts is None:
        raise ArgumentError(
            "'name' must be two ASCII identifiers around '::', such as "
            f"'my_ops::scale', but is {name!r}"
        )
    # A traced graph is Python source that says `torch.ops.namespace.name`.
    for word in filter(keyword.iskeyword, parts.groups()):
        raise ArgumentError(
            f"'name' must not use the keyword '{word}', but is {name!r}"
        )
