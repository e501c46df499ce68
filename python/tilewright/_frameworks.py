"""What DLPack leaves out: how each tensor library allocates, and its stream."""

import functools
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

from tilewright._errors import ArgumentError

if TYPE_CHECKING:
    Tensor: TypeAlias = Any
else:

    class Tensor:
        """In annotations, any object with `__dlpack__`."""

        __dlpack__ = None


class Blank:
    """What `empty` gives while JAX traces, since nothing can write to its arrays.

    An op that takes it as an output sets `array`.
    """

    __dlpack__ = None

    def __init__(self, shape: Sequence[int], dtype: Any) -> None:
        self.shape, self.ndim, self.dtype = tuple(shape), len(shape), dtype
        self.array: Tensor | None = None


DTYPE_NAMES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "u8": "uint8",
    "u16": "uint16",
    "u32": "uint32",
    "u64": "uint64",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2": "float8_e5m2",
}

_CUDA_DEVICE_TYPES = (2, 13)
_LEGACY_DEFAULT_STREAM = 1
_NO_SYNCHRONIZATION = -1


class Framework:
    """A library that offers DLPack and, if it `allocates`, the array API."""

    # The stream that `__dlpack__` is told the memory will be used on.
    _export_stream = _LEGACY_DEFAULT_STREAM

    def __init__(
        self, name: str, *, allocates: bool = True, immutable: bool = False
    ) -> None:
        self.name = name
        self.allocates = allocates
        self.immutable = immutable

    def export(self, tensor: Tensor) -> object:
        on_gpu = tensor.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
        stream = self._export_stream if on_gpu else None
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return tensor.__dlpack__(stream=stream)

    def export_input(self, tensor: Tensor) -> object:
        """As `export`, for a tensor that will only be read."""
        return self.export(tensor)

    def stream(self, device: int) -> int | None:
        """The current stream. If None, a call waits for its own work."""
        return None

    def empty(self, like: Tensor, shape: Sequence[int], dtype: str | None) -> Tensor:
        """A dense tensor on `like`'s device, by default of its dtype."""
        if not self.allocates:
            raise ArgumentError(f"cannot allocate outputs through {self.name}")
        xp = like.__array_namespace__()
        kind = like.dtype if dtype is None else getattr(xp, DTYPE_NAMES[dtype])
        return xp.empty(shape, dtype=kind, device=like.device)


class _NumPy(Framework):
    def export_input(self, tensor: Tensor) -> object:
        # Before 2.1, NumPy exports no read-only array, so it gets a writable alias.
        if not tensor.flags.writeable:
            interface = tensor.__array_interface__
            interface["data"] = (interface["data"][0], False)
            alias = SimpleNamespace(__array_interface__=interface, owner=tensor)
            tensor = sys.modules["numpy"].asarray(alias)
        return self.export(tensor)

    def empty(self, like: Tensor, shape: Sequence[int], dtype: str | None) -> Tensor:
        kind = like.dtype if dtype is None else DTYPE_NAMES[dtype]
        return sys.modules["numpy"].empty(shape, kind)


class _CuPy(Framework):
    _export_stream = _NO_SYNCHRONIZATION

    def stream(self, device: int) -> int:
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(device):
            return int(cuda.get_current_stream().ptr)

    def empty(self, like: Tensor, shape: Sequence[int], dtype: str | None) -> Tensor:
        kind = like.dtype if dtype is None else DTYPE_NAMES[dtype]
        with like.device:
            return sys.modules["cupy"].empty(shape, kind)


class _Torch(Framework):
    _export_stream = _NO_SYNCHRONIZATION

    def export(self, tensor: Tensor) -> object:
        return super().export(tensor.detach())

    def stream(self, device: int) -> int:
        return int(sys.modules["torch"].cuda.current_stream(device).cuda_stream)

    def empty(self, like: Tensor, shape: Sequence[int], dtype: str | None) -> Tensor:
        if dtype is None:
            return like.new_empty(shape)
        kind = getattr(sys.modules["torch"], DTYPE_NAMES[dtype])
        return like.new_empty(shape, dtype=kind)


class _Jax(Framework):
    def is_traced(self, tensor: Tensor) -> bool:
        from tilewright._jax_tracing import is_traced

        return isinstance(tensor, Blank) or is_traced(tensor)

    def export(self, tensor: Tensor) -> object:
        if isinstance(tensor, sys.modules["jax"].core.Tracer):
            raise BufferError(f"it is a traced array of {tensor.dtype}")
        return super().export(tensor)

    def empty(self, like: Tensor, shape: Sequence[int], dtype: str | None) -> Tensor:
        if not self.is_traced(like):
            return super().empty(like, shape, dtype)
        kind = like.dtype if dtype is None else DTYPE_NAMES[dtype]
        return Blank(shape, sys.modules["jax"].numpy.dtype(kind))


_JAX = _Jax("jax", immutable=True)
_KNOWN = {
    "torch": _Torch("torch"),
    "numpy": _NumPy("numpy"),
    "cupy": _CuPy("cupy"),
    "jax": _JAX,
    "jaxlib": _JAX,
}


@functools.cache
def lookup(kind: type) -> Framework:
    if kind is Blank:
        return _JAX
    for base in kind.__mro__:
        known = _KNOWN.get(base.__module__.partition(".")[0])
        if known and hasattr(base, "__dlpack__"):
            return known
    return Framework(kind.__name__, allocates=hasattr(kind, "__array_namespace__"))


def empty(like: Tensor, shape: Sequence[int], dtype: str | None = None) -> Tensor:
    """Allocates through the framework that `like` comes from."""
    kind: type = type(like)
    return lookup(kind).empty(like, tuple(shape), dtype)


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_traced_by_jax(value: object) -> bool:
    jax = sys.modules.get("jax")
    is_array = jax is not None and isinstance(value, (jax.Array, Blank))
    return is_array and _JAX.is_traced(value)
