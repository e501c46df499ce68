import warnings

import pytest
import torch

import reference
import tilewright
from harness import check, randn, same_bits
from samples import cov
from tilewright import ops


def arguments(device, shape, dtype=torch.float32, weights="", correction=1, mean=0.0):
    x = mean + randn(shape, dtype, device, grad=False)
    count = shape[-1] if shape else 1
    fweights = torch.randint(1, 4, (count,), device=device)
    aweights = (torch.rand(count, device=device) + 0.1).to(dtype)
    chosen = fweights if "f" in weights else None, aweights if "a" in weights else None
    return x, correction, *chosen


def symmetric_cov(*args):
    c = cov(*args)
    assert c.ndim == 0 or same_bits(c, c.T)
    return c


def check_cov(device, *args, **options):
    check(symmetric_cov, reference.cov, lambda: arguments(device, *args, **options))


class TestCov:
    @pytest.mark.parametrize(
        "shape", [(3, 100), (100,), (1, 100), (70, 9), (131, 5), (12, 1100)], ids=str
    )
    def test_shapes(self, device, shape):
        check_cov(device, shape)

    @pytest.mark.parametrize("weights", ["", "f", "a", "fa"])
    @pytest.mark.parametrize("correction", [0, 3])
    def test_weights(self, device, weights, correction):
        check_cov(device, (12, 100), weights=weights, correction=correction)

    def test_large_mean_is_taken_out_first(self, device):
        x, *options = arguments(device, (12, 100), weights="fa", mean=1e4)
        check_cov(device, (12, 100), weights="fa", mean=1e4)
        oracle = reference.cov(x.double(), 1, options[1], options[2].double())
        assert reference.relative_error(cov(x, *options), oracle) < 1e-6

    def test_f64(self, device):
        args = arguments(device, (70, 100), torch.float64, "fa")
        c = symmetric_cov(*args)
        torch.testing.assert_close(c, reference.cov(*args), rtol=1e-13, atol=1e-14)

    @pytest.mark.parametrize("dtype", [torch.int8, torch.int64], ids=str)
    def test_integers_give_f32(self, device, dtype):
        x = torch.randint(-100, 100, (12, 100), device=device, dtype=dtype)
        c = ops.cov(x)
        assert c.dtype == torch.float32
        assert not reference.fault(c, torch.cov(x), torch.cov(x.double()))

    @pytest.mark.parametrize(
        ("shape", "weights", "correction"),
        [((), "", 1), ((2, 0), "", 1), ((2, 4), "", 5), ((2, 4), "fa", 50)],
        ids=str,
    )
    def test_no_degrees_of_freedom(self, device, shape, weights, correction):
        args = arguments(device, shape, weights=weights, correction=correction)
        with pytest.warns(UserWarning, match="degrees of freedom"):
            c = cov(*args)
        with warnings.catch_warnings(action="ignore"):
            torch.testing.assert_close(c, reference.cov(*args), equal_nan=True)

    @pytest.mark.filterwarnings("error:cov")
    def test_weights_count_as_degrees_of_freedom(self, device):
        x = torch.randn(2, 4, device=device)
        fweights = torch.full((4,), 5, device=device)
        expected = reference.cov(x, 10, fweights)
        torch.testing.assert_close(tilewright.nn.Cov(10)(x, fweights), expected)

    def test_compiled_with_weights(self, device):
        args = arguments(device, (12, 100), weights="fa")
        compiled = torch.compile(cov, fullgraph=True, backend="aot_eager")
        assert same_bits(compiled(*args), cov(*args))

    @pytest.mark.parametrize("weights", ["", "f", "a", "fa"])
    @pytest.mark.parametrize("shape", [(3, 20), (20,), (1, 20)], ids=str)
    def test_gradients(self, device, shape, weights):
        args = arguments(device, shape, torch.float64, weights)
        wanted = [a.requires_grad_() for a in (args[0], args[3]) if a is not None]
        losses = (f(*args).sin().sum() for f in (cov, reference.cov))
        torch.testing.assert_close(*[torch.autograd.grad(y, wanted) for y in losses])

    def test_gradient_of_no_variables(self, device):
        x = torch.empty(0, 3, device=device, requires_grad=True)
        assert torch.autograd.grad(ops.cov(x).sum(), x)[0].shape == (0, 3)

    def test_gradients_of_gradients(self, device):
        x = randn((2, 5), torch.float64, device)
        assert torch.autograd.gradgradcheck(cov, x, check_undefined_grad=False)

    def test_argument_errors(self, device):
        x, _, f, a = arguments(device, (3, 100), weights="fa")
        for pattern, change in [
            ("'x'.*2 axes.*3", {"x": x[None]}),
            ("'x'.*i1", {"x": x > 0}),
            ("'x'.*complex", {"x": torch.complex(x, x)}),
            ("'fweights'.*rank 1.*1, 100", {"fweights": f[None]}),
            ("'aweights'.*rank 1.*1, 100", {"aweights": a[None]}),
            ("'fweights'.*100.*99", {"fweights": f[1:]}),
            ("'aweights'.*100.*99", {"aweights": a[1:]}),
            ("'fweights'.*f32", {"fweights": a}),
            ("'aweights'.*i64", {"aweights": f}),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                ops.cov(**{"x": x, **change})

    @pytest.mark.parametrize("name", ["fweights", "aweights"])
    def test_bad_weights_then_a_good_call(self, device, name):
        x, _, f, a = arguments(device, (12, 100), weights="fa")
        good = f if name == "fweights" else a
        negative = good.clone()
        negative[70] = -1
        for pattern, bad in [
            (f"{name}.*negative", negative),
            ("sum to zero", 0 * good),
        ]:
            with pytest.raises(tilewright.DataError, match=pattern):
                ops.cov(x, **{name: bad})
        expected = torch.cov(x, **{name: good})
        torch.testing.assert_close(ops.cov(x, **{name: good}), expected)
