import contextlib
import functools

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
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


class Watching(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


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

    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
    @pytest.mark.parametrize("option", ["none", "all"])
    def test_gradients_of_rows_in_chunks(self, device, dtype, option):
        """The limit has room for the logits of about 800 rows."""
        sizes = {"rows": 1800, "width": 8, "classes": 136, "dtype": dtype}
        limit = 800 * (144 * dtype.itemsize + 80) * dtype.itemsize // 2
        options = OPTIONS["all"] if option == "all" else {}
        check_loss(device, limit, **sizes, **options)
        args = arguments(device, **sizes, **options)
        with allocations() as made:
            gradients(args, scratch_limit=limit)
        assert max(made) <= limit + 40 * 1800

    @pytest.mark.parametrize("limit", [1 << 30, 800 * 368, 0])
    def test_f16_in_chunks(self, device, limit):
        sizes = {"rows": 1800, "width": 8, "classes": 136, "dtype": torch.float16}
        check_loss(device, limit, **sizes, **OPTIONS["all"] | {"z_scale": 0.0})

    def test_many_chunks_are_rounded_once(self, device):
        """Each adds less than half of the sum's last bit in bf16."""
        x = torch.full((768 * 9, 8), 2.0**-10, dtype=torch.bfloat16, device=device)
        x[:768] = 1
        weight = torch.zeros_like(x[:2], requires_grad=True)
        target = torch.zeros(len(x), dtype=torch.int64, device=device)
        loss = op(x, weight, target, reduction="sum", scratch_limit=40_000)
        assert torch.autograd.grad(loss, weight)[0][1, 0] == 388

    @pytest.mark.parametrize(
        ("dtype", "x", "weight", "target", "expected"),
        [
            (torch.bfloat16, [[1, 1]], [[16, 0.0625], [16, 0]], 1, 0.724885),
            (torch.float16, [[256]], [[256], [0]], 0, 0),
        ],
        ids=["bf16", "f16"],
    )
    @both_ways
    def test_value_is_that_of_exact_logits(
        self, device, limit, dtype, x, weight, target, expected
    ):
        x, weight = (torch.tensor(t, dtype=dtype, device=device) for t in (x, weight))
        args = x, weight, torch.tensor([target], device=device)
        plain = op(*args)
        assert plain.item() == pytest.approx(expected, abs=1e-5)
        x.requires_grad_()
        assert same_bits(op(*args, scratch_limit=limit), plain)
        assert gradients(args, scratch_limit=limit)[0].isfinite().all()

    @both_ways
    @every_reduction
    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
    def test_ignored_rows_may_hold_anything(self, device, limit, reduction, dtype):
        x, weight, target, bias, *_ = arguments(device, dtype=dtype)
        target[3:5] = -100

        def run(x):
            loss = op(x, weight, target, bias, reduction=reduction, scratch_limit=limit)
            return loss, *torch.autograd.grad(loss.sum(), (x, weight, bias))

        dirty = x.detach().clone()
        dirty[3], dirty[4] = torch.nan, torch.inf
        for ours, clean in zip(run(dirty.requires_grad_()), run(x), strict=True):
            assert torch.equal(ours, clean)

    @every_reduction
    def test_rows_along_several_axes(self, device, reduction):
        """As a language model shifts them, so that they do not merge."""

        def shifted(function, flatten):
            def run(x, weight, target, bias):
                x, target = x.view(3, 6, -1)[:, :-1], target.view(3, 6)[:, 1:]
                if flatten:
                    x, target = x.flatten(0, 1), target.flatten()
                loss = function(x, weight, target, bias, None, -100, reduction)
                return loss.view(3, 5) if flatten and reduction == "none" else loss

            return run

        check(
            shifted(op, False),
            shifted(formula, True),
            lambda: arguments(device, rows=18)[:4],
        )

    def test_predicted_tokens(self, device):
        x, weight, target, bias, *_ = arguments(device, classes=600)
        loss, _, tokens = op(
            x, weight, target, bias, return_z_loss=True, return_predicted_tokens=True
        )
        best = torch.nn.functional.linear(x, weight, bias).argmax(1)
        assert torch.equal(tokens, best.where(target != -100, -1))
        assert same_bits(loss, op(x, weight, target, bias))

    @both_ways
    @pytest.mark.parametrize(
        ("reduction", "x_size", "weight_size", "loss_scale"),
        [
            ("mean", 1, 2**-12, 65536),
            ("mean", 2**-10, 2**8, 1000),
            ("sum", 2**11, 2**-11, 0.25),
        ],
    )
    def test_f16_gradients_neither_underflow_nor_overflow(
        self, device, limit, reduction, x_size, weight_size, loss_scale
    ):
        x, weight, target, bias, *_ = arguments(device, rows=256, dtype=torch.float16)
        x = (x.detach() * x_size).requires_grad_()
        weight = (weight.detach() * weight_size).requires_grad_()
        ours, oracle = (
            torch.autograd.grad(loss * loss_scale, (x, weight, bias))
            for loss in (
                op(x, weight, target, bias, reduction=reduction, scratch_limit=limit),
                formula(
                    x.float(),
                    weight.float(),
                    target,
                    bias.float(),
                    None,
                    -100,
                    reduction,
                ),
            )
        )
        for found, wanted in zip(ours, oracle, strict=True):
            assert reference.relative_error(found.detach(), wanted.double()) < 1e-3

    def test_f16_gradient_of_a_rare_class(self, device):
        """Its probability, of e^-14, is too small for an f16 to hold unscaled."""
        x = torch.ones(64, 8, dtype=torch.float16, device=device)
        weight = torch.stack([0 * x[0], -1.75 * x[0]]).requires_grad_()
        loss = op(x, weight, torch.zeros(64, dtype=torch.int64, device=device))
        (found,) = torch.autograd.grad(65536 * loss, weight)
        assert found[1, 0].item() == pytest.approx(0.054495, rel=1e-3)

    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
    @pytest.mark.parametrize("way", ["eager", "default device", "mode", "compile"])
    def test_backward_of_a_reduced_loss_only_rescales(self, device, way, dtype):
        args = arguments(device, dtype=dtype)
        run = torch.compile(op, backend="aot_eager") if way == "compile" else op
        modes = {"default device": lambda: torch.device(device), "mode": Watching}
        with modes.get(way, contextlib.nullcontext)():
            loss = run(*args)
            dloss = torch.full_like(loss, 1024)
            before = counter("launches")
            found = torch.autograd.grad(loss, leaves(args), dloss)
            assert counter("launches") - before == 3
        fourfold = torch.autograd.grad(op(*args), leaves(args), 4 * dloss)
        for ours, larger in zip(found, fourfold, strict=True):
            assert same_bits(ours, larger / 4)

    @pytest.mark.parametrize("kept", [0, 128, 512])
    def test_kept_logits_are_whole_tiles(self, device, kept):
        args = detached(arguments(device, classes=300)[:3])
        out = None, None, None, None, torch.empty(16, kept, device=device)
        with pytest.raises(tilewright.ArgumentError, match=f"all 300.*has {kept}"):
            tilewright.load("fused_linear_cross_entropy")(*args, out=out)

    def test_second_backward(self, device):
        args = arguments(device)
        loss = op(*args)
        first = torch.autograd.grad(3 * loss, leaves(args), retain_graph=True)
        second = torch.autograd.grad(loss, leaves(args), retain_graph=True)
        for tripled, plain in zip(first, second, strict=True):
            torch.testing.assert_close(tripled, 3 * plain)
        # The first came from the forward pass; later ones are computed again.
        assert all(map(same_bits, second, torch.autograd.grad(loss, leaves(args))))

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
            (r"'target'.*\[1, 16\].*\[16\]", {"x": x[None]}),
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
    """The copy of x and the sums of dx take over half the limit: else two sweeps."""
    rows, width = 136, 1400
    sizes = {"rows": rows, "width": width, "classes": 8, "dtype": torch.bfloat16}
    args = arguments("cpu", biased=False, **sizes)

    def recompute(limit):
        # The first backward pass takes the gradients that the forward made.
        loss = op(*args, scratch_limit=limit)
        torch.autograd.grad(loss, leaves(args), retain_graph=True)
        before = counter("launches")
        return torch.autograd.grad(loss, leaves(args)), counter("launches") - before

    enough = rows * (3 * width + 2 * 2048)
    (once, fewer), (twice, more) = recompute(enough), recompute(enough - 1)
    assert fewer < more
    torch.testing.assert_close(once, twice)
