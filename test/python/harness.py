"""Inputs in every layout, and the comparison of an op with its oracle."""

import contextlib
import math
import os
import subprocess
import sys
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import reference
import tilewright
from tilewright import _C, _frameworks, _torch

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
LAYOUTS = ["transposed", "strided", "sliced", "misaligned", "broadcast"]

every_float = pytest.mark.parametrize("dtype", FLOATS, ids=["f32", "f16", "bf16"])
every_layout = pytest.mark.parametrize("layout", LAYOUTS)

# Errors have heavy tails, so it takes about this many numbers to compare two.
_POOL = 128
_GUARD_BYTES = 512
# Bytes of all ones are a NaN in every float type.
_POISON = 0xFF


def poisoned(count, dtype, device):
    size = count * dtype.itemsize
    return torch.full((size,), _POISON, dtype=torch.uint8, device=device).view(dtype)


def arrange(tensor, layout):
    """A tensor like this one, laid out otherwise, with poison in the gaps."""
    if layout == "dense" or tensor.ndim == 0 or tensor.numel() == 0:
        return tensor
    if layout == "broadcast":
        return tensor[:1].expand(tensor.shape)
    shape = list(tensor.shape)

    def buffer(sizes, skip=0):
        flat = poisoned(math.prod(sizes) + skip, tensor.dtype, tensor.device)
        return flat[skip:].view(sizes)

    if layout == "transposed":
        view = buffer(shape[::-1]).permute(*reversed(range(len(shape))))
    elif layout == "strided":
        view = buffer([*shape[:-1], 2 * shape[-1]])[..., ::2]
    elif layout == "sliced":
        # No two axes merge, and rows stay as aligned as their length allows.
        padded = buffer([size + 1 for size in shape[:-1]] + [shape[-1] + 16])
        view = padded[tuple(slice(size) for size in shape)]
    else:
        assert layout == "misaligned"
        view = buffer(shape, skip=1)
    return view.copy_(tensor)


def randn(shape, dtype, device, layout="dense", *, scale=1.0, grad=True):
    tensor = (scale * torch.randn(shape, device=device)).to(dtype)
    return arrange(tensor, layout).detach().requires_grad_(grad)


@contextlib.contextmanager
def _allocator(empty):
    with (
        mock.patch.object(_frameworks._Torch, "empty", empty),
        mock.patch.multiple(_torch, empty_cpu=None, empty_cuda=None),
    ):
        yield


@contextlib.contextmanager
def guarded_outputs():
    """Poisons outputs and scratch, and checks that nothing is written around them."""
    buffers = []

    def allocate(shape, dtype, device):
        size = math.prod(shape) * dtype.itemsize
        buffer = poisoned(size + 2 * _GUARD_BYTES, torch.uint8, device)
        buffers.append(buffer)
        return torch.empty(0, dtype=dtype, device=device).set_(
            buffer.untyped_storage(), _GUARD_BYTES // dtype.itemsize, shape
        )

    def empty(self, like, shape, dtype):
        return allocate(shape, _torch.DTYPES.get(dtype, like.dtype), like.device)

    with _allocator(empty):
        yield
    for buffer in buffers:
        guards = torch.cat([buffer[:_GUARD_BYTES], buffer[-_GUARD_BYTES:]])
        assert (guards == _POISON).all(), "memory beside an output was written"


@contextlib.contextmanager
def allocations():
    """Lists the size in bytes of each output and each block of scratch."""
    sizes = []
    plain = _frameworks._Torch.empty

    def empty(*args):
        tensor = plain(*args)
        sizes.append(tensor.nbytes)
        return tensor

    with _allocator(empty):
        yield sizes


def same_bits(a, b):
    def as_bytes(tensor):
        dense = tensor.detach().clone(memory_format=torch.contiguous_format)
        return dense.flatten().view(torch.uint8)

    if a.dtype != b.dtype or a.shape != b.shape:
        return False
    return a.numel() == 0 or torch.equal(as_bytes(a), as_bytes(b))


def outputs_of(result):
    results = result if isinstance(result, tuple) else (result,)
    return [output for output in results if output is not None]


def leaves(args):
    return [arg for arg in args if torch.is_tensor(arg) and arg.requires_grad]


def detached(args):
    return [arg.detach() if torch.is_tensor(arg) else arg for arg in args]


def widened(arg):
    if not torch.is_tensor(arg) or not arg.is_floating_point():
        return arg
    return arg.detach().double().requires_grad_(arg.requires_grad)


def _with_gradients(outputs, args, upstream):
    if not leaves(args):
        return outputs
    upstream = [g.to(out.dtype) for g, out in zip(upstream, outputs, strict=True)]
    return [*outputs, *torch.autograd.grad(outputs, leaves(args), upstream)]


def _evaluate(op, formula, args, layout):
    """Outputs and then gradients: ours, eager's and the oracle's of each."""
    tensors = [arg for arg in args if torch.is_tensor(arg)]
    before = [tensor.detach().clone() for tensor in tensors]
    with guarded_outputs():
        outputs = outputs_of(op(*args))
        upstream = [
            randn(out.shape, out.dtype, out.device, layout, grad=False)
            for out in outputs
        ]
        ours = _with_gradients(outputs, args, upstream)
    assert all(map(same_bits, tensors, before)), "an input was overwritten"

    wide = [widened(arg) for arg in args]
    eager = _with_gradients(outputs_of(formula(*args)), args, upstream)
    oracle = _with_gradients(outputs_of(formula(*wide)), wide, upstream)
    for result, expected in zip(ours, eager, strict=True):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    return list(zip(ours, eager, oracle, strict=True))


def check(op, formula, make, *, layout="dense", slack=0.0, finite=True):
    """Compares `op` and its gradients with `formula`, on what `make` returns.

    A result of few numbers is pooled over several draws, as on one draw eager
    may be nearly exact by luck. `layout` is that of the upstream gradients.
    Unless all must be `finite`, a result must be NaN or infinite where the oracle is.
    """
    draws = [_evaluate(op, formula, make(), layout)]
    # With broadcast inputs, all of a result may share the error of one number.
    sizes = [
        min(ours.numel(), 1 if layout == "broadcast" else _POOL) or math.inf
        for ours, _, _ in draws[0]
    ]
    while len(draws) * min(sizes) < _POOL and len(draws) < reference.ENOUGH_NUMBERS:
        drawn = _evaluate(op, formula, make(), layout)
        small = [size < _POOL for size in sizes]
        draws.append(
            [r if keep else None for r, keep in zip(drawn, small, strict=True)]
        )
    for i, results in enumerate(zip(*draws, strict=True)):
        kept = [result for result in results if result is not None]
        pooled = [
            torch.cat([tensor.detach().flatten() for tensor in column])
            for column in zip(*kept, strict=True)
        ]
        if not finite:
            has_value = pooled[-1].isfinite()
            assert not pooled[0][~has_value].isfinite().any(), f"result {i} is finite"
            pooled = [column[has_value] for column in pooled]
        fault = reference.fault(*pooled, slack)
        assert not fault, f"result {i} (outputs, then gradients): {fault}"


class CallLog(TorchDispatchMode):
    """Lists the calls of our operators, and of those in `namespaces`."""

    def __init__(self, *namespaces):
        super().__init__()
        self.namespaces = "tilewright", *namespaces
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.namespace in self.namespaces:
            self.calls.append((func, args))
        return func(*args, **(kwargs or {}))


def counter(name):
    return _C.counters()[name]


def run_python(code, **environment):
    """Runs `code` in a new process, and returns what it printed."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.strip()


def wait_for(tensor):
    """Raises a data error from the work that made `tensor`."""
    if tensor.is_cuda:
        torch.cuda.synchronize()
    tilewright.check()
