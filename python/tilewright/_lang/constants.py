"""Values that stand for themselves in a program: frontend/python/Program.cpp."""

import enum
import numbers
import operator
import struct
import sys
from typing import Any

from tilewright._lang.dtypes import DType

Constant = dict[str, Any]


def unusable(why: str) -> Constant:
    """It is an error only if the op comes to use it."""
    return {"kind": "other", "value": why}


def as_dtype(value: object) -> DType | None:
    """Takes PyTorch's and NumPy's too."""
    if isinstance(value, DType):
        return value
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if numpy and isinstance(value, type) and issubclass(value, numpy.generic):
        return DType.__members__.get(value.__name__.rstrip("_"))
    if (torch and isinstance(value, torch.dtype)) or (
        numpy and isinstance(value, numpy.dtype)
    ):
        return DType.__members__.get(str(value).removeprefix("torch."))
    return None


def is_bool(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return isinstance(value, (bool, numpy.bool_) if numpy else bool)


def number_dtype(value: object) -> str | None:
    """What a run-time argument would be passed as, if it is a number."""
    if is_bool(value) or isinstance(value, enum.Enum):
        return None
    # PyTorch's tracers pass symbols for numbers.
    symbol = type(value).__name__ if type(value).__module__ == "torch" else ""
    if isinstance(value, numbers.Integral) or symbol == "SymInt":
        return "i64"
    return "f64" if isinstance(value, numbers.Real) or symbol == "SymFloat" else None


def literal(value: Any) -> Constant:
    if value is None or value is ...:
        return {"kind": "none" if value is None else "ellipsis"}
    if is_bool(value):
        return {"kind": "bool", "value": bool(value)}
    if isinstance(value, numbers.Integral):
        if -(2**63) <= operator.index(value) < 2**63:
            return {"kind": "int", "value": operator.index(value)}
        return unusable(
            "an op's ints have 64 bits and a sign, and this one does not fit; "
            "write a float, or for the same bits subtract 2**64 outside the op"
        )
    if isinstance(value, numbers.Real):
        # JSON has no infinity.
        (bits,) = struct.unpack("<q", struct.pack("<d", float(value)))
        return {"kind": "float", "value": bits}
    if isinstance(value, str):
        return {"kind": "str", "value": value}
    if dtype := as_dtype(value):
        return {"kind": "dtype", "value": dtype.value}
    return unusable(f"a {type(value).__name__} is not supported in an op")
