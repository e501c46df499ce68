"""The ops with a matrix product, at sizes that fill the GPU and its pipelines."""

import pytest
import torch

import reference
import test_cov as cov
import test_fused_linear_cross_entropy as linear_loss
import test_geglu_mlp as geglu_mlp
import test_matmul as matmul
from harness import check, counter, detached, randn, same_bits, widened
from test_cross_entropy import OPTIONS
from tilewright import ops

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
MIB = 1 << 20

both_widths = pytest.mark.parametrize("dtype", [F32, BF16], ids=["f32", "bf16"])


@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [
        (BF16, (2312, 4360, 1032)),
        (BF16, (1031, 2053, 517)),
        (BF16, (3, 50257, 1024)),
        (F16, (2312, 4360, 1032)),
        (F32, (1031, 2053, 517)),
        # The last wave is shared out; all of it is; and so with f32.
        (BF16, (1536, 3072, 8192)),
        (BF16, (760, 768, 16388)),
        (F32, (1536, 1536, 4096)),
        (F32, (32, 4096, 4096)),
    ],
    ids=str,
)
def test_matmul(device, dtype, sizes):
    """With the gradients, this has three of the four transpositions."""
    matmul.check_sizes(device, *sizes, dtype)


def test_matmul_of_batches(device):
    shapes = (3, 1, 520, 264), (4, 264, 1032)
    check(ops.matmul, torch.matmul, lambda: [randn(s, BF16, device) for s in shapes])


def test_matmul_f32_infinities_and_nans_at_size(device):
    a, b = torch.randn(2, 2048, 2048, device=device)
    a[0, 3], b[10, 1], b[3, 3] = torch.inf, torch.nan, 0.0
    matmul.check_f32_error("inf and NaN", a, b)


def test_matmul_of_transposes(device):
    matmul.check_sizes(device, 2312, 4360, 1032, BF16, ("transposed", "transposed"))


@pytest.mark.parametrize("data", matmul.HARD_DATA)
def test_matmul_f32_error_with_k_of_a_million(device, data):
    make, depth = matmul.HARD_DATA[data], 1_000_000
    a, b = make((64, depth), device), make((depth, 64), device)
    matmul.check_f32_error(f"{data}, K={depth}", a, b)


@both_widths
@pytest.mark.parametrize("sizes", [(520, 2824, 520), (131, 1027, 67)], ids=str)
def test_geglu_mlp(device, dtype, sizes):
    geglu_mlp.check_sizes(device, (3, 701), *sizes, dtype=dtype)


@both_widths
@pytest.mark.parametrize("options", ["plain", "all"])
@pytest.mark.parametrize("limit", [1024, 16, 2], ids=["whole", "classes", "both"])
def test_fused_linear_cross_entropy(device, dtype, options, limit):
    sizes = {"rows": 1100, "width": 264, "classes": 9001, "dtype": dtype}
    sizes |= OPTIONS[options]
    linear_loss.check_loss(device, limit * MIB, reduction="none", **sizes)


@both_widths
@pytest.mark.parametrize("options", ["plain", "all"])
@pytest.mark.parametrize("chunks", [1, 3])
def test_fused_linear_cross_entropy_reduced(device, dtype, options, chunks):
    sizes = {"rows": 2400, "width": 264, "classes": 9001, "dtype": dtype}
    limit = 1024 if chunks == 1 else 72 if dtype == F32 else 20
    linear_loss.check_loss(device, limit * MIB, **sizes, **OPTIONS[options])


def peak_beyond_results(function):
    torch.cuda.reset_peak_memory_stats()
    results = function()
    stats = torch.cuda.memory_stats()
    peak, left = (stats[f"requested_bytes.all.{key}"] for key in ("peak", "current"))
    return peak - left, results


@both_widths
@pytest.mark.parametrize("rows", [2048, 32768])
def test_fused_linear_cross_entropy_peak_memory(device, dtype, rows):
    limit, width, classes = 16 * MIB, 64, 8192
    args = linear_loss.arguments(
        device, rows=rows, width=width, classes=classes, dtype=dtype
    )
    # The limit leaves out a few words for each row.
    beyond = 64 * rows
    forward, loss = peak_beyond_results(
        lambda: linear_loss.op(*detached(args), scratch_limit=limit)
    )
    both, _ = peak_beyond_results(
        lambda: linear_loss.gradients(args, scratch_limit=limit)
    )
    assert max(forward, both) <= limit + beyond
    torch.testing.assert_close(
        loss, linear_loss.formula(*detached(args)), rtol=1e-3, atol=0
    )


@pytest.mark.parametrize(
    ("shape", "dtype", "mean"),
    [((1024, 4096), F32, 0.0), ((1031, 4099), F32, 1e4), ((300, 250), BF16, 0.0)],
    ids=str,
)
def test_cov(device, shape, dtype, mean):
    cov.check_cov(device, shape, dtype, "fa", mean=mean)


def test_cov_of_twenty_million_observations(device):
    args = cov.arguments(device, (2, 20_000_000), weights="fa")
    eager, oracle = reference.cov(*args), reference.cov(*map(widened, args))
    assert not reference.fault(cov.symmetric_cov(*args), eager, oracle)


@pytest.mark.parametrize("shape", [(3, 100), (1024, 100_000), (2048, 100_000)], ids=str)
def test_cov_takes_few_launches_at_any_size(device, shape):
    """Splitting long rows and preparing the product's operands each add some."""
    before = counter("launches")
    cov.cov(*cov.arguments(device, shape))
    assert 0 < counter("launches") - before <= 12


def test_cov_with_weights_is_captured(device):
    args = cov.arguments(device, (12, 100), weights="fa")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        c = cov.cov(*args)
    args[0].normal_()
    graph.replay()
    assert same_bits(c, cov.cov(*args))
