"""What four gloo ranks check of the losses with sharded classes, against no sharding.

It runs as ranks.py does. The mesh is 2 by 2, so a placement is a pair.
"""

import functools

import pytest
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import ranks
import reference
import test_cross_entropy as plain_loss
import test_fused_linear_cross_entropy as linear_loss
import tilewright
from harness import leaves, outputs_of, widened
from test_cross_entropy import OPTIONS
from tilewright import ops

RANKS = 4
ROWS, WIDTH = 7, 16
R = Replicate()
WHOLE = R, R


@functools.cache
def mesh():
    return init_device_mesh("cpu", (2, 2))


class Traffic(TorchDispatchMode):
    """Lists each collective, with the number of elements that this rank gives it."""

    def __init__(self):
        super().__init__()
        self.sent = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if DTensor in types:
            return NotImplemented
        name = func.__name__
        if "c10d" in func.namespace and not name.startswith(("wait", "_wrap")):
            self.sent.append((name, args[0].numel()))
        return func(*args, **(kwargs or {}))


def spread(args, placements):
    """The arguments past the placements, and those with None, stay plain."""

    def one(arg, placement):
        if not torch.is_tensor(arg):
            return arg
        data = arg.detach().clone()
        if placement is not None:
            data = distribute_tensor(data, mesh(), placement, src_data_rank=None)
        return data.requires_grad_(arg.requires_grad)

    return list(map(one, args, [*placements, *[None] * len(args)]))


def compare(op, args, placements, sharded_op=None):
    """Results and gradients, with no gather of more than a few numbers for each row."""
    sharded = spread(args, placements)
    expected = outputs_of(op(*args))
    floats = [y for y in expected if y.is_floating_point()]
    upstream = [torch.randn_like(y) for y in floats]
    expected += torch.autograd.grad(floats, leaves(args), upstream)

    def run(op):
        found = outputs_of(op(*sharded))
        floats = [y for y in found if y.is_floating_point()]
        given = spread(upstream, [y.placements for y in floats])
        return [*found, *torch.autograd.grad(floats, leaves(sharded), given)]

    with Traffic() as traffic:
        found = run(op)
    gathered = [size for name, size in traffic.sent if "reduce" not in name]
    assert gathered, traffic.sent
    # On both dimensions of the mesh, the second gather has the first one's result.
    assert all(size <= 2 * 5 * ROWS for size in gathered), traffic.sent
    found = run(sharded_op) if sharded_op else found
    assert_close([*map(ranks.gathered, found)], expected, rtol=1e-5, atol=1e-5)
    return found


def linear(x, weight):
    """The bias is sharded as the weight is, or its gradient would be gathered."""
    return x, weight, None, weight


LOGITS = {
    "classes": (R, Shard(1)),
    "classes twice": (Shard(1), Shard(1)),
    "rows and classes": (Shard(0), Shard(1)),
}
LINEAR = {
    "classes": linear(WHOLE, (R, Shard(0))),
    "classes twice": linear(None, (Shard(0), Shard(0))),
    "rows and classes": linear((Shard(0), R), (R, Shard(0))),
    "rows and classes on one dimension": linear((R, Shard(0)), (R, Shard(0))),
}

loss = functools.partial(ops.cross_entropy, return_predicted_tokens=True)
fused = functools.partial(ops.fused_linear_cross_entropy, return_predicted_tokens=True)


def logits_arguments(classes=301, soft=False, **options):
    logits, target, *rest = plain_loss.arguments(
        "cpu", rows=ROWS, classes=classes, **options
    )
    if soft:
        target = torch.rand(ROWS, classes).softmax(1).requires_grad_()
    return logits, target, *rest


def linear_arguments(classes=301, **options):
    return linear_loss.arguments(
        "cpu", rows=ROWS, width=WIDTH, classes=classes, **options
    )


def check_logits(layout, options):
    placement = LOGITS[layout]
    compare(loss, logits_arguments(**options), [placement])
    found = compare(loss, logits_arguments(soft=True, **options), [placement] * 2)
    assert found[-1].placements == found[-2].placements == placement


def check_linear(layout, options):
    found = compare(fused, linear_arguments(**options), LINEAR[layout])
    assert found[-1].placements[1] == Shard(0)
    if options.get("reduction") == "none":
        assert found[0].placements == (LINEAR[layout][0] or WHOLE)


def check_gathers_are_noticed():
    def gathering(logits, *args):
        is_sharded = isinstance(logits, DTensor)
        return loss(
            logits.redistribute(placements=WHOLE) if is_sharded else logits, *args
        )

    with pytest.raises(AssertionError, match="all_gather"):
        compare(gathering, logits_arguments(), [LOGITS["classes"]])


def check_shapes():
    logits = torch.randn(2, 301, 3, requires_grad=True)
    target = torch.randint(301, (2, 3))
    compare(loss, (logits, target, None, -100, "none"), [(Shard(2), Shard(1))])
    compare(
        loss, (logits[0, :, 0].detach().requires_grad_(), target[0, 0]), [(R, Shard(0))]
    )
    _, weight, *_ = linear_arguments()
    x = torch.randn(2, 3, WIDTH, requires_grad=True)
    args = x, weight, target, None, None, -100, "none"
    compare(fused, args, [(Shard(0), R), (R, Shard(0))])
    compare(fused, args, [(R, Shard(1)), (R, Shard(0))])
    compare(fused, args[:3], [(Shard(1), R), (R, Shard(0))])
    compare(
        fused,
        (x[0, 0].detach().requires_grad_(), weight, target[0, 0]),
        LINEAR["classes"],
    )


def check_chunks():
    """Several chunks of rows and of classes, in the forward and in the backward."""
    args = linear_loss.arguments("cpu", rows=260, classes=600, **OPTIONS["all"])
    op = functools.partial(fused, scratch_limit=0)
    sharded = spread(args, [WHOLE, (R, Shard(0))])
    found, expected = (
        [*(results := op(*given)), *torch.autograd.grad(results[0], leaves(given))]
        for given in (sharded, args)
    )
    assert_close([*map(ranks.gathered, found)], expected, rtol=1e-5, atol=1e-5)


def check_extreme_logits():
    """One shard holds only -inf, and the largest logit is in two others."""
    logits, target, *_ = logits_arguments(grad=False)
    logits[:, :76], logits[:, [100, 300]] = -torch.inf, 1000.0
    args = logits.requires_grad_(), target.clamp(min=76)
    compare(loss, args, [LOGITS["classes twice"]])


def check_ignored_rows():
    x, weight, target, *rest = linear_arguments()
    x = x.detach().masked_fill((target == -100)[:, None], torch.nan).requires_grad_()
    for labels in (target, torch.full_like(target, -100)):
        compare(fused, (x, weight, labels, *rest), LINEAR["rows and classes"])


def check_one_gradient_alone():
    for place in (0, 1, 3):
        args = list(linear_arguments())
        for other in {0, 1, 3} - {place}:
            args[other] = args[other].detach()
        compare(fused, args, LINEAR["classes"])


def check_16_bits(dtype):
    """The library's rule for error, against float64."""
    for op, formula, make, placements in [
        (
            ops.cross_entropy,
            reference.cross_entropy,
            logits_arguments,
            [LOGITS["classes"]],
        ),
        (linear_loss.op, linear_loss.formula, linear_arguments, LINEAR["classes"]),
    ]:
        args = make(dtype=dtype, reduction="none", **OPTIONS["all"])
        runs = (op, spread(args, placements)), (formula, args)
        columns = []
        for function, given in (*runs, (formula, [*map(widened, args)])):
            y, _ = function(*given)
            results = y, *torch.autograd.grad(y.sum(), leaves(given))
            columns.append([ranks.gathered(result).detach() for result in results])
        for results in zip(*columns, strict=True):
            assert not reference.fault(*results)


def check_compiled():
    for op, args, placements in [
        (loss, logits_arguments(**OPTIONS["all"]), [LOGITS["rows and classes"]]),
        (loss, logits_arguments(soft=True), [LOGITS["classes"]] * 2),
        (fused, linear_arguments(**OPTIONS["all"]), LINEAR["classes"]),
    ]:
        torch.compiler.reset()
        compiled = torch.compile(op, fullgraph=True, backend="aot_eager")
        compare(op, args, placements, compiled)


def check_errors():
    """Every rank raises, so that none is left waiting."""
    x, weight, target, *_ = spread(linear_arguments(), LINEAR["classes"])
    with pytest.raises(tilewright.ArgumentError, match=r"'bias'.*301.*300"):
        fused(x, weight, target, torch.ones(300))
    with pytest.raises(tilewright.ArgumentError, match=r"300.*'ce_weight'.*301"):
        fused(x, weight, target, None, torch.ones(300))
    with pytest.raises(tilewright.DataError, match="neither"):
        fused(x, weight, target + 1)
    with pytest.raises(NotImplementedError, match="weights of the classes"):
        fused(x, weight, target, None, torch.ones(301).requires_grad_())[0].backward()


def _checks():
    for kind, check, layouts in [
        ("logits", check_logits, LOGITS),
        ("linear", check_linear, LINEAR),
    ]:
        for name, options in OPTIONS.items():
            yield f"{kind}, {name}", check, "classes", options
        for layout in layouts:
            for reduction in ("none", "mean", "sum"):
                options = OPTIONS["all"] | {"reduction": reduction}
                yield f"{kind}, {layout}, {reduction}", check, layout, options
        few = OPTIONS["all"] | {"classes": 3}
        yield f"{kind}, an empty shard", check, "classes twice", few
    for dtype in (torch.float16, torch.bfloat16):
        yield str(dtype), check_16_bits, dtype
    for check in (
        check_gathers_are_noticed,
        check_shapes,
        check_chunks,
        check_extreme_logits,
        check_ignored_rows,
        check_one_gradient_alone,
        check_compiled,
        check_errors,
    ):
        yield check.__name__, check


CHECKS = {name: functools.partial(*call) for name, *call in _checks()}

if __name__ == "__main__":
    ranks.main(CHECKS, RANKS)
