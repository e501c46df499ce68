"""Choosing a Python op's variant in Python that `torch.compile` can read.

The tracer runs `_attributes` and `_prepare` for real, but only hands them constants.
So each argument is described as plain data, by code that the tracer follows and guards.
"""

import enum
import functools
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false, guard_scalar

from tilewright import _C
from tilewright._errors import ArgumentError
from tilewright._handle import Handle, find
from tilewright._lang.arguments import Form, pack
from tilewright._lang.constants import as_dtype
from tilewright._lang.variant import OPS, Variant

_MOST_DEPTH = 8
_MARK = "_tilewright_id"
_AS_THEY_ARE = str, enum.Enum, torch.dtype, type, ModuleType, range


class _Watch:
    """A graph that has read `holds` is traced again once it is false.

    The tracer does not look inside an attribute that is written in C. It reads it
    before each run, and so checks the variant's guards as an eager call does.
    """

    holds = _C.guard_check()

    def __init__(self, variant: Variant) -> None:
        self.variant = variant
        self.guards = variant.guards


def _describe(value: Any, names: list[str], depth: int = 0) -> tuple[Any, ...]:
    """A value that is compiled in, with those of its attributes that are `names`."""

    def each(items: Any) -> tuple[Any, ...]:
        return tuple([_describe(item, names, depth + 1) for item in items])

    if value is None or isinstance(value, _AS_THEY_ARE):
        return "value", value
    if isinstance(value, (int, float, torch.SymInt, torch.SymFloat, torch.SymBool)):
        return "value", guard_scalar(value)
    if isinstance(value, (FunctionType, BuiltinFunctionType)):
        return "function" if isinstance(value, FunctionType) else "value", value
    if isinstance(value, Handle):
        return "op", value._key
    if isinstance(value, torch.Tensor) or depth > _MOST_DEPTH:
        return ("opaque",)
    if isinstance(value, MethodType):
        return "method", each([value.__func__, value.__self__])
    if isinstance(value, functools.partial):
        return "partial", each([value.func, value.args, value.keywords])
    if isinstance(value, (tuple, list)):
        return "tuple", each(value), type(value)
    if isinstance(value, dict):
        return "dict", each(value.keys()), each(value.values())
    fields = []
    for name in names:
        if hasattr(value, name):
            field = getattr(value, name)
            if isinstance(field, MethodType) and field.__self__ is value:
                fields.append((name, True, _describe(field.__func__, names, depth + 1)))
            else:
                fields.append((name, False, _describe(field, names, depth + 1)))
    return "object", type(value).__name__, tuple(fields)


class _Opaque:
    """Stands for what an op cannot use, such as a tensor inside an object."""

    __dlpack__ = None


def _rebuild(described: tuple[Any, ...]) -> Any:
    """What an op cannot tell from the value that was described."""
    match described:
        case "tensor", dtype, ones:
            if (ours := as_dtype(dtype)) is None:
                raise ArgumentError(f"an op cannot take a tensor of {dtype}")
            return Form.of_key(pack(ours, ones))
        case "value", value:
            return value
        case "function", function:
            setattr(function, _MARK, f"{id(function)}")
            return function
        case "op", key:
            return OPS.get(key) or find(key)
        case "method", parts:
            return MethodType(*map(_rebuild, parts))
        case "partial", parts:
            function, args, keywords = map(_rebuild, parts)
            return functools.partial(function, *args, **keywords)
        case "tuple", items, kind:
            return getattr(kind, "_make", tuple)(map(_rebuild, items))
        case "dict", keys, values:
            return dict(zip(map(_rebuild, keys), map(_rebuild, values), strict=True))
        case "object", kind, fields:
            made = type(kind, (), {})()
            for name, is_method, field in fields:
                part = _rebuild(field)
                setattr(made, name, MethodType(part, made) if is_method else part)
            return made
    return _Opaque()


def _marks(described: Any) -> list[Any]:
    """The tracer tells functions apart by their code, which closures share."""
    if isinstance(described, FunctionType):
        return [getattr(described, _MARK, "") + ""]
    if isinstance(described, tuple):
        return [mark for part in described for mark in _marks(part)]
    return []


def _has_object(described: Any) -> bool:
    return isinstance(described, tuple) and (
        described[:1] == ("object",) or any(map(_has_object, described))
    )


def _attributes(key: str, described: tuple[Any, ...], keywords: tuple[str, ...]) -> str:
    """Those that the op may read, since the tracer cannot list an object's own."""
    if not _has_object(described):
        return ""
    op = OPS[key]
    written = op._write(op.name, list(map(_rebuild, described)), keywords)
    return " ".join(sorted(written.attributes))


def _prepare(key: str, described: tuple[Any, ...], keywords: tuple[str, ...]) -> str:
    """Runs while the graph is traced. It names the attribute that it has set."""
    op = OPS[key]
    watch = _Watch(op._translate(list(map(_rebuild, described)), keywords))
    # A tracer remembers what it has read, so each call gets a name of its own.
    name = f"_traced_{len(vars(op))}"
    setattr(op, name, watch)
    return name


torch.compiler.assume_constant_result(_attributes)
torch.compiler.assume_constant_result(_prepare)


def _describe_argument(value: Any, names: list[str]) -> tuple[Any, ...]:
    if isinstance(value, torch.Tensor):
        ones = tuple([guard_or_false(n == 1) for n in value.shape])
        return "tensor", value.dtype, ones
    if isinstance(value, (bool, enum.Enum)):
        return _describe(value, names)
    # Only the type of a number matters, so it may stay symbolic.
    if isinstance(value, (int, torch.SymInt)):
        return "value", 0
    if isinstance(value, (float, torch.SymFloat)):
        return "value", 0.0
    return _describe(value, names)


def select_in_dynamo(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Variant:
    is_out = "out" not in op._parameter_names
    given = [*args, *[None if is_out and k == "out" else v for k, v in kwargs.items()]]
    # An attribute may be a function, which names more attributes.
    names, wanted = None, ""
    while names != wanted:
        names = wanted
        described = tuple([_describe_argument(x, names.split()) for x in given])
        wanted = _attributes(op._key, described, tuple(kwargs))
    watch = getattr(op, _prepare(op._key, described, tuple(kwargs)))
    _marks(described)
    if not watch.holds:
        raise ArgumentError(
            "an op reads a property that gives a new object each time, so "
            "torch.compile cannot tell when it changes; keep it in an attribute"
        )
    return watch.variant
