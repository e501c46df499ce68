import numpy as np
import pytest
import torch

import tilewright
from harness import (
    CallLog,
    arrange,
    check,
    every_layout,
    guarded_outputs,
    randn,
    same_bits,
    wait_for,
)
from tilewright import ops

DTYPES = [
    torch.bool,
    torch.uint8,
    torch.int16,
    torch.bfloat16,
    torch.float8_e4m3fn,
    torch.float32,
    torch.int64,
    torch.float64,
    torch.complex64,
]
BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def check_exact(shape, dtype, device, repeats, dim, layout="dense"):
    """On random bits, which include NaNs with payloads."""
    size = (*shape, dtype.itemsize)
    high = 2 if dtype == torch.bool else 256
    raw = torch.randint(high, size, dtype=torch.uint8, device=device)
    bits = arrange(raw.view(BITS[dtype.itemsize])[..., 0], layout)
    with guarded_outputs():
        y = ops.repeat_interleave(bits.view(dtype), repeats, dim)
    assert y.dtype == dtype
    assert same_bits(y.view(bits.dtype), torch.repeat_interleave(bits, repeats, dim))


class TestRepeatInterleave:
    @pytest.mark.parametrize("dtype", DTYPES, ids=str)
    @pytest.mark.parametrize("dim", [None, 0])
    def test_dtypes(self, device, dtype, dim):
        check_exact((5, 19), dtype, device, 2, dim)

    @pytest.mark.parametrize("repeats", [0, 1, 2, 3, 8, 37])
    @pytest.mark.parametrize("dim", [None, 0, 1, -1])
    def test_repeats(self, device, repeats, dim):
        check_exact((3, 4, 5), torch.float16, device, repeats, dim)

    @every_layout
    @pytest.mark.parametrize("dim", [None, 0, 2])
    def test_layouts(self, device, layout, dim):
        check_exact((2, 3, 4, 8), torch.float32, device, 2, dim, layout)

    @pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0)], ids=str)
    def test_tiny(self, device, shape):
        check_exact(shape, torch.float32, device, 3, None)

    @pytest.mark.parametrize("repeats", [0, 1, 2, 37])
    @pytest.mark.parametrize("dim", [None, 0, 1, -1])
    def test_gradient(self, device, repeats, dim):
        def make():
            return randn((3, 4, 5), torch.float32, device), repeats, dim

        check(ops.repeat_interleave, torch.repeat_interleave, make)

    @pytest.mark.parametrize("dtype", [torch.float64, torch.complex64], ids=str)
    @pytest.mark.parametrize("dim", [None, 0])
    def test_gradient_of_other_dtypes(self, device, dtype, dim):
        x = torch.randn(4, 5, dtype=dtype, device=device, requires_grad=True)
        y = ops.repeat_interleave(x, 2, dim)
        dy = torch.randn_like(y)
        expected = torch.autograd.grad(torch.repeat_interleave(x, 2, dim), x, dy)
        assert torch.equal(torch.autograd.grad(y, x, dy)[0], expected[0])

    def test_gradient_of_the_gradient(self, device):
        x = randn((2, 3), torch.float64, device)
        assert torch.autograd.gradgradcheck(ops.repeat_interleave, (x, 2, 1))

    def test_conjugate_view(self, device):
        x = torch.randn(4, dtype=torch.complex64, device=device).conj()
        assert torch.equal(ops.repeat_interleave(x, 2), x.repeat_interleave(2))

    def test_module(self, device):
        x = torch.randn(2, 3, device=device)
        y = tilewright.nn.RepeatInterleave(2, dim=1)(x)
        assert torch.equal(y, x.repeat_interleave(2, 1))

    def test_errors(self, device):
        x = torch.randn(4, 8, device=device)
        assert ops.repeat_interleave(x, 2, 0, output_size=8).shape == (8, 8)
        with pytest.raises(tilewright.ArgumentError, match=r"'output_size'.*8.*9"):
            ops.repeat_interleave(x, 2, 0, output_size=9)
        with pytest.raises(tilewright.ArgumentError, match=r"'repeats'.*-1"):
            ops.repeat_interleave(x, -1)
        with pytest.raises(tilewright.ArgumentError, match=r"'repeats'.*int.*float"):
            ops.repeat_interleave(x, 2.0, 0)
        with pytest.raises(tilewright.ArgumentError, match=r"'dim'.*2.*-3"):
            ops.repeat_interleave(x, 2, -3)
        with pytest.raises(tilewright.ArgumentError, match=r"'x'.*bytes.*complex128"):
            ops.repeat_interleave(x.to(torch.complex128), 2)


class TestRepeatEach:
    """With a tensor of repeats."""

    @pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.complex64])
    @pytest.mark.parametrize("dim", [None, 0, 1, -1])
    def test_counts(self, device, dtype, dim):
        shape = 3, 4, 5
        repeats = torch.randint(4, (60 if dim is None else shape[dim],), device=device)
        check_exact(shape, dtype, device, repeats, dim, "sliced")

    @pytest.mark.parametrize("extent", [0, 1, 2, 7, 8, 9, 4097])
    def test_extents(self, device, extent):
        repeats = torch.randint(3, (extent, 2), dtype=torch.int32, device=device)[:, 0]
        check_exact((extent, 2), torch.float32, device, repeats, 0)

    @pytest.mark.parametrize("repeats", [3, [3], 0, [0, 0, 0, 0], [0, 2000, 0, 1]])
    def test_gradient(self, device, repeats):
        repeats = torch.tensor(repeats, device=device)

        def make():
            return randn((3, 4, 5), torch.float32, device), repeats, 1

        check(ops.repeat_interleave, torch.repeat_interleave, make)

    def test_gradient_of_the_gradient(self, device):
        x = randn((2, 3), torch.float64, device)
        repeats = torch.tensor([2, 0, 1], device=device)
        assert torch.autograd.gradgradcheck(ops.repeat_interleave, (x, repeats, 1))

    def test_with_a_size_nothing_is_read_back(self, device):
        x, repeats = torch.randn(3, device=device), torch.arange(3, device=device)
        for size, reads in [(3, False), (None, True)]:
            with CallLog("aten") as log:
                ops.repeat_interleave(x, repeats, output_size=size)
            assert any("_local_scalar_dense" in str(op) for op, _ in log.calls) == reads

    def test_compiled_without_a_size(self, device):
        compiled = torch.compile(ops.repeat_interleave, backend="aot_eager")
        for counts in ([2, 0, 1], [1, 4, 2]):
            args = randn((3, 2), torch.float32, device), torch.tensor(counts).to(device)
            y = compiled(*args, 0)
            assert torch.equal(y, torch.repeat_interleave(*args, 0))
            (dx,) = torch.autograd.grad(y.sum(), args[0])
            assert dx[:, 0].tolist() == counts

    def test_numpy(self):
        x = np.arange(6.0).reshape(2, 3)
        for repeats in (np.array([2, 0, 1]), np.array([2]), np.array(2)):
            assert np.array_equal(
                ops.repeat_interleave(x, repeats, 1), x.repeat(repeats, 1)
            )

    @pytest.mark.parametrize(
        ("counts", "size", "pattern"),
        [
            ([2, -1], None, "negative"),
            ([1, -3], None, "negative"),
            ([2, -1], 1, "negative"),
            ([2, 1], 4, "'output_size'.*sum"),
            ([2, 1], 0, "'output_size'.*sum"),
        ],
    )
    def test_bad_counts_then_a_good_call(self, device, counts, size, pattern):
        x, repeats = torch.ones(2, device=device), torch.tensor(counts, device=device)
        with pytest.raises(tilewright.DataError, match=pattern):
            wait_for(ops.repeat_interleave(x, repeats, output_size=size))
        assert ops.repeat_interleave(x, repeats.abs()).sum() == repeats.abs().sum()

    def test_errors(self, device):
        x = torch.randn(4, 8, device=device)
        repeats = torch.ones(4, dtype=torch.int64, device=device)
        for pattern, counts, size in [
            (r"'repeats'.*\[4\].*\[3\]", repeats[:3], None),
            (r"'repeats'.*\[4\].*\[1, 4\]", repeats[None], None),
            (r"'repeats'.*int64.*float32", repeats.float(), None),
            (r"'output_size'.*0.*-1", repeats, -1),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                ops.repeat_interleave(x, counts, 0, output_size=size)
