"""A typical call of each library op, for the tests that every op must pass."""

import dataclasses
from collections.abc import Callable

import pytest
import torch

import reference
from harness import randn
from tilewright import ops


@dataclasses.dataclass(frozen=True)
class Sample:
    op: Callable
    formula: Callable
    # From (rows, width, dtype, device, layout) to the op's arguments.
    arguments: Callable
    # Whether autocast lowers its precision, as it does for PyTorch's products.
    lowered: bool = False

    def make(self, device, dtype=torch.float32, layout="dense", rows=6, width=40):
        return self.arguments(rows, width, dtype, device, layout)


def _rms_gate_norm(rows, width, dtype, device, layout):
    gamma, beta = (randn((), torch.float32, device, scale=0.5) for _ in range(2))
    return randn((rows, width), dtype, device, layout), gamma, beta


def _rms_norm(rows, width, dtype, device, layout):
    return tuple(randn(s, dtype, device, layout) for s in [(rows, width), (width,)])


def _layer_norm(rows, width, dtype, device, layout):
    x, weight = _rms_norm(rows, width, dtype, device, layout)
    return x, (width,), weight, randn((width,), dtype, device, layout)


def _geglu(rows, width, dtype, device, layout):
    return tuple(randn((rows, width), dtype, device, layout, scale=2) for _ in "ab")


def _repeat_interleave(rows, width, dtype, device, layout):
    return randn((rows, width), dtype, device, layout), 3, 1


def repeat_each(x, repeats):
    return ops.repeat_interleave(x, repeats, 1, output_size=2 * repeats.shape[0])


def repeat_each_formula(x, repeats):
    return torch.repeat_interleave(x, repeats, 1)


def _repeat_each(rows, width, dtype, device, layout):
    repeats = torch.full((width,), 2, device=device)
    repeats[:3] = torch.tensor([5, 0, 1], device=device)
    return randn((rows, width), dtype, device, layout), repeats


def _rope(rows, width, dtype, device, layout):
    width = min(width + width % 2, 128)
    q, k = (randn((2, rows, heads, width), dtype, device, layout) for heads in (4, 2))
    sin, cos = (
        randn((rows + 1, width), dtype, device, layout, grad=False) for _ in "sc"
    )
    return q, k, None, sin, cos


def _cross_entropy(rows, width, dtype, device, layout):
    logits = randn((rows, width), dtype, device, layout, scale=3)
    target = torch.randint(width, (rows,), device=device)
    target[1::5] = -100
    return logits, target, None, -100, "none"


def _matmul(rows, width, dtype, device, layout):
    return tuple(randn(s, dtype, device, layout) for s in [(rows, width), (width, 24)])


def geglu_mlp_arguments(
    device, rows, width, inner, out, dtype=torch.float32, layout="dense"
):
    weights = [
        randn(shape, dtype, device, layout, scale=max(shape[1], 1) ** -0.5)
        for shape in [(inner, width), (inner, width), (out, inner)]
    ]
    return randn((*rows, width), dtype, device, layout), *weights


def _geglu_mlp(rows, width, dtype, device, layout):
    return geglu_mlp_arguments(device, (rows,), width, width + 16, width, dtype, layout)


def _fused_linear_cross_entropy(rows, width, dtype, device, layout):
    classes = width + 96
    x = randn((rows, width), dtype, device, layout)
    weight = randn((classes, width), dtype, device, layout, scale=2 * width**-0.5)
    _, target, *options = _cross_entropy(rows, classes, dtype, device, layout)
    bias = randn((classes,), dtype, device, layout)
    return x, weight, target, bias, *options


def cov(x, correction=1, fweights=None, aweights=None):
    return ops.cov(x, correction=correction, fweights=fweights, aweights=aweights)


def _cov(rows, width, dtype, device, layout):
    return (randn((rows, width), dtype, device, layout, grad=False),)


def _grouped_mm(rows, width, dtype, device, layout):
    x = randn((rows, width), dtype, device, layout)
    weights = randn((3, width, 24), dtype, device, layout)
    offsets = torch.tensor([rows // 2, rows // 2, 2 * rows], device=device)
    return x, weights, offsets, torch.randint(max(rows, 1), (2 * rows,), device=device)


def random_bits(*shape, device):
    return torch.randint(-(2**31), 2**31, shape, device=device).int()


def _int4_matmul(rows, width, dtype, device, layout):
    x = randn((rows, width), dtype, device, layout, grad=False)
    scales = randn((1, 24), dtype, device, layout, grad=False)
    packed, zeros = (random_bits(*s, device=device) for s in [(width // 8, 24), (1, 3)])
    return x, packed, scales, zeros


SAMPLES = {
    "rms_gate_norm": Sample(ops.rms_gate_norm, reference.rms_gate_norm, _rms_gate_norm),
    "rms_norm": Sample(ops.rms_norm, reference.rms_norm, _rms_norm),
    "layer_norm": Sample(ops.layer_norm, torch.nn.functional.layer_norm, _layer_norm),
    "swiglu": Sample(ops.swiglu, reference.swiglu, _geglu),
    "geglu": Sample(ops.geglu, reference.geglu, _geglu),
    "repeat_interleave": Sample(
        ops.repeat_interleave, torch.repeat_interleave, _repeat_interleave
    ),
    "repeat_each": Sample(repeat_each, repeat_each_formula, _repeat_each),
    "rope": Sample(ops.fused_rotary_position_embedding, reference.rope, _rope),
    "cross_entropy": Sample(ops.cross_entropy, reference.cross_entropy, _cross_entropy),
    "matmul": Sample(ops.matmul, reference.matmul, _matmul, lowered=True),
    "geglu_mlp": Sample(ops.geglu_mlp, reference.geglu_mlp, _geglu_mlp, lowered=True),
    "swiglu_mlp": Sample(
        ops.swiglu_mlp, reference.swiglu_mlp, _geglu_mlp, lowered=True
    ),
    "fused_linear_cross_entropy": Sample(
        ops.fused_linear_cross_entropy,
        reference.fused_linear_cross_entropy,
        _fused_linear_cross_entropy,
        lowered=True,
    ),
    "cov": Sample(cov, reference.cov, _cov),
    "grouped_mm": Sample(
        ops.grouped_mm, reference.grouped_mm, _grouped_mm, lowered=True
    ),
    "int4_matmul": Sample(
        ops.int4_matmul, reference.int4_matmul, _int4_matmul, lowered=True
    ),
}

every_op = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES.keys())
