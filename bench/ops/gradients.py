"""Ops with derived gradients: the forward and the backward together."""

import runpy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import plain_ops
import workloads
from case import BF16, DTYPE_NAMES, Case, Function, Target, torch_peers
from workloads import Inputs, Workload

_OPS = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "python_ops.py"))


def _linear(make: Inputs, m: int, n: int, k: int, count: int = 1) -> list[Tensor]:
    return [make.real(m, k), *(make.real(n, k) * k**-0.5 for _ in range(count))]


# fmt: off
_OWN = [
    Workload("layer_norm", _OPS["layer_norm"],
             lambda x, w, b: functional.layer_norm(x, w.shape, w, b), BF16,
             [(16384, 4096)], (),
             lambda make, m, n: [make.real(m, n), make.real(n), make.real(n)]),
    Workload("matmul", _OPS["matmul"], torch.matmul, BF16, [(4096, 4096, 4096)], (),
             _linear),
    Workload("linear_relu", _OPS["linear_relu"],
             lambda x, w, b: functional.linear(x, w, b).relu(), BF16,
             [(4096, 4096, 4096)], (),
             lambda make, m, n, k: [*_linear(make, m, n, k), make.real(n)]),
    Workload("gated_linear", plain_ops.gated_linear,
             lambda x, g, u: functional.silu(x @ g.T) * (x @ u.T), BF16,
             [(4096, 8192, 2048)], (),
             lambda make, m, n, k: _linear(make, m, n, k, 2)),
]
# fmt: on
_PRODUCTS = {"matmul": 3, "linear_relu": 3, "gated_linear": 6}
# These give integers, are library ops, or have no formula that PyTorch runs quickly.
_LEFT_OUT = {
    *("histogram", "top-k sampling", "argmax", "argsort", "add_rmsnorm backward"),
    *("rms_gate_norm", "rms_gate_norm transposed", "repeat_interleave transposed"),
    *("rope of q alone", "linrec", "linrec_rows"),
}


def _is_real(value: Any) -> bool:
    return torch.is_tensor(value) and value.is_floating_point()


def _outputs(made: Any) -> list[Tensor]:
    return list(made) if isinstance(made, tuple) else [made]


def _both_ways(function: Function, count: int) -> Function:
    """Takes `count` arguments and the outputs' gradients, and gives the inputs'."""

    def run(*args: Any) -> Sequence[Tensor]:
        inputs = [
            x.detach().requires_grad_() if _is_real(x) else x for x in args[:count]
        ]
        made = _outputs(function(*inputs))
        grads = [g.view(y.shape) for g, y in zip(args[count:], made, strict=True)]
        found = torch.autograd.grad(made, [*filter(_is_real, inputs)], grads)
        # As for `.grad`. A peer may give a view, and leave the work to its reader.
        return tuple(grad.contiguous() for grad in found)

    return run


def _case(workload: Workload) -> Case:
    size = workload.sizes[0]
    shapes = workload.arguments(Inputs(workload.dtype, "meta"), *size)
    results = _outputs(workload.ours(*shapes))
    formula = _both_ways(workload.formula, len(shapes))

    def make() -> list[Any]:
        grads = [torch.randn_like(y, device="cuda") for y in results]
        return [*workload.arguments(Inputs(workload.dtype, "cuda"), *size), *grads]

    return Case(
        series=f"derived {workload.name} {DTYPE_NAMES[workload.dtype]}",
        size="x".join(map(str, size)),
        group="gradient",
        make=make,
        ours=_both_ways(workload.ours, len(shapes)),
        peers=torch_peers(workload.formula, lambda f: _both_ways(f, len(shapes))),
        bytes=2 * sum(t.nbytes for t in [*shapes, *results] if torch.is_tensor(t)),
        flops=2 * _PRODUCTS.get(workload.name, 0) * torch.Size(size).numel(),
        target=Target("peer", 0.85),
        expect=lambda args, cast: workloads.results(
            tuple(formula(*(cast(x) if _is_real(x) else x for x in args)))
        ),
        pick=workloads.results,
        slack=workload.slack,
    )


def cases() -> Iterator[Case]:
    for workload in [*_OWN, *workloads.NATURAL, *workloads.PLAIN]:
        if workload.name not in _LEFT_OUT:
            yield _case(workload)
