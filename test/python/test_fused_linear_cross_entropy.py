import functools

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import reference
import test_cross_entropy as cross_entropy
import tilewright
from harness import (
    allocations,
    check,
    counter,
    detached,
    leaves,
    outputs_of,
    randn,
    same_bits,
    wait_for,
)
from test_cross_entropy import OPTIONS, every_option, every_reduction
from tilewright import ops

op = ops.fused_linear_cross_entropy
formula = reference.fused_linear_cross_entropy

both_ways = pytest.mark.parametrize("limit", [1 << 30, 0], ids=["kept", "recomputed"])


def arguments(device, *, rows=16, width=16, classes=136, biased=True, **options):
    dtype = options.get("dtype", torch.float32)
    layout = options.get("layout", "dense")
    x = randn((rows, width), dtype, device, layout)
    weight = randn(
        (classes, width), dtype, device, layout, scale=3 / (width or 1) ** 0.5
    )
    bias = randn((classes,), dtype, device, layout) if biased else None
    _, target, *rest = cross_entropy.arguments(
        device, rows=rows, classes=classes, **options
    )
    return x, weight, target, bias, *rest


def check_loss(device, limit=1 << 30, **options):
    limited = functools.partial(op, scratch_limit=limit)
    check(limited, formula, lambda: arguments(device, **options))


def gradients(args, **options):
    return torch.autograd.grad(op(*args, **options), leaves(args))


class TestFusedLinearCrossEntropy:
    @every_option
    @both_ways
    def test_options(self, device, options, limit):
        check_loss(device, limit, reduction="none", rows=128, classes=24, **options)

    @every_reduction
    @both_ways
    def test_reductions(self, device, reduction, limit):
        check_loss(device, limit, reduction=reduction, classes=24, **OPTIONS["all"])

    @both_ways
    def test_ragged_with_no_bias(self, device, limit):
        sizes = {"rows": 131, "width": 13, "classes": 259, "target_dtype": torch.int32}
        check_loss(
            device, limit, dtype=torch.bfloat16, biased=False, reduction="none", **sizes
        )

    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
    @pytest.mark.parametrize("rows", [128, 264], ids=["classes", "rows_and_classes"])
    def test_chunks(self, device, dtype, rows):
        """A chunk has at least 128 rows and classes."""
        sizes = {"rows": rows, "classes": 264, "dtype": dtype, "reduction": "none"}
        check_loss(device, 0, **sizes, **OPTIONS["all"])

    @pytest.mark.parametrize("rows", [128, 520])
    def test_scratch_stays_under_the_limit(self, device, rows):
        limit = 100_000
        args = arguments(device, rows=rows, classes=520, dtype=torch.bfloat16)
        with allocations() as sizes:
            gradients(args, scratch_limit=limit)
        assert max(sizes) <= limit < rows * 520 * 2

    @pytest.mark.parametrize(
        ("dtype", "each"), [(torch.float32, 10), (torch.bfloat16, 2)], ids=str
    )
    def test_logits_are_kept_only_if_they_fit_and_serve(self, device, dtype, each):
        args = arguments(device, classes=131, dtype=dtype)

        def keeps(args, limit):
            with allocations() as sizes:
                op(*args, scratch_limit=limit)
            return 16 * 136 * dtype.itemsize in sizes

        assert keeps(args, 16 * 136 * each)
        assert not keeps(args, 16 * 136 * each - 1)
        assert not keeps(detached(args), 1 << 30)

    @pytest.mark.parametrize(
        ("dtype", "each"), [(torch.float32, 10), (torch.bfloat16, 2)], ids=str
    )
    def test_some_classes_are_kept(self, device, dtype, each):
        sizes = {"rows": 8, "width": 8, "classes": 4200, "dtype": dtype}
        limit = 8 * 2048 * each + 4 * 8 * 8
        args = arguments(device, **sizes)
        for room, keeps in [(limit, True), (limit - 1, False)]:
            with allocations() as made:
                op(*args, scratch_limit=room)
            assert (8 * 2048 * dtype.itemsize in made) == keeps
        check_loss(device, limit, **sizes, reduction="none", **OPTIONS["all"])

    @pytest.mark.parametrize("kept", [0, 128, 512])
    def test_kept_logits_are_whole_tiles(self, device, kept):
        args = detached(arguments(device, classes=300)[:3])
        out = None, None, None, None, torch.empty(16, kept, device=device)
        with pytest.raises(tilewright.ArgumentError, match=f"all 300.*has {kept}"):
            tilewright.load("fused_linear_cross_entropy")(*args, out=out)

    def test_second_backward_is_that_of_exact_logits(self, device):
        args = arguments(device, dtype=torch.bfloat16)
        loss = op(*args)
        torch.autograd.grad(loss, leaves(args), retain_graph=True)
        second = torch.autograd.grad(loss, leaves(args))
        assert all(map(same_bits, second, gradients(args, scratch_limit=4000)))

    def test_checkpoint(self, device):
        args = arguments(device)
        loss = checkpoint(op, *args, use_reentrant=False)
        assert all(
            map(same_bits, torch.autograd.grad(loss, leaves(args)), gradients(args))
        )

    @both_ways
    @pytest.mark.parametrize("which", [0, 1, 3], ids=["x", "weight", "bias"])
    def test_one_gradient_alone(self, device, limit, which):
        args = arguments(device, rows=136)
        expected = gradients(args, scratch_limit=limit)[min(which, 2)]
        args = detached(args)
        args[which].requires_grad_()
        assert same_bits(*gradients(args, scratch_limit=limit), expected)

    @both_ways
    def test_gradient_of_z_loss_alone(self, device, limit):
        check(
            lambda *args: op(*args, scratch_limit=limit)[1],
            lambda *args: formula(*args)[1],
            lambda: arguments(
                device, rows=128, classes=24, reduction="none", **OPTIONS["all"]
            ),
        )

    @both_ways
    @pytest.mark.parametrize("rows", [0, 16])
    def test_nothing_kept_gives_zeros(self, device, limit, rows):
        x, weight, target, bias, *_ = arguments(device, rows=rows)
        args = x, weight, target.fill_(-100), bias
        results = op(*args), *gradients(args, scratch_limit=limit)
        assert not any(result.any() for result in results)

    def test_classes_masked_by_the_bias(self, device):
        def make():
            x, weight, target, bias, *rest = arguments(
                device, rows=128, reduction="none"
            )
            bias.detach()[:130] = -torch.inf
            return x, weight, target.clamp(min=130), bias, *rest

        check(op, formula, make)

    def test_autocast_spares_the_class_weights(self, device):
        x, weight, target, bias, *rest = arguments(device, weighted=True)
        with torch.autocast(device, torch.bfloat16):
            loss = op(x, weight, target, bias, *rest)
        lowered = x.bfloat16(), weight.bfloat16(), target, bias.bfloat16()
        assert same_bits(loss, op(*lowered, *rest))

    def test_module(self, device):
        args = arguments(device, **OPTIONS["all"])
        module = tilewright.nn.FusedLinearCrossEntropyLoss(*args[4:])
        assert all(map(same_bits, module(*args[:4]), op(*args)))

    @pytest.mark.parametrize("label", [-1, 136, 2**32])
    def test_bad_target_then_a_good_call(self, device, label):
        x, weight, target, bias = detached(arguments(device)[:4])
        target[2] = label
        with pytest.raises(tilewright.DataError, match="target"):
            wait_for(outputs_of(op(x, weight, target, bias))[0])
        target[2] = 4
        args = x, weight, target, bias
        torch.testing.assert_close(op(*args), formula(*args))

    def test_errors(self, device):
        x, weight, target, bias, *_ = arguments(device)
        for pattern, change in [
            ("'x'.*rank 2.*1, 16, 16", {"x": x[None]}),
            ("'weight'.*16.*15", {"weight": weight[:, 1:]}),
            ("'weight'.*f32.*f16", {"weight": weight.half()}),
            ("'weight'.*list", {"weight": [1.0]}),
            ("'target'.*16.*15", {"target": target[1:]}),
            ("'bias'.*136.*135", {"bias": bias[1:]}),
            ("'ce_weight'.*136.*135", {"ce_weight": bias.detach()[1:]}),
            ("'reduction'.*'avg'", {"reduction": "avg"}),
            ("label_smoothing", {"label_smoothing": 1.5}),
            ("'softcap'", {"softcap": 0.0}),
            ("'scratch_limit'.*-1", {"scratch_limit": -1}),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                op(**{"x": x, "weight": weight, "target": target, **change})


def test_one_sweep_once_2048_classes_fit():
    """The f32 sums of dx take over half the limit, which is otherwise two sweeps."""
    rows, width = 136, 1032
    sizes = {"rows": rows, "width": width, "classes": 8, "dtype": torch.bfloat16}
    args = arguments("cpu", biased=False, **sizes)

    def recompute(limit):
        # The first backward pass uses up the kept logits.
        loss = op(*args, scratch_limit=limit)
        torch.autograd.grad(loss, leaves(args), retain_graph=True)
        before = counter("launches")
        return torch.autograd.grad(loss, leaves(args)), counter("launches") - before

    enough = rows * (4 * width + 2 * 2048)
    (once, fewer), (twice, more) = recompute(enough), recompute(enough - 1)
    assert fewer < more
    torch.testing.assert_close(once, twice)
