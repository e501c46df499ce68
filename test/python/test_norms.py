"""What the norms take beyond the calls that every op is tested with."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import tilewright
from harness import randn
from tilewright import ops


def with_gradients(outputs, inputs):
    return *outputs, *torch.autograd.grad([y.sin().sum() for y in outputs], inputs)


class TestNorms:
    @pytest.mark.parametrize("used", [(0,), (1,), (0, 1)], ids=str)
    def test_a_residual_and_an_offset(self, device, used):
        x, r, w = (
            randn(s, torch.float32, device) for s in [(2, 3, 8), (2, 3, 8), (8,)]
        )
        found = ops.rms_norm(x, w, 1e-3, offset=1.0, residual=r)
        expected = functional.rms_norm(x + r, (8,), 1 + w, 1e-3), x + r
        assert_close(
            *[with_gradients([ys[i] for i in used], (x, r)) for ys in (found, expected)]
        )

    def test_no_weights(self, device):
        x = randn((3, 8), torch.float32, device)
        assert_close(ops.rms_norm(x), functional.rms_norm(x, (8,), eps=1e-6))
        assert_close(ops.layer_norm(x, 8), functional.layer_norm(x, (8,)))

    def test_several_axes(self, device):
        x, w = (randn(s, torch.float32, device) for s in [(2, 4, 3), (3, 4)])
        ys = (f(x.mT, (3, 4), w) for f in (ops.layer_norm, functional.layer_norm))
        assert_close(*[with_gradients([y], (x, w)) for y in ys])

    @pytest.mark.parametrize("name", ["RMSNorm", "LayerNorm"])
    def test_modules(self, device, name):
        ours, theirs = (
            getattr(nn, name)(8, device=device) for nn in (tilewright.nn, torch.nn)
        )
        torch.nn.init.normal_(theirs.weight)
        ours.load_state_dict(theirs.state_dict())
        x = randn((3, 8), torch.float32, device)
        assert_close(ours(x), theirs(x))

    def test_mistakes(self, device):
        x = torch.ones(2, 3, device=device)
        with pytest.raises(tilewright.ArgumentError, match=r"'x'.*\[2\].*\[2, 3\]"):
            ops.layer_norm(x, 2)
        with pytest.raises(tilewright.ArgumentError, match=r"'residual'.*\[1, 2, 3\]"):
            ops.rms_norm(x, residual=x[None])
