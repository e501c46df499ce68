"""`quantize`, `scaled_mm` and `int4_matmul`."""

import numpy as np
import pytest
import torch

import reference
import tilewright
from harness import (
    arrange,
    check,
    every_float,
    every_layout,
    guarded_outputs,
    randn,
    same_bits,
)
from samples import random_bits
from tilewright import ops

E4M3, E5M2, INT8 = torch.float8_e4m3fn, torch.float8_e5m2, torch.int8
every_byte = pytest.mark.parametrize("to", [E4M3, E5M2, INT8], ids=str)
BLOCKS = [None, (1, None), (None, 1), (1, 128), (128, 1), (128, 128)]


def quantized(x, to, block):
    """The definition, a block at a time."""
    largest = 127 if to == INT8 else torch.finfo(to).max
    steps = [
        size or whole for size, whole in zip(block or (0, 0), x.shape, strict=True)
    ]
    tops = [
        [part.abs().max() for part in band.split(steps[1], 1)]
        for band in x.float().cpu().split(steps[0])
    ]
    scale = (torch.tensor(tops) / largest).clamp(min=2.0**-126)
    values = x.float().cpu() * reference.dequantized(torch.ones(x.shape), 1 / scale)
    values = (values.round() if to == INT8 else values).clamp(-largest, largest)
    return values.to(to), scale if block else scale[0, 0]


def operands(device, to, blocks=(None, None), sizes=(130, 136, 272)):
    m, n, k = sizes
    a, scale_a = ops.quantize(torch.randn(m, k, device=device), to[0], blocks[0])
    b, scale_b = ops.quantize(torch.randn(k, n, device=device), to[1], blocks[1])
    return [a, b, scale_a, scale_b]


def check_product(args, dtype=torch.float32):
    with guarded_outputs():
        c = ops.scaled_mm(*args, dtype)
    a, b, *scales = args
    oracle = reference.scaled_mm(a, b, *[scale.double() for scale in scales], dtype)
    # Tensor cores keep about 14 bits of a sum of FP8.
    slack = 2.0**-10 if c.is_cuda and a.dtype != INT8 else 2.0**-21
    assert c.dtype == dtype
    assert not reference.fault(c, reference.scaled_mm(*args, dtype), oracle, slack)


class TestQuantize:
    @every_byte
    @pytest.mark.parametrize("block", BLOCKS, ids=str)
    def test_blocks(self, device, to, block):
        x = randn((130, 260), torch.bfloat16, device, grad=False)
        x[:128, :128] = 0
        with guarded_outputs():
            found = [tensor.cpu() for tensor in ops.quantize(x, to, block)]
        assert all(map(same_bits, found, quantized(x, to, block)))

    @every_float
    @every_layout
    def test_layouts(self, device, dtype, layout):
        x = randn((2, 3, 200), dtype, device, layout, grad=False)
        for block in None, (1, 128):
            q, scale = ops.quantize(x, E4M3, block)
            expected = quantized(x.flatten(0, 1), E4M3, block)
            assert same_bits(q.cpu(), expected[0].view(x.shape))
            assert torch.equal(scale.cpu().flatten(), expected[1].flatten())

    @every_byte
    @pytest.mark.parametrize("value", [torch.nan, torch.inf])
    def test_what_is_not_finite_is_not_hidden(self, device, to, value):
        x = torch.tensor([[1.0, value], [1.0, 2.0]], device=device)
        back = reference.dequantized(*ops.quantize(x, to, (1, None)))
        assert not back[0, 1].isfinite() and back[1, 1] == 2

    @pytest.mark.parametrize("shape", [(0, 5), (5, 0)])
    @pytest.mark.parametrize("block", BLOCKS, ids=str)
    def test_empty(self, device, shape, block):
        q, scale = ops.quantize(torch.ones(shape, device=device), E4M3, block)
        assert q.shape == shape and scale.isfinite().all()

    def test_refusals(self, device):
        x = torch.ones(2, 3, 4, device=device)
        for args, message in [
            ((torch.float16,), "'dtype' must be one of .*int8, but is float16"),
            ((E4M3, 64), "'block' must be .* but is 64"),
            ((E4M3, (128, 128)), "must be a matrix, but has 3 axes"),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=message):
                ops.quantize(x, *args)


class TestScaledMm:
    @pytest.mark.parametrize("to", [(E4M3, E4M3), (E5M2, E4M3), (INT8, INT8)], ids=str)
    @pytest.mark.parametrize(
        "blocks",
        [
            (None, None),
            ((1, None), (None, 1)),
            (128, (128, 128)),
            ((128, 128), (128, 1)),
            (None, (128, 128)),
            ((1, None), None),
        ],
        ids=str,
    )
    def test_scales(self, device, to, blocks):
        check_product(operands(device, to, blocks))

    @every_float
    @every_layout
    def test_layouts(self, device, dtype, layout):
        args = operands(device, (E4M3, E4M3), (128, (128, 128)), (9, 20, 140))
        check_product([arrange(arg, layout) for arg in args], dtype)

    @pytest.mark.parametrize("to", [E4M3, INT8], ids=str)
    @pytest.mark.parametrize("sizes", [(0, 4, 4), (4, 0, 4), (4, 4, 0), (1, 1, 1)])
    def test_small(self, device, to, sizes):
        check_product(operands(device, (to, to), sizes=sizes))

    def test_leading_axes(self, device):
        a, b, scale_a, scale_b = operands(
            device, (E4M3, E4M3), ((1, None), None), (6, 8, 16)
        )
        flat = ops.scaled_mm(a, b, scale_a, scale_b, torch.float32)
        found = ops.scaled_mm(
            a.view(2, 3, 16), b, scale_a.view(2, 3, 1), scale_b, torch.float32
        )
        assert torch.equal(found, flat.view(2, 3, 8))

    def test_a_sum_too_long_for_int32(self, device):
        a = torch.full((1, 2**17 + 128), -128, dtype=INT8, device=device)
        one = torch.ones((), device=device)
        assert ops.scaled_mm(a, a.T, one, one, torch.float32).item() == 2**31 + 2**21

    def test_refusals(self, device):
        a, b, scale_a, scale_b = operands(device, (E4M3, E4M3), sizes=(6, 8, 300))
        ones = torch.ones(8, 8, device=device)
        for args, message in [
            (
                (a, b, ones[:6, :2], scale_b),
                "'scale_a' .* 1 or 3 columns, but is 6 x 2",
            ),
            (
                (a, b, scale_a, ones[:1, :7]),
                "'scale_b' .* 1, 8 or 1 columns, but is 1 x 7",
            ),
            ((a, b, ones[0, :6], scale_b), "'scale_a' must be one number or a matrix"),
            ((a.float(), b, scale_a, scale_b), "'a' must be one of .* but is float32"),
            ((a, b[1:], scale_a, scale_b), "'b'.*300.*299"),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=message):
                ops.scaled_mm(*args, torch.float32)

    def test_compiled(self, device):
        def linear(x, w):
            a, scale_a = ops.quantize(x, E4M3, 128)
            b, scale_b = ops.quantize(w, E4M3, (128, 1))
            return ops.scaled_mm(a, b, scale_a, scale_b, torch.bfloat16)

        torch.compiler.reset()
        args = torch.randn(5, 200, device=device), torch.randn(200, 24, device=device)
        assert same_bits(torch.compile(linear, fullgraph=True)(*args), linear(*args))


class TestInt4Matmul:
    @every_float
    @pytest.mark.parametrize("has_zeros", [False, True])
    @pytest.mark.parametrize(
        ("rows", "n", "k", "group"),
        [((16,), 128, 256, 128), ((2, 3), 20, 192, 96), ((70,), 136, 512, 256)],
    )
    def test_groups(self, device, dtype, has_zeros, rows, n, k, group):
        def make():
            zeros = random_bits(k // group, -(-n // 8), device=device)
            return (
                randn((*rows, k), dtype, device, grad=False),
                random_bits(k // 8, n, device=device),
                randn((k // group, n), dtype, device, grad=False),
                zeros if has_zeros else None,
            )

        check(ops.int4_matmul, reference.int4_matmul, make)

    def test_refusals(self, device):
        x, packed = torch.ones(2, 64, device=device), random_bits(8, 8, device=device)
        with pytest.raises(tilewright.ArgumentError, match="the 4 rows of 'scales'"):
            ops.int4_matmul(x, packed, torch.ones(4, 8, device=device))
        with pytest.raises(tilewright.ArgumentError, match=r"'packed'.*8.*7"):
            ops.int4_matmul(x, packed[1:], torch.ones(1, 8, device=device))


def test_numpy_takes_int8():
    x = np.float32([[254, -3], [1, 127]])
    q, scale = ops.quantize(x, np.int8, (1, None))
    assert q.tolist() == [[127, -2], [1, 127]]
    c = ops.scaled_mm(q, q.T, scale, scale.T, np.float32)
    assert c.tolist() == [[64532, -254], [-254, 16130]]
