"""The op files in bench/natural and the examples whose operands take a detour."""

import runpy
from pathlib import Path

import pytest
import torch
from torch.nn import functional

import reference
from harness import check, randn, same_bits
from samples import random_bits
from workloads import natural

EXAMPLES = Path(__file__).parents[2] / "examples"
BF16 = torch.bfloat16


def real(device, *shape, dtype=BF16, scale=1.0):
    return randn(shape, dtype, device, grad=False, scale=scale)


def moe_layer(x, router, w_in, w_out):
    best, experts = (x @ router).topk(2)
    gate, up = torch.einsum("th,tkhi->tki", x, w_in[experts]).chunk(2, -1)
    results = torch.einsum("tki,tkih->tkh", functional.silu(gate) * up, w_out[experts])
    return (results * best.softmax(1)[..., None]).sum(1)


class TestGatheredProducts:
    @pytest.mark.parametrize("block", [16, 128])
    def test_natural_moe(self, device, block):
        def make():
            chosen = torch.rand(70, 4, device=device).topk(2).indices
            routes = reference.sorted_by_expert(chosen, 4, block)
            x, w = real(device, 70, 136), real(device, 4, 72, 136)
            return x, w, *routes, torch.rand(140, device=device), 2, block

        check(natural("moe"), reference.moe, make)

    @pytest.mark.parametrize("rows", [16, 130])
    def test_natural_w4a16(self, device, rows):
        def make():
            packed = random_bits(32, 136, device=device)
            return real(device, rows, 256), packed, real(device, 2, 136)

        check(natural("w4a16"), reference.int4_matmul, make)

    def test_natural_quantise(self, device):
        x = real(device, 5, 1000)
        top = x.cpu().float().abs().amax(1, keepdim=True)
        q, scale = natural("quantise_fp8", "quantise")(x)
        assert same_bits(q.cpu(), (x.cpu() * (torch.tensor(448.0) / top)).to(q.dtype))
        assert torch.equal(scale.cpu(), top / 448)

    @pytest.mark.parametrize("source", ["op file", "python"])
    def test_convolution(self, device, source):
        example = runpy.run_path(EXAMPLES / "convolution.py")["conv3x3"]
        op = example if source == "python" else natural("conv3x3")
        check(
            op,
            reference.conv3x3,
            lambda: [real(device, 2, 9, 18, 72), real(device, 40, 3, 3, 72)],
        )

    def test_moe_layer(self, device):
        shapes = (30, 32), (32, 5), (5, 32, 48), (5, 24, 32)
        args = [real(device, *s, dtype=torch.float32, scale=0.3) for s in shapes]
        found = runpy.run_path(EXAMPLES / "moe.py")["moe"](*args)
        torch.testing.assert_close(found, moe_layer(*args))
