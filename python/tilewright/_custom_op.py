"""A registered op: a front for a PyTorch operator that takes the shortest way."""

import contextlib
import functools
import importlib
import inspect
import pickle
import typing
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import torch
from torch.compiler import is_dynamo_compiling

# A graph that was saved with a bare op in it needs these operators to load.
from tilewright import _traced  # noqa: F401
from tilewright._autograd import Gradient
from tilewright._C import take_route
from tilewright._errors import ArgumentError, Error
from tilewright._lang.function import FunctionOp
from tilewright._lang.schema import Forward
from tilewright._op import Op
from tilewright._operator import Operator
from tilewright._schema import Schema, schema_of
from tilewright._torch import (
    is_any_autocast_enabled,
    is_dtensor,
    is_recorded,
    is_transforming,
)
from tilewright._types import AUTOGRAD, JAX, Autocast, Definition, Save


class Registered:
    """What `register` returns. Each op has a subclass, whose `__call__` runs it."""

    __call__: Callable[..., Any]

    def __init__(self, name: str, definition: tuple[Any, ...]) -> None:
        self._name = name
        self._definition = definition
        self.__name__ = self.__qualname__ = type(self).__name__

    def __repr__(self) -> str:
        return f"<registered op {self._name}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # A lambda cannot be pickled, but importing its module may register the op.
        definition = None
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            definition = pickle.dumps(self._definition)
        parts = [part for part in self._definition if inspect.isfunction(part)]
        modules = [part.__module__ for part in parts]
        modules += [p._made_in for p in self._definition if isinstance(p, FunctionOp)]
        return _unpickle, (self._name, modules, definition)


_registered: dict[str, Registered] = {}


def _unpickle(name: str, modules: list[str], definition: bytes | None) -> Registered:
    for module in modules:
        if name not in _registered:
            importlib.import_module(module)
    if name in _registered:
        return _registered[name]
    if definition is None:
        raise Error(
            f"{name} uses a lambda or a local function, so pickle could not keep its "
            "definition; call tilewright.register for it before loading"
        )
    return define(name, *pickle.loads(definition))


def _derived_from(op: Op, schema: Schema) -> Callable[..., Any]:
    count = len(schema.arguments)

    def backward(*args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
        # A scalar that may be a tensor is two arguments of the operator.
        made = op._gradients(args[:count], args[count:], needed[:count])
        return *made, *[None] * (len(needed) - count)

    return backward


def define(
    name: str,
    forward: Callable[..., Any],
    backward: Callable[..., Any] | None = None,
    save: Save | None = None,
    autocast: Autocast | None = None,
    uncast: Collection[str] = (),
    mutates: Collection[str] = (),
    sharded: Callable[..., Any] | None = None,
) -> Registered:
    definition = (
        forward,
        backward,
        save,
        autocast,
        tuple(uncast),
        tuple(mutates),
        sharded,
    )
    doc = repr(forward) if isinstance(forward, Op) else forward.__doc__
    guard = None
    if isinstance(forward, FunctionOp):
        doc = forward._function.__doc__ or doc
        adapter = Forward(name, forward, mutates)
        schema, forward, guard = adapter.schema, adapter.call, adapter.guard
    else:
        schema = schema_of(name, forward, mutates)
    if autocast not in (None, *typing.get_args(Autocast)):
        raise ArgumentError(
            f"'autocast' must be None or one of {typing.get_args(Autocast)}, "
            f"but is {autocast!r}"
        )
    for unknown in set(uncast) - {argument.name for argument in schema.arguments}:
        raise ArgumentError(f"'uncast' names '{unknown}', which {name} does not take")
    if schema.mutates and (backward or autocast):
        raise ArgumentError(
            f"{name} writes '{schema.mutates[0]}', so it can have neither a "
            "backward nor autocast"
        )

    # An unused output's gradient is None, unless the backward cannot take that.
    materialize = False
    if backward is None and isinstance(definition[0], Op) and not schema.mutates:
        backward, save, materialize = _derived_from(definition[0], schema), None, True
    elif isinstance(backward, FunctionOp):
        materialize = True
        backward = define(f"{name}_backward", backward)
    elif isinstance(backward, Op):
        inputs = [p for p in backward._params if not p.is_output]
        materialize = not all(p.optional for p in inputs[-len(schema.returns) :])
        backward = define(f"{name}_backward", backward)
    gradient = Gradient(schema, backward, save, materialize)
    recorded = gradient.function(forward)
    transformed = gradient.transformable(lambda *args: registered(*args))

    def kernel(*args: Any) -> Any:
        return forward(*schema.merge(args))

    # Given fake tensors, an `Op` only works out its outputs' shapes.
    dispatched = Operator(
        name,
        str(schema),
        schema.mutates,
        kernel,
        fake=kernel,
        label=lambda args: name,
        gradient=None if schema.mutates else gradient,
    )
    count = len(schema.arguments)
    castable = [i for i, a in enumerate(schema.arguments) if a.name not in uncast]

    def dispatch(args: tuple[Any, ...]) -> Any:
        if sharded is not None and any(map(is_dtensor, args)):
            return sharded(registered, *args)
        return dispatched(*schema.split(args))

    def indirect(route: int, args: tuple[Any, ...]) -> Any:
        if route == JAX:
            from tilewright._jax import call_registered

            inputs = [argument.name for argument in schema.arguments]
            op = Definition(name, inputs, forward, backward, save, materialize)
            return call_registered(op, args)
        if is_transforming() and not schema.mutates and is_recorded(args):
            return transformed(*args)
        if route != AUTOGRAD:
            return dispatch(args)
        if schema.mutates:
            raise ArgumentError(
                f"{name} writes '{schema.mutates[0]}', so none of its "
                "arguments may require a gradient"
            )
        return recorded(*args)

    def call(self: Registered, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != count:
            args = schema.bind(args, kwargs)
        if autocast is not None and is_any_autocast_enabled():
            args = _cast(autocast, castable, args)
        if is_dynamo_compiling():
            if guard is not None:
                guard(args)
            return dispatch(args)
        return take_route(forward, indirect, args)

    members = {"__call__": call, "__doc__": doc}
    kind = type(name.partition("::")[2], (Registered,), members)
    registered = _registered[name] = kind(name, definition)
    return registered


def _cast(
    policy: Autocast, castable: list[int], args: tuple[Any, ...]
) -> tuple[Any, ...]:
    # PyTorch leaves doubles alone too. A 0-d tensor stands for a number.
    chosen = [
        i
        for i, arg in enumerate(args)
        if i in castable
        and isinstance(arg, torch.Tensor)
        and arg.dtype in (torch.float32, torch.float16, torch.bfloat16)
        and arg.ndim > 0
    ]
    if not chosen:
        return args
    device = args[chosen[0]].device.type
    if device not in ("cuda", "cpu") or not torch.is_autocast_enabled(device):
        return args
    if policy == "lower":
        dtype = torch.get_autocast_dtype(device)
    elif policy == "float32":
        dtype = torch.float32
    else:
        dtype = functools.reduce(torch.promote_types, [args[i].dtype for i in chosen])
    return tuple([arg.to(dtype) if i in chosen else arg for i, arg in enumerate(args)])
