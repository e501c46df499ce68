"""Sizes that reach each level of the hardware: warps, blocks, clusters, loops."""

import pytest
import torch

import test_cross_entropy as cross_entropy
import test_geglu as geglu
import test_repeat_interleave as repeat_interleave
import test_rms_gate_norm as rms_gate_norm
import test_rope as rope
from harness import check, every_float, randn, same_bits
from samples import SAMPLES
from tilewright import ops

AWKWARD = ["transposed", "sliced", "misaligned"]


@every_float
@pytest.mark.parametrize("width", [1, 3, 64, 100, 8191, 8192, 65536, 262144, 3_000_001])
@pytest.mark.parametrize("rows", [0, 1, 3])
def test_rms_gate_norm_widths(device, dtype, rows, width):
    rms_gate_norm.check_shape((rows, width), dtype, device)


@every_float
@pytest.mark.parametrize("width", [1, 3, 100, 256])
def test_rms_gate_norm_many_rows(device, dtype, width):
    rms_gate_norm.check_shape((100_000, width), dtype, device)


@every_float
@pytest.mark.parametrize("width", [8191, 8192, 16384])
def test_spreading_a_few_rows_changes_no_bit(device, dtype, width):
    x = randn((300, width), dtype, device).detach()
    few, many = (ops.rms_gate_norm(rows, 1.5, 0.25) for rows in (x[:3], x))
    assert same_bits(few, many[:3])


@pytest.mark.parametrize("layout", AWKWARD)
@pytest.mark.parametrize("width", [8192, 70_001, 3_000_001])
def test_rms_gate_norm_wide_layouts(device, layout, width):
    rms_gate_norm.check_shape((3, width), torch.float16, device, layout)


@pytest.mark.parametrize(("rows", "width"), [(100_000, 64), (300, 8192), (5, 262144)])
def test_rms_gate_norm_parameter_gradients(device, rows, width):
    sample = SAMPLES["rms_gate_norm"]
    check(
        sample.op, sample.formula, lambda: sample.make(device, rows=rows, width=width)
    )


@every_float
@pytest.mark.parametrize(
    "shape", [(100_000, 3), (37, 8191), (64, 11008), (2, 3_000_001)], ids=str
)
def test_geglu(device, dtype, shape):
    geglu.check_shape(shape, dtype, device)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.int64], ids=str)
@pytest.mark.parametrize(
    ("shape", "repeats", "dim"),
    [
        ((64, 6144), 2, None),
        ((37, 8191), 3, -1),
        ((70_000, 3), 4, 0),
        ((70_000, 2, 8), 2, 1),
        ((9, 5, 4099), 7, 1),
        ((3,), 1_000_003, 0),
    ],
    ids=str,
)
def test_repeat_interleave(device, dtype, shape, repeats, dim):
    repeat_interleave.check_exact(shape, dtype, device, repeats, dim)


@pytest.mark.parametrize(
    ("shape", "repeats", "dim"),
    [((64, 6144), 2, None), ((70_000, 3), 4, 0), ((20,), 100_003, 0)],
    ids=str,
)
def test_repeat_interleave_gradient(device, shape, repeats, dim):
    sample = SAMPLES["repeat_interleave"]

    def make():
        return torch.randn(shape, device=device, requires_grad=True), repeats, dim

    check(sample.op, sample.formula, make)


@rope.both_styles
@pytest.mark.parametrize("table_shape", [None, "LD"])
@pytest.mark.parametrize(
    "sizes",
    [
        {"length": 300, "heads": (32, 8, None), "width": 128, "dtype": torch.bfloat16},
        {"length": 70_000, "heads": (2, 1, 1), "width": 6, "dtype": torch.float16},
        {"batch": 70_000, "length": 1, "heads": (1, None, None), "width": 16},
        {"heads": (301, 7, 7), "width": 80},
        {"heads": (2, 1, None), "width": 40_002},
    ],
    ids=["llama", "long", "batch", "heads", "wide"],
)
def test_rope(device, adjacent, table_shape, sizes):
    rope.check_rope(device, adjacent=adjacent, table_shape=table_shape, **sizes)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("options", ["plain", "all"])
@pytest.mark.parametrize("classes", [4096, 32768, 50257, 131072, 262144, 3_000_001])
def test_cross_entropy_widths(device, dtype, options, classes):
    sizes = {"rows": 6, "classes": classes, "dtype": dtype, "reduction": "none"}
    sizes |= cross_entropy.OPTIONS[options]
    cross_entropy.check_loss(device, **sizes)
    cross_entropy.check_with_grad(device, cross_entropy.with_grad_in_place, **sizes)


@cross_entropy.every_reduction
def test_cross_entropy_many_rows(device, reduction):
    sizes = {"rows": 100_000, "classes": 10, "reduction": reduction, "weighted": True}
    cross_entropy.check_loss(device, **sizes)
    cross_entropy.check_with_grad(device, **sizes)


@pytest.mark.parametrize("layout", AWKWARD)
def test_cross_entropy_wide_layouts(device, layout):
    sizes = {"rows": 17, "classes": 50257, "dtype": torch.float16, "layout": layout}
    cross_entropy.check_loss(device, reduction="none", **sizes)
    cross_entropy.check_with_grad(device, reduction="none", **sizes)
