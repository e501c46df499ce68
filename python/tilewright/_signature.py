"""An op's signature, and the shapes of its outputs for tensors with no data.

The runtime infers shapes for real calls. It cannot serve `torch.compile`,
whose sizes are symbolic, so the same rules are applied here to any numbers.
"""

import ast
import dataclasses
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tilewright import _C
from tilewright._errors import ArgumentError, Error
from tilewright._frameworks import DTYPE_NAMES, Tensor, empty

_DTYPES_BY_NAME = {name: ours for ours, name in DTYPE_NAMES.items()}


@dataclasses.dataclass(frozen=True)
class Param:
    name: str
    is_output: bool
    is_inout: bool
    is_view: bool
    optional: bool
    axes: Sequence[str]
    folded_axis: int | None
    type_symbol: str | None
    dtypes: Sequence[str]
    binds: str | None
    default: float | None

    def __str__(self) -> str:
        dtype = self.type_symbol or self.dtypes[0]
        if not self.is_view:
            default = "" if self.default is None else f" = {self.default}"
            return f"{self.name}: {dtype}{default}"
        axes = (
            f"...{axis}" if i == self.folded_axis else axis
            for i, axis in enumerate(self.axes)
        )
        return f"{self.name}{'?' * self.optional}: {dtype}[{', '.join(axes)}]"


def _evaluate(extent: str, sizes: Mapping[str, Any]) -> Any:
    import torch

    functions: dict[object, Callable[..., Any]] = {
        ast.Add: operator.add,
        ast.Sub: operator.sub,
        ast.Mult: operator.mul,
        ast.Div: lambda a, b: 0 if b == 0 else a // b,
        ast.Mod: lambda a, b: 0 if b == 0 else a % b,
        "cdiv": lambda a, b: 0 if b == 0 else -(-a // b),
        "min": torch.sym_min,
        "max": torch.sym_max,
    }

    def visit(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return sizes.get(name, 0)
            case ast.UnaryOp(ast.USub(), operand):
                return -visit(operand)
            case ast.BinOp(left, op, right) if type(op) in functions:
                return functions[type(op)](visit(left), visit(right))
            case ast.Call(ast.Name(name), operands) if name in functions:
                return functions[name](*map(visit, operands))
        raise Error(f"cannot work out the extent '{extent}' without data")

    return visit(ast.parse(extent, mode="eval").body)


class _Bindings:
    """The values that arguments give to an op's symbols."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.symbols = dict(settings)
        self.unfolded: dict[str, tuple[Any, ...]] = {}

    def bind(self, op: str, param: Param, value: Any) -> None:
        if not param.is_view:
            if param.binds:
                self.symbols[param.binds] = param.default if value is None else value
            return
        # Whoever makes a `View` also allocates the outputs that depend on it.
        if value is None or value is True or isinstance(value, _C.View):
            return
        dtype = _DTYPES_BY_NAME.get(str(value.dtype).removeprefix("torch."))
        if param.type_symbol and dtype:
            self.symbols[param.type_symbol] = dtype

        extents, at = list(value.shape), param.folded_axis
        spare = len(extents) - len(param.axes)
        if spare != 0 if at is None else spare < -1:
            raise ArgumentError(f"{op}: expected {param}, but got shape {extents}")
        if at is not None:
            folded = slice(at, at + spare + 1)
            self.unfolded.setdefault(param.axes[at], tuple(extents[folded]))
            extents[folded] = [math.prod(extents[folded])]
        for axis, extent in zip(param.axes, extents, strict=True):
            self.symbols.setdefault(axis, extent)

    def shape(self, param: Param) -> list[Any]:
        shape: list[Any] = []
        for i, axis in enumerate(param.axes):
            if i == param.folded_axis and axis in self.unfolded:
                shape += self.unfolded[axis]
            else:
                shape.append(_evaluate(axis, self.symbols))
        return shape


def symbols_of(
    op: str, params: Sequence[Param], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The types and sizes that some arguments, by name, give to an op's symbols."""
    bindings = _Bindings({})
    for param in params:
        if (value := given.get(param.name)) is None:
            continue
        if param.is_view and not (hasattr(value, "dtype") and hasattr(value, "shape")):
            raise ArgumentError(
                f"{op}: '{param.name}' must be a tensor with a dtype and a shape, but "
                f"is a {type(value).__name__}"
            )
        bindings.bind(op, param, value)
    return {k: v for k, v in bindings.symbols.items() if k.isidentifier()}


def infer_outputs(
    op: _C.Op,
    params: Sequence[Param],
    settings: Mapping[str, Any],
    args: Sequence[Any],
    like: Tensor,
) -> list[Any]:
    """What a call would return, as tensors of `like`'s kind.

    Mistakes that do not affect the outputs' shapes are left to the real call.
    """
    bindings = _Bindings(settings)
    for param, value in zip(params, args, strict=True):
        bindings.bind(op.name, param, value)
    bindings.symbols = op._option_defaults() | bindings.symbols

    def output(param: Param, value: Any) -> Any:
        if value is True or (value is None and not param.optional):
            dtype = bindings.symbols.get(param.type_symbol or "", param.dtypes[0])
            return empty(like, bindings.shape(param), dtype)
        return value.tensor if isinstance(value, _C.View) else value

    return [output(p, v) for p, v in zip(params, args, strict=True) if p.is_output]


def pack(outputs: Sequence[Any]) -> Any:
    """As a call returns them: None, one output or a tuple."""
    if len(outputs) > 1:
        return tuple(outputs)
    return outputs[0] if outputs else None
