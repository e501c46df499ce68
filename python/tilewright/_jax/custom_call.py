"""One call of an op, as a custom call of XLA's FFI.

python/binding/XlaCall.h has the format of the words that describe its arguments.
"""

import functools
import hashlib
import math
import operator
import struct
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tilewright import _C
from tilewright._errors import ArgumentError, Error
from tilewright._frameworks import DTYPE_NAMES, Blank
from tilewright._jax_tracing import varying_alike
from tilewright._lang.dtypes import DType
from tilewright._signature import Param

_TARGET = "tilewright_call"
# The values of `tw_arg_kind` and of `tw_dtype`.
_NONE, _TENSOR, _INT, _FLOAT, _ALLOCATE = range(5)
_DTYPE_CODES = {dtype.name: code for code, dtype in enumerate(DType)}


@functools.cache
def _register_handlers() -> None:
    for platform, for_cuda in [("cpu", False), ("CUDA", True)]:
        if (handler := _C.xla_handler(for_cuda)) is None:
            raise Error(
                "Tilewright was built without XLA's headers, so JAX cannot trace its "
                "ops; install jaxlib and build it again"
            )
        jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)


def contents(value: Any) -> Any:
    """What was written to a `Blank`. Any other value is returned as it is."""
    if not isinstance(value, Blank):
        return value
    return jnp.empty(value.shape, value.dtype) if value.array is None else value.array


def _tensor_words(array: Any, view: _C.View | None = None) -> list[int]:
    dtype = str(array.dtype)
    if view is not None and view.bits:
        dtype = f"int{8 * array.dtype.itemsize}"
    if dtype not in _DTYPE_CODES:
        raise ArgumentError(
            f"must have a bool, integer or float dtype, but has {array.dtype}"
        )
    shape = list(array.shape)
    if not all(isinstance(extent, int) for extent in shape):
        raise ArgumentError(f"must have a fixed shape, but has {shape}")
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if view is not None and view.swap:
        shape[:2], strides[:2] = shape[:2][::-1], strides[:2][::-1]
    fold = (view and view.fold) or []
    return [
        _TENSOR,
        _DTYPE_CODES[dtype],
        len(shape),
        *shape,
        *strides,
        len(fold),
        *fold,
    ]


def _number_words(param: Param, value: Any) -> list[int]:
    try:
        integer = operator.index(value)
    except TypeError:
        if not hasattr(value, "__float__"):
            raise ArgumentError(
                f"must be a number or a 0-d array, but is a {type(value).__name__}"
            ) from None
        return [_FLOAT, *struct.unpack("q", struct.pack("d", value))]
    is_unsigned = param.dtypes == ["u64"]
    if (0 if is_unsigned else -(2**63)) <= integer < 2**63:
        return [_INT, integer]
    if 2**63 <= integer < 2**64 and not param.binds:
        if is_unsigned or param.dtypes == ["i64"]:
            return [_INT, integer - 2**64]
        return _number_words(param, float(integer))
    raise ArgumentError(f"must fit {param.dtypes[0]}, but is {integer}")


def _describe(param: Param, value: Any) -> tuple[list[int], Any]:
    """An argument's words, and its array or `Blank` if it has one."""
    if value is None or (value is True and param.is_output):
        return [_NONE if value is None else _ALLOCATE], None
    view = value if isinstance(value, _C.View) else None
    array = value if view is None else view.tensor
    if param.is_output and isinstance(array, Blank):
        return _tensor_words(array, view), array
    if param.is_output or param.is_inout:
        raise ArgumentError("must be writable, but JAX's arrays are immutable")
    if isinstance(array, (np.ndarray, np.generic)):
        array = jnp.asarray(array) if array.ndim or param.is_view else array.item()
    if isinstance(array := contents(array), jax.Array):
        return _tensor_words(array, view), array
    if param.is_view or hasattr(array, "__dlpack_device__"):
        raise ArgumentError(
            "must be an array of JAX or NumPy while JAX traces the call, but is a "
            f"{type(array).__name__}"
        )
    return _number_words(param, array), None


def _infer(op: Any, words: Sequence[Sequence[int]]) -> Sequence[Any]:
    try:
        return _C.xla_infer(op, _joined(words))
    except ArgumentError as error:
        # The runtime takes a traced scalar for one on a GPU.
        traced = "a traced array; make it a static argument of jax.jit"
        raise ArgumentError(str(error).replace("a tensor on the GPU", traced)) from None


def _joined(words: Sequence[Sequence[int]]) -> list[int]:
    return [word for part in words for word in part]


def _digest(op: Any) -> int:
    """The same in every process, so that JAX's compilation cache finds a program."""
    digest = hashlib.sha256(op._key.encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def custom_call(op: Any, values: Sequence[Any]) -> list[Any]:
    """Takes a value for each parameter, and gives each output or None."""
    _register_handlers()
    words, arrays = [], []
    for param, value in zip(op._params, values, strict=True):
        try:
            part, array = _describe(param, value)
        except ArgumentError as error:
            raise ArgumentError(f"{op.name}: '{param.name}' {error}") from None
        words.append(part)
        arrays.append(array)

    inferred = _infer(op, words)
    count = len(values) - len(inferred)
    scratch = _C.xla_scratch_size(op, _joined(words))
    for i, output in enumerate(inferred, count):
        if output is not None and arrays[i] is None:
            arrays[i] = Blank(output[1], jnp.dtype(DTYPE_NAMES[output[0]]))
            words[i] = _tensor_words(arrays[i])
        if output and jax.dtypes.canonicalize_dtype(arrays[i].dtype) != arrays[i].dtype:
            raise ArgumentError(
                f"{op.name}: '{op._params[i].name}' is {arrays[i].dtype}, which JAX "
                "allows only with jax_enable_x64"
            )

    blanks = [blank for blank in arrays[count:] if blank is not None]
    results = [jax.ShapeDtypeStruct(blank.shape, blank.dtype) for blank in blanks]
    # As a result that nothing reads, scratch is part of XLA's plan for memory.
    if scratch:
        results.append(jax.ShapeDtypeStruct((scratch,), np.uint8))
    operands = [array for array in arrays[:count] if array is not None]
    _C.xla_add_op(digest := _digest(op), op)
    made = jax.ffi.ffi_call(_TARGET, results, vmap_method="sequential")(
        *operands,
        op=np.int64(digest),
        words=np.array(_joined(words), np.int64),
    )
    made = varying_alike([*operands, *made])[len(operands) :]
    for blank, array in zip(blanks, made, strict=False):
        blank.array = array
    return [contents(blank) for blank in arrays[count:]]
