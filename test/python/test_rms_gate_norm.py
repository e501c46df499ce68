import pytest
import torch

import reference
import tilewright
from harness import check, counter, every_float, randn
from tilewright import ops


def check_shape(shape, dtype, device, layout="dense", gamma=0.7, beta=-0.2):
    def make():
        return randn(shape, dtype, device, layout), gamma, beta

    check(ops.rms_gate_norm, reference.rms_gate_norm, make, layout=layout)


class TestRmsGateNorm:
    @pytest.mark.parametrize(
        "shape",
        [(5,), (1, 1), (9, 3), (2, 100), (2, 3, 4, 17), (0, 8), (3, 0)],
        ids=str,
    )
    def test_shapes(self, device, shape):
        check_shape(shape, torch.float32, device)

    @pytest.mark.parametrize("layout", ["transposed", "sliced"])
    def test_leading_axes_that_do_not_merge(self, device, layout):
        check_shape((2, 3, 5, 16), torch.float32, device, layout)

    @pytest.mark.parametrize(("gamma", "beta"), [(0, 0), (200.0, 0.0), (-1, -2)])
    def test_numbers(self, device, gamma, beta):
        check_shape((4, 32), torch.float32, device, gamma=gamma, beta=beta)

    @every_float
    def test_parameters_keep_their_dtype(self, device, dtype):
        def make():
            scalars = (randn((), dtype, device, scale=0.5) for _ in range(2))
            return randn((4, 32), dtype, device), *scalars

        check(ops.rms_gate_norm, reference.rms_gate_norm, make)

    def test_parameter_on_the_cpu_and_a_number(self, device):
        def make():
            gamma = randn((), torch.float32, "cpu", scale=0.5)
            return randn((4, 32), torch.float32, device), gamma, 0.25

        check(ops.rms_gate_norm, reference.rms_gate_norm, make)

    def test_f16_squares_do_not_overflow(self, device):
        x = torch.full((2, 64), 1000.0, dtype=torch.float16, device=device)
        expected = reference.rms_gate_norm(x.double(), 1e-3, 0.0).half()
        assert torch.equal(ops.rms_gate_norm(x, 1e-3, 0.0), expected)

    def test_row_of_zeros_has_finite_gradients(self, device):
        x = torch.randn(3, 16, device=device)
        x[1] = 0
        gamma, beta = (torch.tensor(v, device=device) for v in (0.7, -0.2))
        args = [t.requires_grad_() for t in (x, gamma, beta)]
        dy = torch.randn_like(x)
        dx, dgamma, dbeta = torch.autograd.grad(ops.rms_gate_norm(*args), args, dy)
        torch.testing.assert_close(dx[1], dy[1] * beta.sigmoid())
        y = reference.rms_gate_norm(x[::2], gamma, beta)
        expected = torch.autograd.grad(y, (gamma, beta), dy[::2])
        torch.testing.assert_close((dgamma, dbeta), expected)

    def test_squares_that_round_to_zero(self, device):
        x = torch.full((1, 4), 1e-30, device=device, requires_grad=True)
        ops.rms_gate_norm(x, 1.0, 0.0).sum().backward()
        assert x.grad.tolist() == [[0.5] * 4]

    def test_nan_stays_in_its_row(self, device):
        x = torch.randn(5, 8, device=device)
        x[2, 3] = torch.nan
        bad_rows = ops.rms_gate_norm(x, 1.0, 0.0).isnan().all(-1)
        assert bad_rows.tolist() == [False, False, True, False, False]

    def test_one_launch(self, device):
        x, gamma = torch.randn(4, 32, device=device), torch.ones((), device=device)
        before = counter("launches")
        ops.rms_gate_norm(x, gamma, 0.0)
        assert counter("launches") == before + 1

    def test_errors(self, device):
        x = torch.randn(4, 8, device=device)
        with pytest.raises(tilewright.ArgumentError, match=r"'x'.*f32.*f64"):
            ops.rms_gate_norm(x.double(), 1.0, 0.0)
        with pytest.raises(tilewright.ArgumentError, match="'gamma'"):
            ops.rms_gate_norm(x, x[0], 0.0)
        with pytest.raises(tilewright.ArgumentError, match=r"'beta'.*number.*str"):
            ops.rms_gate_norm(x, 1.0, "0")
        with pytest.raises(tilewright.ArgumentError, match="'x'"):
            ops.rms_gate_norm(x[0, 0], 1.0, 0.0)

    def test_training_follows_the_pytorch_twin(self, device):
        class Twin(tilewright.nn.RMSGateNorm):
            def forward(self, x):
                return reference.rms_gate_norm(x, self.gamma, self.beta)

        def train(norm):
            torch.manual_seed(1)
            linear = torch.nn.Linear
            model = torch.nn.Sequential(linear(8, 32), norm, linear(32, 1)).to(device)
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            x = torch.randn(32, 8, device=device)
            y = x[:, :1] - x[:, 1:2].tanh()
            losses = []
            for _ in range(50):
                loss = (model(x) - y).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.detach())
            return torch.stack(losses), norm.gamma.detach(), norm.beta.detach()

        ours, twin = train(tilewright.nn.RMSGateNorm()), train(Twin())
        torch.testing.assert_close(ours, twin, rtol=1e-4, atol=1e-6)
        losses, gamma, _ = ours
        assert losses[-1] < losses[0] / 10
        assert gamma != 1
