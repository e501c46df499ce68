import sys

import pytest
import torch

import reference
import tilewright
from harness import check, every_float, randn, same_bits
from tilewright import ops


def check_sizes(device, m, n, k, dtype=torch.float32, layouts=("dense", "dense")):
    def make():
        shapes = zip([(m, k), (k, n)], layouts, strict=True)
        return [randn(shape, dtype, device, layout) for shape, layout in shapes]

    check(ops.matmul, reference.matmul, make)


def _wide(shape, device):
    """Magnitudes from 2^-50 to 2^50, far beyond the range of f16."""
    exponents = 100 * torch.rand(shape, device=device) - 50
    return torch.randn(shape, device=device) * exponents.exp2()


HARD_DATA = {
    "normal": lambda shape, device: torch.randn(shape, device=device),
    "wide": _wide,
    # Sums that only grow show a bias in rounding.
    "positive": lambda shape, device: torch.rand(shape, device=device) + 0.5,
}


def check_f32_error(label, a, b):
    """Against float64 and PyTorch's f32, which on a GPU is cuBLAS without TF32."""
    assert torch.get_float32_matmul_precision() == "highest"
    results = ops.matmul(a, b), a @ b, a.double() @ b.double()
    ours, eager, oracle = results
    for kind in (torch.isnan, torch.isposinf, torch.isneginf):
        assert torch.equal(kind(ours), kind(oracle)), kind.__name__
    ours, eager, oracle = (result[oracle.isfinite()] for result in results)
    errors = [reference.relative_error(result, oracle) for result in (ours, eager)]
    print(f"{label}: ours {errors[0]:.2e}, PyTorch {errors[1]:.2e}", file=sys.stderr)
    assert not reference.fault(ours, eager, oracle)


def _rows_apart(shape, device):
    """Each row and column has a scale of its own, over 60 binades."""
    scales = (60 * torch.rand(shape[0], 1, device=device) - 30).exp2()
    return torch.randn(shape, device=device) * scales


HARD_DATA["rows apart"] = _rows_apart


class TestMatmul:
    @pytest.mark.parametrize(
        "sizes", [(1, 1, 1), (67, 35, 41), (5, 0, 3), (5, 3, 0)], ids=str
    )
    def test_sizes(self, device, sizes):
        check_sizes(device, *sizes, torch.bfloat16)

    @pytest.mark.parametrize(
        "shapes",
        [
            [(8,), (8,)],
            [(8,), (8, 5)],
            [(6, 8), (8,)],
            [(8,), (2, 8, 5)],
            [(2, 3, 6, 8), (8,)],
            [(2, 3, 6, 8), (8, 5)],
            [(6, 8), (3, 8, 5)],
            [(3, 6, 8), (3, 8, 5)],
            [(2, 1, 6, 8), (3, 8, 5)],
            [(1, 6, 8), (1, 8, 5)],
            [(0, 6, 8), (8, 5)],
            [(0, 6, 8), (1, 8, 5)],
        ],
        ids=str,
    )
    @pytest.mark.parametrize("layout", ["dense", "transposed"])
    def test_vectors_and_batches(self, device, shapes, layout):
        def make():
            return [randn(shape, torch.bfloat16, device, layout) for shape in shapes]

        check(ops.matmul, torch.matmul, make)

    def test_deep_product_is_shared_out(self, device):
        check_sizes(device, 16, 8, 2056)

    @pytest.mark.parametrize("data", HARD_DATA)
    def test_f32_error(self, device, data):
        size, depth = (24, 256) if device == "cpu" else (2048, 4096)
        a, b = (HARD_DATA[data](s, device) for s in [(size, depth), (depth, size)])
        check_f32_error(f"{data}, K={depth}", a, b)

    def test_f32_infinities_and_nans(self, device):
        a, b = torch.randn(24, 256, device=device), torch.randn(256, 24, device=device)
        a[0, 3], a[1, 4], a[2, 5] = torch.inf, -torch.inf, torch.nan
        a[3, 6], a[3, 200] = torch.inf, -torch.inf
        b[9, 0], b[10, 1], b[3, 2] = torch.inf, torch.nan, -torch.inf
        # Infinity meets zero, and a value whose lower parts are zero.
        b[3, 3], b[3, 4] = 0.0, 1.0
        check_f32_error("inf and NaN", a, b)

    def test_largest_f32_stays_finite(self, device):
        a = torch.full((24, 256), torch.finfo(torch.float32).max, device=device)
        b = 2.0**-12 * torch.randn(256, 24, device=device)
        check_f32_error("largest f32", a, b)

    def test_tf32_ignores_the_low_bits(self, device):
        def truncated(tensor):
            return (tensor.detach().view(torch.int32) & -8192).view(torch.float32)

        a, b = (randn(shape, torch.float32, device) for shape in [(24, 40), (40, 16)])
        c = tilewright.nn.Matmul(tf32=True)(a, b)
        dc = torch.randn_like(c)
        da, db = torch.autograd.grad(c, (a, b), dc)
        for result, factors in [(c, (a, b)), (da, (dc, b.T)), (db, (a.T, dc))]:
            left, right = (truncated(factor).double() for factor in factors)
            assert reference.relative_error(result.detach(), left @ right) < 2e-6

    @every_float
    def test_gradient_of_a_gradient(self, device, dtype):
        a, b = (randn(shape, dtype, device) for shape in [(6, 40), (40, 24)])
        dc = torch.randn(6, 24, device=device).to(dtype)
        (da,) = torch.autograd.grad(ops.matmul(a, b), a, dc, create_graph=True)
        (db,) = torch.autograd.grad(da, b, a.detach())
        assert same_bits(db, ops.matmul(dc.T, a.detach()).T)

    def test_errors(self, device):
        a = torch.randn(4, 8, device=device)
        for pattern, args in [
            (r"'b'.*8.*4", (a, a)),
            (r"'b'.*f32.*f16", (a, a.T.half())),
            (r"'a'.*f64", (a.double(), a.T.double())),
            (r"'b' must have an axis", (a, a[0, 0])),
            (
                r"must broadcast.*2, 4, 8.*3, 8, 4",
                (a.expand(2, 4, 8), a.T.expand(3, 8, 4)),
            ),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                ops.matmul(*args)
