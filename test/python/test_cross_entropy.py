import pytest
import torch

import reference
import tilewright
from harness import (
    arrange,
    check,
    every_float,
    every_layout,
    outputs_of,
    randn,
    same_bits,
    wait_for,
)
from tilewright import ops

OPTIONS = {
    "plain": {},
    "weight": {"weighted": True},
    "smoothing": {"smoothing": 0.1},
    "z_loss": {"z_scale": 1e-2, "return_z_loss": True},
    "softcap": {"softcap": 4.0},
    "all": {
        "weighted": True,
        "smoothing": 0.2,
        "z_scale": 1e-2,
        "softcap": 5.0,
        "return_z_loss": True,
        "ignore_index": 2,
    },
}

every_option = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS.keys())
every_reduction = pytest.mark.parametrize("reduction", ["none", "mean", "sum"])


def arguments(
    device,
    *,
    rows=7,
    classes=33,
    dtype=torch.float32,
    layout="dense",
    target_dtype=torch.int64,
    weighted=False,
    ignore_index=-100,
    reduction="mean",
    smoothing=0.0,
    z_scale=0.0,
    softcap=None,
    return_z_loss=False,
    grad=True,
):
    logits = randn((rows, classes), dtype, device, layout, scale=3, grad=grad)
    target = torch.randint(classes, (rows,), device=device, dtype=target_dtype)
    target[1::4] = ignore_index
    target[:1] = classes - 1
    weight = arrange(torch.rand(classes, device=device) + 0.5, layout)
    return (
        logits,
        arrange(target, layout),
        weight if weighted else None,
        *(ignore_index, reduction, smoothing, z_scale, softcap, return_z_loss),
    )


def check_loss(device, **options):
    check(
        ops.cross_entropy,
        reference.cross_entropy,
        lambda: arguments(device, **options),
        layout=options.get("layout", "dense"),
    )


def formula_with_grad(logits, *args):
    *options, grad_scale = args
    logits = logits.detach().requires_grad_()
    losses = outputs_of(reference.cross_entropy(logits, *options))
    return *losses, *torch.autograd.grad(grad_scale * losses[0].sum(), logits)


def with_grad_in_place(logits, *args):
    copy = logits.clone()
    return ops.cross_entropy_with_grad(copy, *args, out=copy)


def check_with_grad(device, op=ops.cross_entropy_with_grad, grad_scale=1.0, **options):
    def make():
        return *arguments(device, grad=False, **options), grad_scale

    check(op, formula_with_grad, make)


class TestCrossEntropy:
    @every_option
    @every_reduction
    def test_options(self, device, options, reduction):
        check_loss(device, reduction=reduction, **options)

    @every_float
    def test_all_options_in_each_dtype(self, device, dtype):
        check_loss(device, dtype=dtype, target_dtype=torch.int32, **OPTIONS["all"])

    @every_layout
    def test_all_options_in_each_layout(self, device, layout):
        check_loss(device, layout=layout, reduction="none", **OPTIONS["all"])

    @pytest.mark.parametrize(("rows", "classes"), [(1, 5), (20, 2), (16, 1), (70, 3)])
    def test_shapes(self, device, rows, classes):
        check_loss(device, rows=rows, classes=classes, reduction="none")

    @pytest.mark.parametrize("shift", [0.0, 1e4, -1e4])
    def test_logits_with_minus_infinity(self, device, shift):
        def make():
            logits, target, *options = arguments(device, rows=16, reduction="none")
            logits = logits.detach() + shift
            logits[:, :20] = -torch.inf
            return logits.requires_grad_(), target.clamp(min=20), *options

        check(ops.cross_entropy, reference.cross_entropy, make)

    @every_reduction
    @pytest.mark.parametrize("rows", [0, 5])
    def test_nothing_kept_gives_zeros(self, device, reduction, rows):
        logits = torch.full((rows, 9), torch.nan, device=device, requires_grad=True)
        target = torch.full((rows,), -100, device=device)
        options = {"reduction": reduction, "lse_square_scale": 0.1}
        loss = ops.cross_entropy(logits, target, **options)
        (grad,) = torch.autograd.grad(loss.sum(), logits)
        fused = ops.cross_entropy_with_grad(logits, target, **options)
        assert loss.shape == ((rows,) if reduction == "none" else ())
        assert not any(result.any() for result in (loss, grad, *fused))

    def test_gradient_of_z_loss_alone(self, device):
        def second(function):
            return lambda *args: function(*args)[1]

        check(
            second(ops.cross_entropy),
            second(reference.cross_entropy),
            lambda: arguments(device, **OPTIONS["all"]),
        )

    @every_reduction
    def test_same_loss_when_nothing_is_kept_for_a_gradient(self, device, reduction):
        args = arguments(device, reduction=reduction, **OPTIONS["all"])
        with torch.no_grad():
            losses = ops.cross_entropy(*args)
        torch.testing.assert_close(losses, ops.cross_entropy(*args))

    def test_module(self, device):
        logits, target, *options = arguments(device, **OPTIONS["all"])
        losses = tilewright.nn.CrossEntropyLoss(*options)(logits, target)
        assert all(map(same_bits, losses, ops.cross_entropy(logits, target, *options)))

    @pytest.mark.parametrize("op", [ops.cross_entropy, ops.cross_entropy_with_grad])
    @pytest.mark.parametrize("label", [-1, 9, 2**32])
    def test_bad_target_then_a_good_call(self, device, op, label):
        logits = torch.randn(3, 9, device=device)
        target = torch.tensor([0, label, 8], device=device)
        with pytest.raises(tilewright.DataError, match="target"):
            wait_for(outputs_of(op(logits, target))[0])
        target[1] = 4
        loss = outputs_of(op(logits, target))[0]
        torch.testing.assert_close(loss, reference.cross_entropy(logits, target))

    @every_reduction
    @pytest.mark.parametrize("shape", [(7,), (4, 7), (2, 7, 3), (2, 7, 3, 5)], ids=str)
    @pytest.mark.parametrize("soft", [False, True], ids=["classes", "probabilities"])
    def test_shapes_and_targets(self, device, reduction, shape, soft):
        def make():
            logits = randn(shape, torch.float32, device, scale=3)
            target = torch.randint(7, shape[:-1][:1] + shape[2:], device=device)
            if soft:
                target = torch.rand(shape, device=device).requires_grad_()
            return logits, target, torch.rand(7, device=device) + 0.5

        options = {"reduction": reduction, "label_smoothing": 0.1}
        check(
            lambda *args: ops.cross_entropy(*args, **options),
            lambda *args: torch.nn.functional.cross_entropy(*args, **options),
            make,
        )

    def test_one_hot_probabilities_are_classes(self, device):
        logits = randn((5, 9), torch.float32, device, scale=3)
        target = torch.randint(9, (5,), device=device)
        options = {"lse_square_scale": 0.1, "softcap": 2.0, "return_z_loss": True}

        def run(target):
            loss, z_loss = ops.cross_entropy(logits, target, **options)
            return loss, z_loss, *torch.autograd.grad(loss + 2 * z_loss, logits)

        one_hot = torch.nn.functional.one_hot(target, 9).float()
        torch.testing.assert_close(run(one_hot), run(target))

    def test_predicted_tokens(self, device):
        logits = randn((2, 7, 3), torch.bfloat16, device)
        target = torch.tensor([[1, -100, 2], [0, 6, -100]], device=device)
        module = tilewright.nn.CrossEntropyLoss(return_predicted_tokens=True)
        loss, tokens = module(logits, target)
        assert torch.equal(tokens, logits.argmax(1).where(target >= 0, -1))
        assert torch.equal(loss, ops.cross_entropy(logits, target))

    def test_errors(self, device):
        logits, target, *_ = arguments(device)
        for pattern, change in [
            ("'logits'", {"logits": logits[None]}),
            ("'target'.*7.*6", {"target": target[:6]}),
            ("'target'.*f32", {"target": target.float()}),
            ("'weight'.*33.*32", {"weight": torch.ones(32, device=device)}),
            ("'reduction'.*'avg'", {"reduction": "avg"}),
            ("label_smoothing", {"label_smoothing": 1.5}),
            ("'softcap'", {"softcap": 0.0}),
        ]:
            with pytest.raises(tilewright.ArgumentError, match=pattern):
                ops.cross_entropy(**{"logits": logits, "target": target, **change})


class TestCrossEntropyWithGrad:
    @every_option
    @every_reduction
    def test_options(self, device, options, reduction):
        check_with_grad(device, grad_scale=0.5, reduction=reduction, **options)

    @every_float
    def test_in_place(self, device, dtype):
        check_with_grad(device, with_grad_in_place, dtype=dtype, **OPTIONS["all"])

    @every_layout
    def test_layouts(self, device, layout):
        check_with_grad(device, layout=layout, reduction="none", weighted=True)

    def test_scale_in_a_tensor(self, device):
        check_with_grad(device, grad_scale=torch.tensor(128.0, device=device))

    def test_autograd_notices_overwritten_logits(self, device):
        x, target, *_ = arguments(device)
        logits = x.exp()
        _, grad = ops.cross_entropy_with_grad(logits, target, out=logits)
        assert grad is logits
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            logits.sum().backward()

    @pytest.mark.parametrize("op", [ops.cross_entropy_with_grad, with_grad_in_place])
    def test_compiled(self, device, op):
        args = *arguments(device, grad=False, **OPTIONS["all"]), 2.0
        compiled = torch.compile(op, fullgraph=True, backend="aot_eager")
        assert all(map(same_bits, compiled(*args), op(*args)))

    def test_lazily_negated_out(self, device):
        x, target, *_ = arguments(device, grad=False)
        expected = ops.cross_entropy_with_grad(x, target)
        out = torch.complex(x, -x).conj().imag
        for logits in (x, out):
            found = ops.cross_entropy_with_grad(logits, target, out=out.copy_(x))
            torch.testing.assert_close(found, expected)

    @pytest.mark.filterwarnings("ignore::DeprecationWarning")
    @pytest.mark.parametrize("in_place", [False, True])
    def test_transforms(self, device, in_place):
        (x, target), (y, _) = (arguments(device, grad=False)[:2] for _ in "xy")

        def function(x):
            x = x.clone()
            return ops.cross_entropy_with_grad(x, target, out=x if in_place else None)

        batch = torch.vmap(function)(torch.stack([x, y]))
        for found in (
            tuple(result[1] for result in batch),
            torch.jit.trace(function, x)(y),
            torch.func.functionalize(function)(y),
        ):
            torch.testing.assert_close(found, function(y))
        with pytest.raises(NotImplementedError, match="has no jvp"):
            torch.func.jvp(function, (x,), (y,))
