"""Tensors from NumPy, JAX, PyTorch and bare DLPack producers."""

import gc
import sys
import weakref

import numpy as np
import pytest
import torch

import tilewright
from harness import detached, outputs_of, same_bits
from samples import every_op
from sources import ACCUMULATE, AXPY, RESIZE
from tilewright import ArgumentError


@pytest.fixture(scope="module")
def axpy():
    return tilewright.load(AXPY)


class Bare:
    """Offers DLPack as it was before version 1, and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def check_like_torch(sample, convert, kind):
    args = detached(sample.make("cpu"))
    results = sample.op(*[convert(a) if torch.is_tensor(a) else a for a in args])
    expected = outputs_of(sample.op(*args))
    for result, right in zip(outputs_of(results), expected, strict=True):
        assert isinstance(result, kind)
        assert same_bits(torch.tensor(np.asarray(result)), right)


@every_op
def test_numpy_with_negative_strides(sample):
    def convert(tensor):
        array = tensor.numpy()
        return np.flip(np.flip(array).copy()) if array.ndim else array

    check_like_torch(sample, convert, np.ndarray)


@every_op
def test_jax(sample):
    jax = pytest.importorskip("jax")
    cpu = jax.devices("cpu")[0]
    check_like_torch(sample, lambda t: jax.device_put(t.numpy(), cpu), jax.Array)


def test_jax_arrays_are_not_written(axpy):
    x = pytest.importorskip("jax.numpy").ones(4)
    with pytest.raises(ArgumentError, match=r"'z'.*immutable"):
        axpy(x, out=x)


def test_bare_producer_needs_out():
    resize = tilewright.load(RESIZE)
    x, out = np.ones(3, np.float32), np.empty(4, np.float32)
    resize(Bare(x), 2, out=(Bare(out), None))
    assert out.tolist() == [1, 1, 1, 0]
    with pytest.raises(ArgumentError, match="'padded' in out="):
        resize(Bare(x), 2)


class OldArray(np.ndarray):
    """Exports as NumPy did before 2.1, when DLPack could not say read-only."""

    def __dlpack__(self, *, stream=None):
        if not self.flags.writeable:
            raise BufferError("Cannot export readonly array")
        return super().__dlpack__(stream=stream)


def test_read_only_array_of_an_old_numpy(axpy):
    x = np.arange(6, dtype=np.float32)[::-2].view(OldArray)
    x.flags.writeable = False
    a = np.broadcast_to(np.float32(3), ()).view(OldArray)
    assert axpy(x, a).tolist() == [15, 9, 3]
    with pytest.raises(ArgumentError, match=r"'z'.*readonly"):
        axpy(np.ones(3, np.float32), out=x)
    assert not x.flags.writeable


def test_frameworks_mix_on_the_cpu(axpy):
    result = axpy(torch.ones(3), np.array(3.0), np.ones(3, np.float32))
    assert torch.equal(result, torch.full((3,), 4.0))


@pytest.mark.parametrize("ones", [torch.ones, lambda n: np.ones(n, np.float32)])
def test_calls_keep_no_references(axpy, ones):
    x = ones(3)
    before = sys.getrefcount(x)
    result = weakref.ref(axpy(x, 1.0, x))
    with pytest.raises(ArgumentError):
        axpy(x, 1.0, ones(4))
    gc.collect()
    assert result() is None
    assert sys.getrefcount(x) == before


def test_torch_outputs_are_ordinary_tensors(axpy):
    result = axpy(torch.ones(2, 3).T)
    assert result.stride() == (2, 1)
    assert result.resize_(100).shape == (100,)


def test_writes_bump_the_version(axpy):
    x, out = torch.ones(3), torch.empty(3)
    axpy(x, out=out)
    assert (x._version, out._version) == (0, 1)
    tilewright.load(ACCUMULATE)(out[:2], x[:2])
    assert (x._version, out._version) == (0, 2)


def test_bare_op_does_not_lose_a_gradient(axpy):
    x = torch.nn.Parameter(torch.ones(3))
    assert torch.autograd.grad(axpy(x).sum(), x)[0].tolist() == [2, 2, 2]
    with torch.no_grad():
        assert axpy(x).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("pattern", "tensor"),
    [
        ("lazily negated", torch.ones(3, dtype=torch.complex64).conj().imag),
        ("cannot share its memory", torch.ones(3).to_sparse()),
        ("no data", torch._efficientzerotensor(3)),
    ],
    ids=["negated", "sparse", "zero"],
)
def test_tensors_whose_memory_is_not_their_value(axpy, pattern, tensor):
    with pytest.raises(ArgumentError, match=pattern):
        axpy(tensor)


def test_meta_and_real_tensors_do_not_mix(axpy):
    with pytest.raises(ArgumentError, match="'y'"):
        axpy(torch.ones(3), 1.0, torch.ones(3, device="meta"))


@pytest.mark.parametrize(("n", "k"), [(0, 3), (7, 3), (8, 4), (5, 0)])
def test_meta_shapes_are_the_real_ones(n, k):
    resize = tilewright.load(RESIZE)
    real, meta = (
        resize(torch.ones(n, device=device), k, out=(None, True))
        for device in ("cpu", "meta")
    )
    assert [t.shape for t in meta] == [t.shape for t in real]
    assert all(t.is_meta for t in meta)


def test_repeated_calls_get_outputs_of_their_own_shapes():
    """The binding remembers what recent calls allocated."""
    resize = tilewright.load(RESIZE)
    calls = [(n, k, extra) for n in (7, 8) for k in (3, 4) for extra in (None, True)]
    for n, k, extra in [*calls, *calls, (9, 2, None), *calls]:
        first, second = (resize(torch.ones(n), k, out=(None, extra)) for _ in "12")
        meta = resize(torch.ones(n, device="meta"), k, out=(None, extra))
        assert [t.shape for t in outputs_of(second)] == [
            t.shape for t in outputs_of(meta)
        ]
        assert all(map(same_bits, outputs_of(first), outputs_of(second)))
        assert first[0].data_ptr() != second[0].data_ptr()
