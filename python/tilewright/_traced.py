"""Calls of a bare op that PyTorch must see: under a tracer, a mode or a transform.

Three operators serve every op, which they take by its key. `form` has a letter
for each of the op's parameters, which says where to find its argument. The lists
are of the few types that every tracer can record.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from tilewright import _C, _derived
from tilewright._errors import ArgumentError
from tilewright._handle import Handle, find
from tilewright._operator import Operator
from tilewright._signature import Param, infer_outputs, pack
from tilewright._torch import (
    is_jit_tracing,
    is_recorded,
    is_transforming,
    keep,
    kept,
    refuse_writes,
)

# A tensor that is `_COPIED` is read, and the op writes and returns a copy of it.
_READ, _WRITTEN, _COPIED, _INT, _FLOAT, _NEW, _ABSENT = "rwcifn-"
_ARGUMENTS = "str op, str form, Tensor[] read, SymInt[] ints, float[] floats"


def _letter(param: Param, value: Any) -> str | None:
    """None for a value that no operator can take."""
    if isinstance(value, torch.Tensor):
        return _WRITTEN if param.is_output or param.is_inout else _READ
    if param.is_output and (value is True or (value is None and not param.optional)):
        return _NEW
    if value is None:
        return _ABSENT
    if param.is_view:
        return None
    if isinstance(value, (int, torch.SymInt)):
        return _INT
    return _FLOAT if isinstance(value, (float, torch.SymFloat)) else None


def _dispatch(op: Handle, values: list[Any]) -> Any:
    """`values` has an entry for each parameter, and each has a letter."""
    form = "".join([_letter(p, values[i]) or "" for i, p in enumerate(op._params)])
    ints = [int(n) if isinstance(n, bool) else n for n in _those(form, _INT, values)]
    numbers = ints, _those(form, _FLOAT, values)
    tensors = _those(form, _READ + _WRITTEN, values)

    # `jit.trace` would take an operator that writes a list for dead code.
    if _WRITTEN not in form or is_jit_tracing():
        form = form.replace(_WRITTEN, _COPIED)
        made = _call(op._key, form, tensors, *numbers)
        for i, tensor in zip(_places(form, _NEW + _COPIED), made, strict=True):
            values[i] = tensor if form[i] == _NEW else values[i].copy_(tensor)
    else:
        # An operator that writes cannot also return a list.
        if _NEW in form:
            made = _allocate(op._key, form.replace(_WRITTEN, _READ), tensors, *numbers)
            for i, tensor in zip(_places(form, _NEW), made, strict=True):
                values[i] = tensor
            form = form.replace(_NEW, _WRITTEN)
        read, written = _those(form, _READ, values), _those(form, _WRITTEN, values)
        _call_in_place(op._key, form, read, *numbers, written)
    return pack([values[i] for i, param in enumerate(op._params) if param.is_output])


def _places(form: str, letters: str) -> list[int]:
    return [i for i, letter in enumerate(form) if letter in letters]


def _those(form: str, letters: str, values: Sequence[Any]) -> list[Any]:
    return [values[i] for i in _places(form, letters)]


def call(op: Handle, values: list[Any]) -> Any:
    """What the binding does with a call that it must not run itself."""
    for i, param in enumerate(op._params):
        value = values[i].tensor if isinstance(values[i], _C.View) else values[i]
        if _letter(param, value) is None:
            values[i] = _number(op, param, value)
        elif type(value) is int and 2**63 <= value < 2**64 and not param.binds:
            # PyTorch's integers are signed, and an i64 takes the same 64 bits.
            values[i] = value - 2**64 if param.dtypes == ["i64"] else float(value)
    if any(isinstance(value, _C.View) for value in values):
        raise ArgumentError(
            f"{op.name}: every tensor must be PyTorch's while PyTorch traces or "
            "transforms the call"
        )
    if is_transforming() and is_recorded(values):
        return _derived.record(op, values)
    return _dispatch(op, values)


def _number(op: Handle, param: Param, value: Any) -> int | float:
    """Takes what acts like a number, such as NumPy's."""
    for convert in () if param.is_view else (operator.index, float):
        try:
            return convert(value)
        except (TypeError, ValueError):
            continue
    raise ArgumentError(
        f"{op.name}: '{param.name}' must be a {'number or a ' * (not param.is_view)}"
        "PyTorch tensor while PyTorch traces or transforms the call, but is a "
        f"{type(value).__name__}"
    )


def call_in_dynamo(op: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`op(*args, **kwargs)`, in Python that `torch.compile` can read.

    Gives NotImplemented for a call that is wrong, or is not on PyTorch's tensors.
    """
    inputs = [param.name for param in op._params if not param.is_output]
    named = inputs[len(args) :]
    out = kwargs.get("out")
    if out is None:
        out = [None] * (len(op._params) - len(inputs))
    outputs = out if isinstance(out, (tuple, list)) else [out]
    values = [*args, *[kwargs.get(name) for name in named], *outputs]
    if (
        len(args) > len(inputs)
        or len(values) != len(op._params)
        or any(name != "out" and name not in named for name in kwargs)
        or not any(isinstance(value, torch.Tensor) for value in values)
        or any(_letter(p, values[i]) is None for i, p in enumerate(op._params))
    ):
        return NotImplemented
    return _dispatch(op, values)


def _decode(form: str, *lists: Sequence[Any]) -> list[Any]:
    values: list[Any] = [True if letter == _NEW else None for letter in form]
    kinds = _READ + _COPIED, _INT, _FLOAT, _WRITTEN
    for letters, given in zip(kinds, lists, strict=False):
        for i, value in zip(_places(form, letters), given, strict=True):
            values[i] = value.clone() if form[i] == _COPIED else value
    return values


def _made(form: str, values: list[Any], outputs: Sequence[Any]) -> list[torch.Tensor]:
    inputs = values[: len(values) - len(outputs)]
    return _those(form, _NEW + _COPIED, [*inputs, *outputs])


def _run(key: str, form: str, *lists: Sequence[Any]) -> list[torch.Tensor]:
    op, values = find(key), _decode(form, *lists)
    count = sum(not param.is_output for param in op._params)
    result = op(*values[:count], out=values[count:])
    return _made(form, values, [result] if len(values) == count + 1 else result or [])


def _run_in_place(*args: Any) -> None:
    _run(*args)


def _empty_outputs(key: str, form: str, *lists: Sequence[Any]) -> list[torch.Tensor]:
    op, values = find(key), _decode(form, *lists)
    pairs = list(zip(op._params, values, strict=True))
    for param, value in pairs:
        if value is None and not param.optional and param.default is None:
            raise ArgumentError(f"{op.name}: '{param.name}' is missing")
    views = [v for p, v in pairs if p.is_view and isinstance(v, torch.Tensor)]
    if not views:
        raise ArgumentError(f"{op.name}: with no view among its inputs, it needs out=")
    outputs = infer_outputs(op, op._params, op._settings, values, views[0])
    return _made(form, values, outputs)


def _check(*args: Any) -> None:
    _empty_outputs(*args)


def _label(args: Sequence[Any]) -> str:
    return find(args[0]).name


class _Gradient:
    """That of `_call`, whose tensors are all read."""

    def setup_dispatched(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.key, ctx.form, *lists = inputs
        if _COPIED in ctx.form:
            raise refuse_writes(_label(inputs))
        keep(ctx, _decode(ctx.form, *lists))

    def backward(self, ctx: Any, /, *grads: Any) -> tuple[Any, ...]:
        op, form, needs = find(ctx.key), ctx.form, ctx.needs_input_grad
        count = sum(not param.is_output for param in op._params)
        needed = dict(zip(_places(form, _READ), needs[2], strict=True))
        given = dict(zip(_places(form, _NEW), grads[0], strict=True))
        made = op._gradients(
            kept(ctx)[:count],
            [given.get(i) for i in range(count, len(form))],
            [needed.get(i, False) for i in range(count)],
        )
        # PyTorch takes an empty list for one of tensors.
        numbers: list[Any] = [[] if need == [] else None for need in needs[3:]]
        return None, None, _those(form, _READ, made), *numbers


_FUNCTIONAL = f"({_ARGUMENTS}) -> Tensor[]"
_call = Operator(
    "tilewright::call", _FUNCTIONAL, (), _run, _empty_outputs, _label, _Gradient()
)
_allocate = Operator(
    "tilewright::allocate", _FUNCTIONAL, (), _empty_outputs, _empty_outputs, _label
)
_call_in_place = Operator(
    "tilewright::call_in_place",
    f"({_ARGUMENTS}, Tensor(a!)[] written) -> ()",
    ("written",),
    _run_in_place,
    _check,
    _label,
)
