"""A function and all that it names, written out for frontend/python/Program.cpp."""

import builtins
import dataclasses
import functools
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from tilewright._errors import CompileError
from tilewright._handle import Handle
from tilewright._lang import elementwise
from tilewright._lang.constants import Constant, literal, unusable
from tilewright._lang.intrinsics import Intrinsic
from tilewright._lang.methods import METHODS
from tilewright._lang.standard import replacement
from tilewright._lang.syntax import Syntax, syntax_of

HEADER = "# tilewright python op\n"

# Something that was read, and must stay as it was: (a dict, (a key,), the value),
# (a cell, None, the value), (a list, None, its items) or (an object, an attribute,
# the value). `...` stands for a key that a dict lacks.
Guard = tuple[Any, Any, Any]

_LIBRARIES = {"cupy", "jax", "numpy", "scipy", "torch", "triton"}
_MOST_ITEMS = 4096
_MOST_DEPTH = 16
_ON_FLOATS = {
    "Mod": ("_float_remainder", elementwise.float_remainder),
    "FloorDiv": ("_float_floor_divide", elementwise.float_floor_divide),
}


def _package(value: object) -> str:
    name = getattr(
        value, "__name__" if isinstance(value, ModuleType) else "__module__", ""
    )
    return name.partition(".")[0] if isinstance(name, str) else ""


def _is_foreign(value: object) -> bool:
    """Whether it belongs to a library whose code no op could run."""
    return _package(value) in _LIBRARIES or _package(value) in sys.stdlib_module_names


@dataclasses.dataclass
class _Object:
    """Anything else, such as a module or a configuration."""

    value: object
    name: str
    depth: int
    fields: dict[str, Constant] = dataclasses.field(default_factory=dict)
    # The attributes that were tried; None if all that matter have been read.
    tried: set[str] | None = None


class Program:
    def __init__(self) -> None:
        self.guards: list[Guard] = []
        # Those that any of the functions names.
        self.attributes: dict[str, None] = {}
        self._functions: list[dict[str, Any]] = []
        self._pending: list[tuple[dict[str, Any], Any, FunctionType]] = []
        # These hold each value, so that its id stays its own.
        self._seen: dict[int, tuple[object, Constant]] = {}
        self._objects: list[_Object] = []
        self._methods: dict[str, Constant] = {}
        self._files: dict[str, tuple[list[str], set[int]]] = {}

    def text(self, name: str, function: Any, arguments: Sequence[Constant]) -> str:
        """`arguments` are tensors, numbers, and what `constant` gave."""
        entry = self._function(function)
        # Which attributes of an object matter depends on every function, and an
        # attribute may be one more function.
        while self._pending or self._read_attributes():
            while self._pending:
                self._define(*self._pending.pop(0))
        files = [
            {
                "path": path,
                "text": "".join(t if i in used else "\n" for i, t in enumerate(lines)),
                "on_disk": Path(path).is_file(),
            }
            for path, (lines, used) in self._files.items()
        ]
        whole = {
            "name": name,
            "function": entry,
            "arguments": arguments,
            "functions": self._functions,
            "objects": [{"name": o.name, "value": o.fields} for o in self._objects],
            "methods": self._methods,
            "files": files,
        }
        text = json.dumps(
            whole, separators=(",", ":"), check_circular=False, ensure_ascii=False
        )
        # JSON has no lone surrogates, which stand for bytes that are not text.
        return HEADER + text.encode(errors="replace").decode()

    def constant(self, value: Any, name: str, depth: int = 0) -> Constant:
        value = replacement(value)
        if depth > _MOST_DEPTH:
            return unusable(f"{name} is nested more than {_MOST_DEPTH} deep")
        if isinstance(value, Intrinsic):
            return {"kind": "intrinsic", "value": value.name}
        if (plain := literal(value))["kind"] != "other" or isinstance(value, int):
            return plain
        if isinstance(value, (tuple, list, range)) and not hasattr(value, "_fields"):
            return self._tuple(value, name, depth)
        if hasattr(type(value), "__dlpack__"):
            return unusable(
                f"{name} is a tensor from outside the op; pass it as an argument"
            )
        if isinstance(value, Handle):
            return self._op(value, name)
        inner = unbound(value)
        if isinstance(inner, FunctionType) and not _is_foreign(inner):
            return self._function(value)
        if callable(value) and (_is_foreign(value) or _is_foreign(type(value))):
            last = name.rpartition(".")[2]
            if not isinstance(value, type) or _is_foreign(value):
                has_it = last in vars(sys.modules["tilewright"])
                ours = f"tw.{last}" if has_it else "tilewright's own"
                return unusable(f"{name} is not supported in an op; use {ours}")
        return self._object(value, name, depth)

    def _tuple(self, items: Sequence[Any], name: str, depth: int) -> Constant:
        if len(items) > _MOST_ITEMS:
            return unusable(f"{name} has more than {_MOST_ITEMS} items; pass a tensor")
        if isinstance(items, list):
            if id(items) in self._seen:
                return self._seen[id(items)][1]
            self._seen[id(items)] = items, unusable(f"{name} holds itself")
            self.guards.append((items, None, tuple(items)))
        parts = [
            self.constant(item, f"{name}[{i}]", depth + 1)
            for i, item in enumerate(items)
        ]
        self._seen[id(items)] = items, {"kind": "tuple", "value": parts}
        return self._seen[id(items)][1]

    def _op(self, op: Any, name: str) -> Constant:
        if op._settings:
            return unusable(f"{name} has settings, so another op cannot call it")
        if hasattr(op, "__wrapped__"):
            return self._function(op.__wrapped__)
        handle: Handle = op
        if handle._module.origin[0] == "bundle":
            return unusable(f"{name} is from a bundle, so another op cannot call it")
        source = handle._module.parsed.source()
        return {"kind": "op", "name": op.name, "path": f"<{op.name}>", "value": source}

    def _add(self, made: _Object) -> Constant:
        self._objects.append(made)
        return {"kind": "object", "value": len(self._objects) - 1}

    def _object(self, value: object, name: str, depth: int) -> Constant:
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if len(self._objects) >= _MOST_ITEMS:
            return unusable(f"an op can use at most {_MOST_ITEMS} objects")
        made = _Object(value, name, depth, tried=None if type(value) is dict else set())
        self._seen[id(value)] = value, self._add(made)
        if isinstance(value, (dict, tuple)) and len(value) <= _MOST_ITEMS:
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            for key, item in list(pairs):
                if type(key) in (str, int):
                    part = self.constant(item, f"{name}[{key!r}]", depth + 1)
                    made.fields[f"[{key}]" if type(key) is int else f"['{key}']"] = part
                    self.guards += [(value, (key,), item)] * isinstance(value, dict)
        return self._seen[id(value)][1]

    def _read_attributes(self) -> bool:
        for made in self._objects:
            for attribute in self.attributes:
                if made.tried is not None and attribute not in made.tried:
                    made.tried.add(attribute)
                    self._read_attribute(made, attribute)
        return bool(self._pending)

    def _read_attribute(self, made: _Object, attribute: str) -> None:
        name = f"{made.name}.{attribute}"
        try:
            value = getattr(made.value, attribute)
        except AttributeError:
            return
        except Exception as error:
            made.fields[attribute] = unusable(f"cannot read {name}: {error}")
            return
        made.fields[attribute] = self.constant(value, name, made.depth + 1)
        # An op that compiles has made no use of what is unusable.
        if made.fields[attribute]["kind"] != "other":
            self._watch(made.value, attribute, value)

    def _watch(self, holder: object, attribute: str, value: object) -> None:
        is_fixed = isinstance(holder, ModuleType) and _is_foreign(holder)
        if not is_fixed and _package(holder) != "tilewright":
            self.guards.append((holder, attribute, value))

    def _function(self, value: Any) -> Constant:
        if id(value) not in self._seen:
            if len(self._functions) == _MOST_ITEMS:
                raise CompileError(f"an op can use at most {_MOST_ITEMS} functions")
            index = len(self._functions)
            self._seen[id(value)] = value, {"kind": "function", "value": index}
            self._functions.append({})
            self._pending.append((self._functions[-1], value, unbound(value)))
        return self._seen[id(value)][1]

    def _define(self, record: dict[str, Any], value: Any, function: Any) -> None:
        syntax = syntax_of(function)
        if not syntax.is_ours:
            record["file"] = syntax.path
            used = self._files.setdefault(syntax.path, (syntax.lines, set()))[1]
            used.update(range(syntax.node.lineno - 1, syntax.node.end_lineno or 0))
            self.guards.append((function, "__code__", function.__code__))
        outside = self._outside(function, syntax.free, watches=not syntax.is_ours)
        record["globals"] = {
            name: self._named(each, (name,), syntax) for name, each in outside.items()
        }
        defaults = _defaults(function)
        record["definition"] = syntax.tree
        if value is not function:
            bound, keywords = _bound_arguments(value)
            defaults |= keywords
            record["bound"] = [self.constant(each, "an argument") for each in bound]
        record["defaults"] = [
            {"name": name, "value": self.constant(each, name)}
            for name, each in defaults.items()
        ]
        self._add_methods(syntax)

    def _add_methods(self, syntax: Syntax) -> None:
        self.attributes |= dict.fromkeys(syntax.attributes)
        wanted: Iterable[tuple[str, Any]] = [
            *[(name, METHODS.get(name)) for name in syntax.methods],
            *[_ON_FLOATS[name] for name in syntax.operators if name in _ON_FLOATS],
        ]
        for name, method in wanted:
            if isinstance(method, FunctionType):
                self._methods[name] = self._function(method)

    def _outside(
        self, function: FunctionType, names: list[str], watches: bool
    ) -> dict[str, Any]:
        cells: dict[str, CellType] = dict(
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )
        found, guards = {}, list[Guard]()
        for name in names:
            if name in cells:
                if cells[name] != CellType():
                    found[name] = cells[name].cell_contents
                    guards.append((cells[name], None, found[name]))
                continue
            guards.append(
                (function.__globals__, (name,), function.__globals__.get(name, ...))
            )
            for scope in vars(builtins), function.__globals__:
                if name in scope:
                    found[name] = scope[name]
        self.guards += guards * watches
        return found

    def _named(self, value: Any, chain: tuple[str, ...], syntax: Syntax) -> Constant:
        """Of a module, only what the source spells out is read."""
        name = ".".join(chain)
        inner = [each for each in syntax.chains if each[:-1] == chain]
        if not isinstance(value, ModuleType) or not inner:
            return self.constant(value, name)
        fields = {}
        for each in inner:
            if hasattr(value, each[-1]):
                part = getattr(value, each[-1])
                fields[each[-1]] = self._named(part, each, syntax)
                self._watch(value, each[-1], part)
        return self._add(_Object(value, name, 0, fields))


def unbound(value: Any) -> Any:
    """What a partial or a bound method calls."""
    while isinstance(value, (MethodType, functools.partial)):
        value = value.__func__ if isinstance(value, MethodType) else value.func
    return value


def _bound_arguments(value: Any) -> tuple[tuple[Any, ...], Mapping[str, Any]]:
    if isinstance(value, MethodType):
        args, keywords = _bound_arguments(value.__func__)
        return (*args, value.__self__), keywords
    if isinstance(value, functools.partial):
        args, keywords = _bound_arguments(value.func)
        return (*args, *value.args), {**keywords, **value.keywords}
    return (), {}


def _defaults(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    pairs = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return {**dict(pairs), **(function.__kwdefaults__ or {})}
