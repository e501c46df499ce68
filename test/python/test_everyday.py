"""The benchmark's everyday ops, at sizes that still make the compiler split or loop."""

import pytest
from torch import Tensor

import reference
import workloads
from harness import guarded_outputs


class TestEveryday:
    @pytest.mark.parametrize(
        "workload", workloads.NATURAL + workloads.PLAIN, ids=lambda each: each.name
    )
    def test_agrees_with_its_formula(self, device, workload):
        inputs = workloads.Inputs(workload.dtype, device)
        args = workload.arguments(inputs, *workload.small)
        with guarded_outputs():
            made = workloads.results(workload.ours(*args))
        eager = workloads.expected(workload, args, lambda t: t)
        right = workloads.expected(workload, args, Tensor.double)
        for triple in zip(made, eager, right, strict=True):
            assert not reference.fault(*triple, workload.slack)
