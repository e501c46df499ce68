"""A Python op as a PyTorch operator, whose schema is fixed before any call."""

import ast
import inspect
import types
import typing
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch

from tilewright._errors import ArgumentError
from tilewright._lang.arguments import annotations_of
from tilewright._lang.constants import as_dtype, number_dtype
from tilewright._lang.dtypes import DType
from tilewright._lang.function import FunctionOp
from tilewright._lang.syntax import syntax_of
from tilewright._lang.variant import Variant
from tilewright._schema import REQUIRED, Argument, Schema

_TYPES: dict[Any, str] = {
    bool: "bool",
    int: "SymInt",
    float: "float",
    str: "str",
    DType: "ScalarType",
    torch.dtype: "ScalarType",
}


def _stated_type(member: Any) -> str | None:
    origin, args = typing.get_origin(member), typing.get_args(member)
    if origin is typing.Literal:
        return _TYPES.get(type(args[0]))
    if origin in (tuple, list, Sequence) and set(args) <= {int, ...}:
        return "int[]"
    if hasattr(member, "__dlpack__"):
        return "Tensor"
    return _TYPES.get(member) if isinstance(member, type) else None


def _argument(op: str, parameter: inspect.Parameter, members: list[Any]) -> Argument:
    name, default = parameter.name, parameter.default
    kinds = {kind for member in members if (kind := _stated_type(member))}
    optional = "?" * (default is None or types.NoneType in members)
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise ArgumentError(f"{op}: a registered op cannot take '{parameter}'")
    if len(kinds) == 1:
        return Argument(name, kinds.pop() + optional, default)
    if kinds <= {"Tensor", "SymInt", "float", "bool"} and (
        default is REQUIRED or default is None or number_dtype(default) or kinds
    ):
        return Argument(name, "Tensor?", default, "Scalar")
    if not kinds and type(default) in (bool, str):
        return Argument(name, _TYPES[type(default)], default)
    if not kinds and as_dtype(default):
        return Argument(name, "ScalarType", default)
    if type(default) is tuple and all(type(item) is int for item in default):
        return Argument(name, "int[]", default)
    raise ArgumentError(
        f"{op}: PyTorch cannot pass '{name}'; a registered op takes tensors, numbers, "
        "bools, strings, dtypes and tuples of ints, and a closure can hold the rest"
    )


def _returned(node: ast.AST) -> Iterator[ast.expr | None]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return):
            yield child.value
        elif not isinstance(child, ast.FunctionDef):
            yield from _returned(child)


def _count_results(function: types.FunctionType, members: list[Any]) -> int:
    for member in members:
        args = typing.get_args(member)
        if typing.get_origin(member) is tuple and args and ... not in args:
            return len(args)

    def count(value: ast.expr | None) -> int:
        if isinstance(value, ast.IfExp):
            return max(count(value.body), count(value.orelse))
        if isinstance(value, ast.Tuple):
            return len(value.elts)
        return 0 if value is None or isinstance(value, ast.Constant) else 1

    if members in ([None], [types.NoneType]):
        return 0
    node = syntax_of(function).node
    values = [node.body] if isinstance(node, ast.Lambda) else _returned(node)
    return max(map(count, values), default=0)


def _check(schema: Schema, variant: Variant) -> None:
    """Refuses a kind of call that would not do what the schema promises."""
    params, inputs = variant.op._params, variant.input_names
    for name, param in zip(inputs, params, strict=False):
        if param.is_inout and name not in schema.mutates:
            raise ArgumentError(
                f"{schema.name} writes '{name}'; register it with mutates=['{name}']"
            )
    places = variant.results or range(len(inputs), len(params))
    tensors = [place for place in places if place >= 0]
    for place in tensors:
        if place < len(inputs):
            raise ArgumentError(
                f"{schema.name} returns its argument '{inputs[place]}', which PyTorch "
                "does not allow a registered op; leave it out of the results"
            )
    if len(set(tensors)) < len(tensors) or (variant.returns_tuple and len(places) < 2):
        raise ArgumentError(
            f"{schema.name} must return None, a tensor, or a tuple of two or more "
            "different tensors, as it is registered"
        )
    if len(places) != len(schema.returns) and (places or len(schema.returns) > 1):
        raise ArgumentError(
            f"{schema.name} was registered with {len(schema.returns)} results, but "
            f"this call has {len(places)}; return as many on every path, and annotate "
            "them, as in '-> tuple[tw.Tensor, tw.Tensor | None]'"
        )


class Forward:
    """Calls a Python op with every argument by position, as PyTorch does."""

    def __init__(self, name: str, op: FunctionOp, mutates: Collection[str]) -> None:
        notes = annotations_of(op._function)
        parameters = op._signature.parameters.values()
        arguments = [_argument(name, p, notes.get(p.name, [])) for p in parameters]
        for unknown in set(mutates) - set(op._parameter_names):
            raise ArgumentError(
                f"'mutates' names '{unknown}', which {name} does not take"
            )
        count = _count_results(op._function, notes.get("return", []))
        if not count and not mutates:
            raise ArgumentError(
                f"{name} returns nothing; register it with mutates=[...], naming the "
                "arguments that it writes"
            )
        schema = Schema(name, tuple(arguments), ("Tensor",) * count, tuple(mutates))
        self.schema = schema
        self._op = op._checked_by(lambda variant: _check(schema, variant))
        self._keywords = tuple(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)
        self.call = self._call if self._keywords else self._op

    def _split(self, args: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        count = len(args) - len(self._keywords)
        return args[:count], {k: args[count + i] for i, k in enumerate(self._keywords)}

    def _call(self, *args: Any) -> Any:
        positional, named = self._split(args)
        return self._op(*positional, **named)

    def guard(self, args: tuple[Any, ...]) -> None:
        """Has a graph traced again if a constant changes, as shapes may follow it."""
        from tilewright._lang.dynamo import select_in_dynamo

        select_in_dynamo(self._op, *self._split(args))
