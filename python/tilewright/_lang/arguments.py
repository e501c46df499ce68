"""From a call's arguments and a function's annotations to an op's parameters."""

import dataclasses
import inspect
import re
import types
import typing
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

from tilewright import _C
from tilewright._errors import ArgumentError
from tilewright._lang.constants import Constant, as_dtype, literal, number_dtype
from tilewright._lang.dtypes import DType

# In the order of `tw_dtype`.
_DTYPES = list(DType)
_DTYPE_WORDS = {word: d for d in DType for word in (d.name, d.value)}


@dataclasses.dataclass(frozen=True)
class Form:
    """What is said of a tensor. An axis is a name, a length, or None for any."""

    dtype: DType | None
    axes: tuple[str | int | None, ...]
    # Which axes have length 1 in the call at hand, as bits.
    ones: int = 0

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Reads "float16[M, 128]", "f16[_, _]" or "[M, N]"."""
        parts = re.fullmatch(r"\s*(\w*)\s*\[([\w\s,]*)\]\s*", text, re.ASCII)
        if parts is None or (parts[1] and parts[1] not in _DTYPE_WORDS):
            return None
        words = [w.strip() for w in parts[2].strip().removesuffix(",").split(",")]
        words = [] if words == [""] else words
        if not all(w.isidentifier() or re.fullmatch(r"\d{1,14}", w) for w in words):
            return None
        axes = [int(w) if w.isdecimal() else None if w == "_" else w for w in words]
        return cls(_DTYPE_WORDS.get(parts[1]), tuple(axes))

    @classmethod
    def of_key(cls, key: int) -> Self:
        """The inverse of `pack`."""
        return cls(_DTYPES[key & 0xFF], (None,) * (key >> 8 & 0xFF), key >> 16)

    def __str__(self) -> str:
        axes = ", ".join("_" if axis is None else f"{axis}" for axis in self.axes)
        return f"{self.dtype.name if self.dtype else ''}[{axes}]"


class Fixed(NamedTuple):
    """A number that is compiled in, as `tw --arg` can ask for."""

    number: Any


def pack(dtype: DType, ones: Sequence[bool]) -> int:
    """As `_C.tensor_key` does."""
    mask = sum(one << i for i, one in enumerate(ones))
    return _DTYPES.index(dtype) | len(ones) << 8 | mask << 16


def key_without_memory(tensor: Any) -> int | None:
    """For the binding, of a tensor that is fake, meta, a wrapper or traced by JAX."""
    dtype = as_dtype(tensor.dtype)
    ones = [type(n) is int and n == 1 for n in tensor.shape]
    return pack(dtype, ones) if dtype and len(ones) <= 32 else None


def form_of(op: str, name: str, value: Any) -> Form | None:
    """None unless `value` is a tensor."""
    key = value if isinstance(value, Form) else _C.tensor_key(value)
    if isinstance(key, str):
        raise ArgumentError(f"{op}: '{name}' {key}")
    return Form.of_key(key) if isinstance(key, int) else key


def annotations_of(function: types.FunctionType) -> dict[str, list[Any]]:
    """For each name, the members of its annotation. One that fails says nothing."""

    def members(annotation: Any) -> list[Any]:
        if isinstance(annotation, str):
            try:
                annotation = eval(annotation, function.__globals__)
            except Exception:
                return []
        if typing.get_origin(annotation) in (typing.Union, types.UnionType):
            return [m for each in typing.get_args(annotation) for m in members(each)]
        if typing.get_origin(annotation) is Annotated:
            first, *notes = typing.get_args(annotation)
            texts = [note for note in notes if isinstance(note, str) and "[" in note]
            return members(first) + [Form.parse(text) or text for text in texts]
        return [annotation]

    return {n: members(a) for n, a in inspect.get_annotations(function).items()}


def stated_form(op: str, name: str, annotation: list[Any]) -> Form | None:
    for member in annotation:
        if isinstance(member, str):
            raise ArgumentError(
                f"{op}: the annotation of '{name}' must be a dtype and axes, as in "
                f"'float16[M, 128]', but is {member!r}"
            )
        if isinstance(member, Form):
            return member
    return None


def tensor_parameter(
    op: str, name: str, given: Form, annotation: list[Any]
) -> Constant:
    stated = stated_form(op, name, annotation) or given
    dtype = given.dtype or stated.dtype
    if len(stated.axes) != len(given.axes) or stated.dtype not in (None, dtype):
        raise ArgumentError(f"{op}: '{name}' must be {stated}, but is {given}")
    if dtype is None:
        raise ArgumentError(f"{op}: '{name}' needs a dtype, as in float16{given}")
    axes = []
    for i, pair in enumerate(zip(stated.axes, given.axes, strict=True)):
        axis = pair[1] if pair[0] is None else pair[0]
        # A named axis is as long as the others of its name, so it never stretches.
        one = bool(given.ones >> i & 1) and axis is None
        axes.append({"extent" if isinstance(axis, int) else "name": axis, "one": one})
    return {"kind": "tensor", "dtype": dtype.value, "axes": axes}


def number_parameter(value: Any, default: Any, annotation: list[Any]) -> Constant:
    """An int may stand for a float. `default` is used if it is of the same kind."""
    is_float = float in annotation and int not in annotation
    dtype = "f64" if is_float else number_dtype(value)
    parameter = {"kind": "number", "dtype": dtype}
    if number_dtype(default) in (dtype, "i64"):
        return {
            **parameter,
            "default": literal(float(default) if dtype == "f64" else default),
        }
    return parameter
