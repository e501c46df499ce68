"""The derived gradients of the benchmark's everyday ops, against PyTorch's."""

import pytest
import torch

from harness import outputs_of
from workloads import NATURAL, PLAIN, Inputs

WORKLOADS = {workload.name: workload for workload in [*NATURAL, *PLAIN]}


class TestEverydayGradients:
    @pytest.mark.parametrize("name", WORKLOADS)
    def test_against_the_formula(self, device, name):
        workload = WORKLOADS[name]
        torch.manual_seed(0)
        args = workload.arguments(Inputs(workload.dtype, device), *workload.small)
        floats = [
            i
            for i, a in enumerate(args)
            if torch.is_tensor(a) and a.is_floating_point()
        ]
        exact = [
            a.double().requires_grad_() if i in floats else a
            for i, a in enumerate(args)
        ]
        for i in floats:
            args[i].requires_grad_()
        pairs = zip(
            outputs_of(workload.ours(*args)),
            outputs_of(workload.formula(*exact)),
            strict=True,
        )
        pairs = [(y, z) for y, z in pairs if y.requires_grad]
        if not pairs:
            pytest.skip("gives only integers")
        ours, theirs = zip(*pairs, strict=True)
        upstream = [torch.randn_like(y) for y in ours]
        found = torch.autograd.grad(ours, [args[i] for i in floats], upstream)
        upstream = [
            g.to(z).reshape(z.shape) for g, z in zip(upstream, theirs, strict=True)
        ]
        expected = torch.autograd.grad(theirs, [exact[i] for i in floats], upstream)
        bound = 1e-4 if workload.dtype == torch.float32 else 2e-2
        for got, wanted in zip(found, expected, strict=True):
            assert (got - wanted).norm() <= bound * wanted.norm()
