"""A few calls that between them reach each kind of kernel, for compute-sanitizer.

The oracle runs on the CPU, and tensors move by plain copies, so that the tool
sees only our kernels. Set PYTORCH_NO_CUDA_MEMORY_CACHING=1 for exact bounds.
"""

import functools

import pytest
import torch

import reference
import test_attention as attention
import test_cross_entropy as cross_entropy
import test_fused_linear_cross_entropy as linear_loss
import test_quantized as quantized
from harness import detached, leaves, outputs_of, randn, widened
from samples import SAMPLES
from tilewright import ops

pytestmark = pytest.mark.sanitize


def to_gpu(arg):
    """With the same strides and offset."""
    if not torch.is_tensor(arg):
        return arg
    memory = torch.empty(0, dtype=arg.dtype).set_(arg.untyped_storage()).cuda()
    moved = memory.as_strided(arg.shape, arg.stride(), arg.storage_offset())
    return moved.requires_grad_(arg.requires_grad)


def check(op, formula, args):
    upstream = [torch.randn_like(y) for y in detached(outputs_of(formula(*args)))]

    def run(function, convert):
        given = [convert(arg) for arg in args]
        results = outputs_of(function(*given))
        if leaves(given):
            grads = [convert(grad) for grad in upstream]
            # Sums over all rows are judged over many draws, in the other tests.
            found = torch.autograd.grad(results, leaves(given), grads)
            results += [grad for grad in found if grad.ndim]
        return [result.detach().cpu() for result in results]

    columns = run(op, to_gpu), run(formula, lambda arg: arg), run(formula, widened)
    for results in zip(*columns, strict=True):
        assert not reference.fault(*results)


@pytest.mark.parametrize(
    ("name", "rows", "width", "dtype", "layout"),
    [
        ("rms_gate_norm", 37, 100, torch.float16, "transposed"),
        ("rms_gate_norm", 3, 8191, torch.bfloat16, "misaligned"),
        ("rms_gate_norm", 3, 8192, torch.float32, "dense"),
        ("rms_gate_norm", 1, 70_000, torch.float16, "dense"),
        ("rms_gate_norm", 1, 1_100_001, torch.bfloat16, "dense"),
        ("rms_norm", 600, 1152, torch.bfloat16, "dense"),
        ("layer_norm", 37, 100, torch.float32, "misaligned"),
        ("swiglu", 5, 1001, torch.float16, "dense"),
        ("geglu", 5, 1001, torch.bfloat16, "misaligned"),
        ("repeat_interleave", 5, 1001, torch.float16, "sliced"),
        ("repeat_interleave", 4, 1024, torch.float32, "dense"),
        ("rope", 5, 128, torch.bfloat16, "dense"),
        ("rope", 5, 6, torch.float32, "strided"),
        ("cross_entropy", 37, 100, torch.float32, "dense"),
        ("cross_entropy", 2, 50257, torch.bfloat16, "dense"),
        ("matmul", 200, 328, torch.bfloat16, "dense"),
        ("matmul", 37, 101, torch.float16, "misaligned"),
        ("matmul", 37, 2056, torch.float32, "dense"),
        ("geglu_mlp", 136, 72, torch.bfloat16, "dense"),
        ("fused_linear_cross_entropy", 136, 200, torch.bfloat16, "dense"),
        ("swiglu_mlp", 136, 72, torch.float32, "dense"),
        ("grouped_mm", 136, 72, torch.bfloat16, "dense"),
        ("int4_matmul", 16, 256, torch.bfloat16, "dense"),
        ("cov", 131, 300, torch.float32, "dense"),
    ],
    ids=str,
)
def test_forward_and_backward(name, rows, width, dtype, layout):
    sample = SAMPLES[name]
    check(sample.op, sample.formula, sample.make("cpu", dtype, layout, rows, width))


@pytest.mark.parametrize("classes", [1000, 131072])
def test_cross_entropy_with_grad(classes):
    options = cross_entropy.OPTIONS["all"]
    args = cross_entropy.arguments(
        "cpu", rows=3, classes=classes, dtype=torch.bfloat16, grad=False, **options
    )
    check(ops.cross_entropy_with_grad, cross_entropy.formula_with_grad, (*args, 1.0))


def test_fused_linear_cross_entropy_in_chunks():
    options = {"dtype": torch.bfloat16, "reduction": "none"}
    options |= cross_entropy.OPTIONS["all"]
    args = linear_loss.arguments("cpu", rows=136, classes=136, **options)
    check(functools.partial(linear_loss.op, scratch_limit=0), linear_loss.formula, args)


def on_gpu(op):
    """It takes and gives tensors on the CPU, and so do its gradients."""
    return lambda *args, **options: op(*(x.cuda() for x in args), **options).cpu()


@pytest.mark.parametrize("lengths", [(200, 200), (1, 700)], ids=str)
def test_attention(lengths):
    tensors = attention.inputs("cpu", (4, 2), lengths, (64, 64), torch.bfloat16)
    op = on_gpu(ops.scaled_dot_product_attention)
    options = {"enable_gqa": True, "is_causal": lengths[0] > 1}
    attention.compare(op, reference.attention, tensors, **options)


def test_packed_attention():
    tensors = [randn((170, 2, 64), torch.bfloat16, "cpu") for _ in "qkv"]
    offsets = [torch.tensor([0, 140, 140, 168])] * 2
    op = on_gpu(ops.varlen_attention)
    attention.compare(op, reference.varlen_attention, tensors, *offsets)


def test_paged_attention():
    q, k, v = (torch.randn(s).half() for s in [(2, 4, 64), *[(40, 16, 2, 64)] * 2])
    pages = torch.randperm(40).view(2, 20).int(), torch.tensor([301, 17])
    expected = reference.paged_attention(q.double(), k.double(), v.double(), *pages)
    found = on_gpu(ops.paged_attention)(q, k, v, *pages)
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=4e-3)


@pytest.mark.parametrize("to", [quantized.E4M3, quantized.INT8], ids=str)
def test_scaled_mm(to):
    args = quantized.operands("cuda", (to, to), ((1, 128), (128, 128)))
    found = ops.scaled_mm(*args, torch.float32).cpu()
    a, b, *scales = (x.cpu() for x in args)
    oracle = reference.scaled_mm(a, b, *(s.double() for s in scales), torch.float32)
    assert not reference.fault(found, oracle.float(), oracle, 2.0**-10)
