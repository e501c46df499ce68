import pytest
import torch

import reference
import tilewright
from harness import CallLog, allocations, check, detached, randn, same_bits
from samples import geglu_mlp_arguments as arguments
from tilewright import ops


def check_sizes(device, *sizes, **options):
    check(
        ops.geglu_mlp, reference.geglu_mlp, lambda: arguments(device, *sizes, **options)
    )


class TestGegluMlp:
    @pytest.mark.parametrize(
        ("rows", "layout"), [((), "dense"), ((2, 3), "dense"), ((2, 3), "sliced")]
    )
    def test_ranks(self, device, rows, layout):
        check_sizes(device, rows, 40, 56, 40, dtype=torch.bfloat16, layout=layout)

    @pytest.mark.parametrize(
        "sizes", [(19, 35, 13), (0, 8, 8), (8, 0, 8), (8, 8, 0)], ids=str
    )
    def test_sizes(self, device, sizes):
        check_sizes(device, (17,), *sizes, dtype=torch.bfloat16)

    @pytest.mark.parametrize("which", range(4))
    def test_one_gradient_alone(self, device, which):
        args = arguments(device, (6,), 40, 56, 40)
        y = ops.geglu_mlp(*args)
        expected = torch.autograd.grad(y, args, y.detach())[which]
        args = detached(args)
        y = ops.geglu_mlp(
            *args[:which], args[which].requires_grad_(), *args[which + 1 :]
        )
        with allocations() as sizes:
            (grad,) = torch.autograd.grad(y, args[which], y.detach())
        assert same_bits(grad, expected)
        assert len(sizes) == 2, "more was allocated than the scratch and one gradient"

    def test_nothing_is_kept_without_a_gradient(self, device):
        args = arguments(device, (6,), 40, 56, 40)
        with allocations() as training:
            y = ops.geglu_mlp(*args)
        with allocations() as inference, torch.no_grad():
            assert same_bits(ops.geglu_mlp(*args), y)
        assert sum(training) - sum(inference) == 2 * 6 * 56 * 4

    def test_gradient_of_a_call_traced_without_one(self, device):
        args = arguments(device, (6,), 40, 56, 40)
        y, *_ = torch.ops.tilewright.geglu_mlp(*args, False)
        found, expected = (
            torch.autograd.grad(result, args, y.detach())
            for result in (y, ops.geglu_mlp(*args))
        )
        assert all(map(same_bits, found, expected))

    def test_module(self, device):
        mlp = tilewright.nn.GEGLUMLP(40, 56, device=device)
        x = randn((6, 40), torch.float32, device)
        hidden = reference.geglu(mlp.gate_proj(x), mlp.up_proj(x))
        torch.testing.assert_close(mlp(x), mlp.down_proj(hidden))

    @pytest.mark.parametrize("biased", [False, True], ids=["fused", "layer by layer"])
    def test_swiglu_module(self, device, biased):
        mlp = tilewright.nn.SwiGLUMLP(40, 56, device=device)
        if biased:
            mlp.up_proj = torch.nn.Linear(40, 56, device=device)
        x = randn((6, 40), torch.float32, device)
        with CallLog() as log:
            y = mlp(x)
        name = "swiglu" if biased else "swiglu_mlp"
        assert [str(op) for op, _ in log.calls] == [f"tilewright.{name}.default"]
        hidden = reference.swiglu(mlp.gate_proj(x), mlp.up_proj(x))
        torch.testing.assert_close(y, mlp.down_proj(hidden))

    def test_errors(self, device):
        x, gate, up, down = detached(arguments(device, (6,), 40, 56, 40))
        for pattern, args in [
            (r"'w_gate'.*40.*39", (x, gate[:, 1:], up, down)),
            (r"'w_up'.*56.*55", (x, gate, up[1:], down)),
            (r"'w_down'.*56.*40", (x, gate, up, down.T)),
            (r"'w_up'.*f32.*f16", (x, gate, up.half(), down)),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                ops.geglu_mlp(*args)
