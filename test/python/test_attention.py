"""The library's attention, against its formula in float64."""

import pytest
import python_ops
import torch
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import reference
import tilewright
from harness import randn
from tilewright import ops
from workloads import natural

attention = ops.scaled_dot_product_attention
TOLERANCE = {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def inputs(
    device, heads=(4, 4), lengths=(37, 150), sizes=(24, 16), dtype=torch.float32
):
    shapes = zip(
        (heads[0], heads[1], heads[1]),
        (lengths[0], lengths[1], lengths[1]),
        (sizes[0], *sizes),
        strict=True,
    )
    return [randn((2, *shape), dtype, device) for shape in shapes]


def compare(op, formula, tensors, *args, **options):
    """Results, and the gradients of all `tensors`."""
    exact = [x.detach().double().requires_grad_() for x in tensors]
    found, expected = (
        f(*xs, *args, **options) for f, xs in [(op, tensors), (formula, exact)]
    )
    found, expected = ([*r] if isinstance(r, tuple) else [r] for r in (found, expected))
    upstream = [torch.randn_like(y) for y in found]
    found += torch.autograd.grad(found, tensors, upstream)
    expected += torch.autograd.grad(expected, exact, [g.double() for g in upstream])
    for ours, theirs in zip(found, expected, strict=True):
        # A gradient that cancels to zero has the rounding errors of its terms.
        largest = max([0.25, *theirs[theirs.isfinite()].abs().tolist()])
        bound = TOLERANCE[tensors[0].dtype] * largest
        assert_close(ours.double(), theirs, rtol=0, atol=bound)


class TestDense:
    @pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
    @pytest.mark.parametrize(
        "options",
        [{}, {"is_causal": True}, {"window": 9}, {"softcap": 1.5, "scale": -0.7}],
        ids=str,
    )
    def test_options(self, device, dtype, options):
        tensors = inputs(device, (4, 2), dtype=dtype)
        compare(
            attention,
            reference.attention,
            tensors,
            enable_gqa=True,
            return_lse=True,
            **options,
        )

    @pytest.mark.parametrize("lengths", [(1, 300), (150, 1), (0, 5), (5, 0)], ids=str)
    def test_lengths(self, device, lengths):
        compare(
            attention,
            reference.attention,
            inputs(device, (4, 2), lengths),
            enable_gqa=True,
        )

    @pytest.mark.parametrize(
        "shapes",
        [
            [(5, 8), (7, 8), (7, 3)],
            [(3, 5, 8), (1, 7, 8), (7, 3)],
            [(2, 1, 1, 5, 8), (3, 2, 7, 8), (2, 3, 2, 7, 3)],
        ],
        ids=str,
    )
    def test_broadcasts_as_pytorch_does(self, device, shapes):
        tensors = [randn(shape, torch.float32, device) for shape in shapes]
        compare(
            attention, functional.scaled_dot_product_attention, tensors, is_causal=True
        )

    def test_any_strides(self, device):
        packed = randn((2, 50, 3, 4, 16), torch.float16, device)

        def split(op):
            return lambda x: op(*x.permute(2, 0, 3, 1, 4), is_causal=True)

        compare(split(attention), split(reference.attention), [packed])

    @pytest.mark.parametrize("backend", [None, "inductor"])
    def test_results_are_transposed_as_the_inputs_are(self, device, backend):
        tensors = [
            x.detach().transpose(1, 2).contiguous().transpose(1, 2).requires_grad_()
            for x in inputs(device, (4, 2), (5, 7))
        ]
        op = torch.compile(attention, backend=backend) if backend else attention
        compare(op, reference.attention, tensors, enable_gqa=True)
        o = op(*tensors, enable_gqa=True)
        for result in (o, *torch.autograd.grad(o.sum(), tensors)):
            assert result.transpose(1, 2).is_contiguous()

    def test_a_row_with_no_key_gives_zeros(self, device):
        keep = torch.rand(37, 150, device=device) < 0.5
        keep[3] = False
        tensors = inputs(device)
        compare(attention, reference.attention, tensors, keep)
        o, lse = attention(*tensors, keep, return_lse=True)
        assert not o[:, :, 3].any()
        assert (lse[:, :, 3] == -torch.inf).all()

    @pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
    def test_scores_far_below_zero(self, device, dtype):
        q, k, v = inputs(device, lengths=(3, 6), dtype=dtype)
        with torch.no_grad():
            q[..., 0], k[..., 0] = 32, -16
        o = attention(q, k, v)
        assert all(g.isfinite().all() for g in torch.autograd.grad(o.sum(), (q, k, v)))

    def test_an_added_mask_has_a_gradient(self, device):
        bias = randn((4, 1, 150), torch.float32, device)
        with torch.no_grad():
            bias[0], bias[1, :, ::3] = -torch.inf, -torch.inf
        compare(attention, reference.attention, [*inputs(device), bias])

    def test_a_row_of_the_lowest_float_is_a_mean(self, device):
        q, k, v = inputs(device)
        o = attention(q, k, v, q.new_full((1, 1), torch.finfo(q.dtype).min))
        assert_close(o, v.mean(2, keepdim=True).expand_as(o))
        assert_close(torch.autograd.grad(o.sum(), v)[0], torch.full_like(v, 37 / 150))

    def test_dropout(self, device):
        q, k, v = inputs(device, lengths=(40, 64), sizes=(8, 64))

        def run(q, k, v):
            torch.manual_seed(3)
            return attention(q, k, v, dropout_p=0.25)

        kept = run(q, k, torch.eye(64, device=device)) != 0
        assert kept.float().mean().item() == pytest.approx(0.75, abs=0.02)

        def formula(q, k, v):
            return (torch.softmax(q @ k.mT / 8**0.5, -1) * kept / 0.75) @ v

        compare(run, formula, [q, k, v])
        assert not torch.equal(run(q, k, v), attention(q, k, v, dropout_p=0.25))
        assert not attention(q, k, v, dropout_p=1.0).any()

    def test_a_checkpoint_drops_the_same_again(self, device):
        tensors, gradients = inputs(device), []
        for call in (
            attention,
            lambda *args: checkpoint(attention, *args, use_reentrant=False),
        ):
            torch.manual_seed(0)
            gradients.append(
                torch.autograd.grad(call(*tensors, None, 0.5).sum(), tensors)
            )
        assert_close(*gradients, rtol=0, atol=0)

    def test_compiles_whole(self, device):
        compiled = torch.compile(attention, fullgraph=True, backend="aot_eager")
        compare(
            compiled,
            reference.attention,
            inputs(device, (4, 2)),
            is_causal=True,
            enable_gqa=True,
        )

    @pytest.mark.parametrize(
        ("message", "shapes", "options"),
        [
            ("enable_gqa=True", {"heads": (4, 2)}, {}),
            ("4 heads.*multiple of the 3", {"heads": (4, 3)}, {"enable_gqa": True}),
            ("at most 256 elements, but has 257", {"sizes": (257, 8)}, {}),
            ("'window'.*0", {}, {"window": 0}),
            ("'softcap'.*-1", {}, {"softcap": -1}),
            ("'dropout_p'.*1.5", {}, {"dropout_p": 1.5}),
            (r"'attn_mask'.*\[37, 2\]", {}, {"attn_mask": torch.ones(37, 2)}),
        ],
    )
    def test_mistakes(self, device, message, shapes, options):
        with pytest.raises(tilewright.ArgumentError, match=message):
            attention(*inputs(device, **shapes), **options)


class TestPacked:
    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
    @pytest.mark.parametrize(
        "options", [{}, {"is_causal": True}, {"window": 5, "softcap": 2.0}], ids=str
    )
    def test_sequences(self, device, dtype, options):
        tensors = [
            randn(s, dtype, device) for s in [(170, 4, 16), (160, 2, 16), (160, 2, 8)]
        ]
        offsets = torch.tensor(
            [[1, 140, 140, 150, 168], [0, 135, 140, 140, 157]], device=device
        )
        compare(
            ops.varlen_attention,
            reference.varlen_attention,
            tensors,
            *offsets,
            **options,
        )

    def test_nan_stays_in_its_sequence(self, device):
        x = randn((30, 1, 8), torch.float32, device)
        with torch.no_grad():
            x[10:] = torch.nan
        offsets = torch.tensor([0, 10, 20], device=device)
        o = ops.varlen_attention(x, x, x, offsets, offsets)
        assert o[:10].isfinite().all()
        assert torch.autograd.grad(o[:10].sum(), x)[0][:10].isfinite().all()


class TestPaged:
    @pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
    def test_what_lies_past_a_sequence_is_not_read(self, device, dtype):
        q = randn((3, 6, 32), dtype, device, grad=False)
        k, v = (randn((120, 16, 2, 32), dtype, device, grad=False) for _ in "kv")
        table = torch.randperm(120, device=device).view(3, 40).int()
        lengths = torch.tensor([601, 0, 17], device=device)
        expected = reference.paged_attention(
            q.double(), k.double(), v.double(), table, lengths
        )
        for cache in (k, v):
            cache[table[1]] = cache[table[2, 1], 1:] = torch.nan
        table[2, 2:] = -1
        found = ops.paged_attention(q, k, v, table, lengths)
        assert_close(found.double(), expected, rtol=0, atol=TOLERANCE[dtype])

    def test_a_page_outside_the_cache(self, device):
        q, cache = (
            torch.ones(1, 1, 8, device=device),
            torch.ones(2, 4, 1, 8, device=device),
        )
        table, lengths = (
            torch.tensor([[0, 2]], device=device),
            torch.tensor([5], device=device),
        )

        def call():
            ops.paged_attention(q, cache, cache, table, lengths)
            tilewright.check()

        with pytest.raises(tilewright.DataError, match="outside the cache"):
            call()


class TestNaturalAttention:
    @pytest.mark.parametrize("size", [64, 128])
    @pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
    def test_the_formulas_gradients(self, device, dtype, size):
        tensors = inputs(device, (1, 1), (300, 300), (size, size), dtype)
        compare(
            lambda *args: python_ops.attention(*args, True),
            lambda *args: reference.attention(*args, is_causal=True),
            tensors,
        )

    def test_a_row_of_nan_with_no_gradient_gives_none(self, device):
        q, k, v = inputs(device, (1, 1), (300, 300), (16, 16))
        with torch.no_grad():
            q[:, :, 200:] = torch.nan
        o = python_ops.attention(q, k, v)
        dq, dv = torch.autograd.grad(o[:, :, :200].sum(), (q, v))
        expected = reference.attention(q[:, :, :200], k, v).sum()
        assert_close((dq, dv), torch.autograd.grad(expected, (q, v)))

    def test_paged_decode(self, device):
        q = randn((3, 8, 64), torch.float16, device, grad=False)
        k, v = (randn((60, 16, 2, 64), q.dtype, device, grad=False) for _ in "kv")
        table = torch.randperm(60, device=device).view(3, 20).int()
        lengths = torch.tensor([301, 1, 17], device=device).int()
        expected = reference.paged_attention(
            q.double(), k.double(), v.double(), table, lengths
        )
        found = natural("paged_decode")(q.unflatten(1, (2, 4)), k, v, table, lengths, 2)
        assert_close(found.flatten(1, 2).double(), expected, rtol=0, atol=4e-3)

    def test_fused_backward(self, device):
        q, k, v, do = (randn((1, 2, 200, 64), torch.float16, device) for _ in range(4))
        exact = [x.double() for x in (q, k, v)]
        o, lse = reference.attention(*exact, is_causal=True, return_lse=True)
        expected = torch.autograd.grad(o, exact, do.double())
        dq = torch.zeros(q.shape, device=device)
        with torch.no_grad():
            means = (o * do).sum(-1).float()
            dk, dv = natural("flash_bwd_fused")(q, k, v, do, lse.float(), means, dq)
        for ours, theirs in zip((dq, dk, dv), expected, strict=True):
            assert_close(ours.double(), theirs, rtol=0, atol=1e-2)
