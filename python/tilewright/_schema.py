"""From an op's signature, or a function's annotations, to a PyTorch schema."""

import dataclasses
import inspect
import numbers
import types
import typing
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch

from tilewright._errors import ArgumentError
from tilewright._handle import Handle
from tilewright._lang.dtypes import DType
from tilewright._signature import Param

REQUIRED = inspect.Parameter.empty

_NAMES = {bool: "bool", int: "SymInt", float: "float", str: "str"}
# What a Python op's parameter takes if nothing says what it is.
_UNSTATED = (
    torch.Tensor,
    types.NoneType,
    numbers.Real,
    torch.SymInt,
    torch.SymFloat,
    torch.SymBool,
)


@dataclasses.dataclass(frozen=True)
class Argument:
    name: str
    # In PyTorch's spelling, such as "Tensor?".
    type: str
    default: Any = REQUIRED
    # The number's type, if a tensor may stand for a number. A schema has no
    # unions, so this becomes two arguments, of which one is None.
    number: str | None = None


@dataclasses.dataclass(frozen=True)
class Schema:
    name: str
    arguments: tuple[Argument, ...]
    returns: tuple[str, ...]
    mutates: tuple[str, ...]

    def __str__(self) -> str:
        arguments = [
            f"{a.type.replace('Tensor', f'Tensor(a{i}!)')} {a.name}"
            if a.name in self.mutates
            else f"{a.type} {a.name}"
            for i, a in enumerate(self.arguments)
        ]
        # The numbers go last, so that each argument keeps its position.
        arguments += [
            f"{a.number}? {a.name}_number" for a in self.arguments if a.number
        ]
        # `jit.trace` and `torch.compile` refuse optional results, but accept None.
        returns = ", ".join(self.returns).replace("?", "")
        if len(self.returns) != 1:
            returns = f"({returns})"
        return f"({', '.join(arguments)}) -> {returns}"

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Every argument, by position."""
        rest = self.arguments[len(args) :]
        names = [a.name for a in rest]
        if len(args) > len(self.arguments) or any(k not in names for k in kwargs):
            expected = ", ".join([a.name for a in self.arguments])
            raise ArgumentError(
                f"{self.name}: expected ({expected}), but got {len(args)} "
                f"arguments by position and {list(kwargs)} by name"
            )
        for a in rest:
            if a.default is REQUIRED and a.name not in kwargs:
                raise ArgumentError(f"{self.name}: '{a.name}' is missing")
        return (*args, *[kwargs.get(a.name, a.default) for a in rest])

    def split(self, args: Sequence[Any]) -> list[Any]:
        """From the function's arguments to the PyTorch op's."""
        values, tail = [], []
        for argument, value in zip(self.arguments, args, strict=True):
            if argument.number is None:
                is_ours = isinstance(value, DType)
                values.append(getattr(torch, value.name) if is_ours else value)
            else:
                is_tensor = isinstance(value, torch.Tensor)
                if argument.number == "Scalar" and not isinstance(value, _UNSTATED):
                    raise ArgumentError(
                        f"{self.name}: PyTorch takes '{argument.name}' for a tensor "
                        f"or a number, but it is a {type(value).__name__}; annotate "
                        "the parameter"
                    )
                values.append(value if is_tensor else None)
                tail.append(None if is_tensor else value)
        return values + tail

    def merge(self, args: Sequence[Any]) -> list[Any]:
        """The inverse of `split`."""
        values = list(args[: len(self.arguments)])
        tail = iter(args[len(self.arguments) :])
        for i, argument in enumerate(self.arguments):
            if argument.number and (number := next(tail)) is not None:
                if values[i] is not None:
                    raise ArgumentError(
                        f"{self.name}: '{argument.name}' is given both as a tensor "
                        "and as a number; one must be None"
                    )
                values[i] = number
        return values


def _argument_of_param(param: Param) -> Argument:
    if param.is_view:
        if param.optional:
            return Argument(param.name, "Tensor?", None)
        return Argument(param.name, "Tensor")
    is_float = any("f" in dtype for dtype in param.dtypes)
    number = "float" if is_float else "bool" if param.dtypes == ["i1"] else "SymInt"
    default = REQUIRED if param.default is None else param.default
    if param.binds:
        return Argument(param.name, number, default)
    return Argument(param.name, "Tensor?", default, number)


def _types_of(annotation: Any) -> tuple[str, str | None]:
    """An `Argument`'s `type` and `number`."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else (annotation,)
    optional = "?" if types.NoneType in members else ""
    names = sorted(
        (_name_of(m) for m in members if m is not types.NoneType),
        key=lambda name: name != "Tensor",
    )
    if len(names) == 1:
        return names[0] + optional, None
    if len(names) == 2 and names[0] == "Tensor":
        return "Tensor?", names[1]
    raise ArgumentError(f"cannot register a function that uses {annotation}")


def _name_of(kind: Any) -> str:
    if hasattr(kind, "__dlpack__"):
        return "Tensor"
    if kind == Sequence[int]:
        return "SymInt[]"
    if kind in _NAMES:
        return _NAMES[kind]
    raise ArgumentError(f"cannot register a function that uses {kind}")


def schema_of(
    name: str, forward: Callable[..., Any], mutates: Collection[str]
) -> Schema:
    if isinstance(forward, Handle):
        params = forward._params
        return Schema(
            name,
            tuple(_argument_of_param(p) for p in params if not p.is_output),
            tuple("Tensor" + "?" * p.optional for p in params if p.is_output),
            tuple(p.name for p in params if p.is_inout),
        )

    signature = inspect.signature(forward, eval_str=True)
    arguments = []
    for p in signature.parameters.values():
        if p.annotation is REQUIRED or p.kind > p.POSITIONAL_OR_KEYWORD:
            raise ArgumentError(f"{name}: '{p.name}' must be positional and annotated")
        kind, number = _types_of(p.annotation)
        arguments.append(Argument(p.name, kind, p.default, number))
    result = signature.return_annotation
    if result is REQUIRED:
        raise ArgumentError(f"{name}: the function's result must be annotated")
    if typing.get_origin(result) is tuple:
        results = typing.get_args(result)
    else:
        results = () if result is None else (result,)
    returns = tuple(_types_of(r)[0] for r in results)
    return Schema(name, tuple(arguments), returns, tuple(mutates))
