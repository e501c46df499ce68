"""What every library op promises. test/gpu runs these classes on a GPU too."""

import contextlib

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import tilewright
from harness import (
    CallLog,
    check,
    detached,
    every_float,
    every_layout,
    leaves,
    outputs_of,
    same_bits,
)
from samples import every_op

# These allocate or make views, and launch nothing.
KERNEL_FREE = {"empty", "empty_strided", "new_empty", "detach", "view", "alias"}
KERNEL_FREE |= {"as_strided", "mT", "slice", "t", "transpose"}


def results_of(op, args):
    """Outputs and gradients, for upstream gradients that are the same each time."""
    outputs = outputs_of(op(*args))
    if not leaves(args):
        return outputs
    upstream = [output.detach() for output in outputs]
    return [*outputs, *torch.autograd.grad(outputs, leaves(args), upstream)]


@every_op
class TestEveryOp:
    @every_float
    def test_dtypes(self, sample, device, dtype):
        check(sample.op, sample.formula, lambda: sample.make(device, dtype))

    @every_layout
    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
    def test_layouts(self, sample, device, dtype, layout):
        width = 40 if device == "cpu" else 1000

        def make():
            return sample.make(device, dtype, layout, width=width)

        check(sample.op, sample.formula, make, layout=layout)

    def test_no_rows(self, sample, device):
        check(sample.op, sample.formula, lambda: sample.make(device, rows=0))

    def test_second_backward_gives_the_same(self, sample, device):
        args = sample.make(device)
        if not leaves(args):
            pytest.skip("has no gradient")
        outputs = outputs_of(sample.op(*args))
        upstream = [torch.randn_like(output) for output in outputs]
        kept = [grad.clone() for grad in upstream]
        first = torch.autograd.grad(outputs, leaves(args), upstream, retain_graph=True)
        first = [grad.clone() for grad in first]
        second = torch.autograd.grad(outputs, leaves(args), upstream)
        assert all(map(same_bits, first, second))
        assert all(map(same_bits, upstream, kept))

    def test_func_vjp(self, sample, device):
        args = sample.make(device)
        if not (wanted := leaves(args)):
            pytest.skip("has no gradient")

        def function(*tensors):
            given = dict(zip(map(id, wanted), tensors, strict=True))
            return outputs_of(sample.op(*[given.get(id(arg), arg) for arg in args]))

        outputs, pull_back = torch.func.vjp(function, *detached(wanted))
        torch.testing.assert_close(
            [*outputs, *pull_back(outputs)], results_of(sample.op, args)
        )

    def test_results_repeat_bit_for_bit(self, sample, device):
        args = sample.make(device, rows=8 if device == "cpu" else 3000)
        first, second = (results_of(sample.op, args) for _ in range(2))
        assert all(map(same_bits, first, second))

    def test_no_pytorch_kernel_runs(self, sample, device):
        args = sample.make(device, torch.bfloat16, "transposed")
        with torch.profiler.profile(
            activities=[torch.profiler.ProfilerActivity.CPU]
        ) as profile:
            results_of(sample.op, args)
        names = {event.name for event in profile.events()}
        assert {name[6:] for name in names if name.startswith("aten::")} <= KERNEL_FREE

    def test_lazy_negation_is_honoured(self, sample, device):
        x, *rest = detached(sample.make(device))
        negated = torch.complex(x, -x).conj().imag
        assert negated.is_neg()
        ours, expected = sample.op(negated, *rest), sample.op(x, *rest)
        torch.testing.assert_close(ours, expected)

    def test_inference_mode(self, sample, device):
        args = detached(sample.make(device))
        with torch.inference_mode():
            inferred = outputs_of(sample.op(*args))
        assert all(map(same_bits, inferred, outputs_of(sample.op(*args))))

    def test_autocast_lowers_only_products(self, sample, device):
        args = sample.make(device)
        with torch.autocast(device, torch.bfloat16):
            cast = outputs_of(sample.op(*args))
        if sample.lowered:
            args = [
                arg.bfloat16() if getattr(arg, "dtype", None) == torch.float32 else arg
                for arg in args
            ]
        assert all(map(same_bits, cast, outputs_of(sample.op(*args))))

    def test_forward_mode_is_refused(self, sample, device):
        x, *rest = detached(sample.make(device))
        with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
            sample.op(forward_ad.make_dual(x, torch.ones_like(x)), *rest)

    @pytest.mark.parametrize("batched", ["first", "all"])
    def test_vmap(self, sample, device, batched):
        first, second = (sample.make(device, rows=3, width=8) for _ in "12")
        places = [i for i, arg in enumerate(first) if torch.is_tensor(arg)]
        places = places[:1] if batched == "first" else places

        def one(*tensors):
            given = dict(zip(places, tensors, strict=True))
            args = [given.get(i, arg) for i, arg in enumerate(first)]
            return tuple(outputs_of(sample.op(*args)))

        def each(*batches):
            results = [one(*[batch[..., i] for batch in batches]) for i in range(2)]
            return tuple(map(torch.stack, zip(*results, strict=True)))

        batches = [torch.stack([first[i], second[i]], -1) for i in places]
        found = results_of(torch.vmap(one, -1), batches)
        torch.testing.assert_close(found, results_of(each, batches))
        empty = torch.vmap(one, -1)(*[batch[..., :0] for batch in batches])
        assert empty[0].shape == (0, *found[0].shape[1:])

    @pytest.mark.filterwarnings("ignore::DeprecationWarning")
    @pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
    def test_jit_trace(self, sample, device):
        example, args = sample.make(device, rows=3), sample.make(device, rows=5)

        def function(*tensors):
            given = iter(tensors)
            mixed = [next(given) if torch.is_tensor(arg) else arg for arg in args]
            return tuple(outputs_of(sample.op(*mixed)))

        traced = torch.jit.trace(function, tuple(filter(torch.is_tensor, example)))
        tensors = list(filter(torch.is_tensor, args))
        expected = results_of(function, tensors)
        # TorchScript optimizes a graph after it has run.
        for _ in range(3):
            torch.testing.assert_close(results_of(traced, tensors), expected)

    @pytest.mark.parametrize("counted", ["forward", "backward", "both"])
    def test_checkpoint_with_a_flop_counter(self, sample, device, counted):
        args = sample.make(device, rows=3, width=8)
        if not leaves(args):
            pytest.skip("has no gradient")

        def unless(other):
            plain = contextlib.nullcontext()
            return plain if counted == other else FlopCounterMode(display=False)

        with unless("backward"):
            outputs = outputs_of(checkpoint(sample.op, *args, use_reentrant=False))
        with unless("forward"):
            grads = torch.autograd.grad(outputs, leaves(args), detached(outputs))
        torch.testing.assert_close([*outputs, *grads], results_of(sample.op, args))

    def test_meta_tensors_give_shapes(self, sample, device):
        real = results_of(sample.op, sample.make(device))
        meta = results_of(sample.op, sample.make("meta"))
        assert [(t.shape, t.dtype) for t in meta] == [(t.shape, t.dtype) for t in real]

    def test_not_a_tensor(self, sample, device):
        _, *rest = detached(sample.make(device))
        with pytest.raises(tilewright.ArgumentError, match=r"must be a tensor.*list"):
            sample.op([1.0, 2.0], *rest)


@every_op
class TestEveryOpCompiled:
    def test_opcheck(self, sample, device):
        args = sample.make(device)
        with CallLog() as log:
            results_of(sample.op, args)
        (forward, forward_args), *backwards = log.calls
        passed = torch.library.opcheck(forward, forward_args)
        assert bool(backwards) == bool(leaves(args))
        for backward, backward_args in backwards[:1]:
            passed |= torch.library.opcheck(backward, tuple(detached(backward_args)))
        assert set(passed.values()) == {"SUCCESS"}

    def test_one_graph_serves_every_size(self, sample, device):
        torch.compiler.reset()
        compiled = torch.compile(sample.op, fullgraph=True, dynamic=True)
        for rows, width, stance in [(7, 40, "default"), (11, 24, "fail_on_recompile")]:
            args = sample.make(device, rows=rows, width=width)
            with torch.compiler.set_stance(stance):
                results = results_of(compiled, args)
            assert all(map(same_bits, results, results_of(sample.op, args)))
