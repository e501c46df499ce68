"""What each of two gloo ranks checks for test_distributed.py, against no sharding.

Usage: ranks.py RANK FOLDER. Both ranks draw the same random numbers.
"""

import copy
import datetime
import functools
import json
import sys
import traceback
from pathlib import Path

import torch
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_tensor,
)
from torch.testing import assert_close

import test_cross_entropy as cross_entropy
import test_fused_linear_cross_entropy as linear_loss
import tilewright
from harness import leaves, outputs_of
from samples import SAMPLES
from tilewright import ops

RANKS = 2
WHOLE = Replicate()


@functools.cache
def mesh():
    return init_device_mesh("cpu", (RANKS,))


def spread(tensor, placement):
    """With a placement of None, the tensor stays plain."""
    if not torch.is_tensor(tensor):
        return tensor
    data = tensor.detach().clone()
    if placement == Partial():
        data = DTensor.from_local(data / RANKS, mesh(), [placement])
    elif placement is not None:
        data = distribute_tensor(data, mesh(), [placement], src_data_rank=None)
    return data.requires_grad_(tensor.requires_grad)


def gathered(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def compare(op, args, placements, result, sharded_op=None):
    """Outputs and gradients. The first output must have the placement `result`."""
    placements = [*placements, *[WHOLE] * len(args)]
    sharded = [spread(arg, p) for arg, p in zip(args, placements, strict=False)]
    expected, found = outputs_of(op(*args)), outputs_of((sharded_op or op)(*sharded))
    assert found[0].placements == (result,), found[0].placements
    found = [output.full_tensor() for output in found]
    if leaves(args):
        upstream = [torch.randn_like(output) for output in expected]
        expected += torch.autograd.grad(expected, leaves(args), upstream)
        found += map(gathered, torch.autograd.grad(found, leaves(sharded), upstream))
    assert_close(found, expected, rtol=1e-5, atol=1e-5)


def check_rows(name, rows):
    sample = SAMPLES[name]
    compare(sample.op, sample.make("cpu", rows=rows), [Shard(0)], Shard(0))


def check_gathered(name, placement):
    sample = SAMPLES[name]
    compare(sample.op, sample.make("cpu"), [placement], WHOLE)


def check_plain_and_sharded_parameters():
    sample = SAMPLES["geglu_mlp"]
    placements = Shard(0), None, Shard(0), Shard(1)
    compare(sample.op, sample.make("cpu"), placements, Shard(0))


def check_repeats_of_rows(dim, rows, result):
    x = torch.randn(rows, 4, requires_grad=True)
    compare(ops.repeat_interleave, (x, 3, dim), [Shard(0)], result)


def check_loss(op, arguments, reduction, ignored=0):
    args = arguments("cpu", rows=7, reduction=reduction, **cross_entropy.OPTIONS["all"])
    target = next(arg for arg in args if not arg.is_floating_point())
    target[:ignored] = cross_entropy.OPTIONS["all"]["ignore_index"]
    compare(op, args, [Shard(0)], Shard(0) if reduction == "none" else WHOLE)


def rope_arguments(time_major=False, tables=False, positions=False):
    tokens = (5, 3) if time_major else (3, 5)
    q, k = (torch.randn(*tokens, heads, 8, requires_grad=True) for heads in (4, 1))
    sin, cos = torch.randn(2, 9, 8) if tables else (None, None)
    position_ids = torch.randint(9, (3, 5)) if positions else None
    return q, k, None, sin, cos, position_ids, False, time_major


def check_rope(axis, time_major):
    op = ops.fused_rotary_position_embedding
    for tables, positions in [(0, 0), (1, 0), (0, 1), (1, 1)]:
        args = rope_arguments(time_major, tables, positions)
        compare(op, args, [Shard(axis), Shard(axis)], Shard(axis))
        compare(op, args, [Shard(axis), WHOLE, None, None, None, None], Shard(axis))


def check_rope_broadcasting(axis):
    op = ops.fused_rotary_position_embedding
    q, k, *_ = rope_arguments()
    for table, ids in [((3, 9, 4), (1, 5)), ((1, 9, 1, 8), (5,)), ((3, 5, 8), None)]:
        args = q, k, None, *torch.randn(2, *table), ids and torch.randint(9, ids)
        compare(op, args, [Shard(axis), Shard(axis)], Shard(axis))


def check_compiled():
    def model(q, k, weight, target):
        q, k, _ = ops.fused_rotary_position_embedding(q, k, time_major=True)
        x = ops.rms_gate_norm(q * k, 0.5, 0.1).sum((1, 2))
        return ops.fused_linear_cross_entropy(x, weight, target)

    q, k, *_ = rope_arguments(time_major=True)
    args = q, k, torch.randn(9, 8, requires_grad=True), torch.randint(9, (5,))
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    compare(model, args, [Shard(0), Shard(0)], WHOLE, compiled)


class Model(torch.nn.Module):
    """Has every op that has a gradient."""

    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(24, 16)
        self.norm = tilewright.nn.RMSGateNorm()
        self.mlp = tilewright.nn.GEGLUMLP(16, 24)
        self.mix = torch.nn.Parameter(torch.randn(16, 16) / 4)

    def forward(self, tokens):
        x = self.embedding(tokens).unflatten(-1, (2, 8))
        x = self.mlp(self.norm(ops.fused_rotary_position_embedding(x)[0].flatten(2)))
        x, target = x.flatten(0, 1), tokens.roll(-1, 1).flatten()
        x = ops.geglu(ops.matmul(x, self.mix), x)
        loss = ops.fused_linear_cross_entropy(x, self.embedding.weight, target)
        return loss + ops.cross_entropy(ops.repeat_interleave(x, 2, 1), target)


def fsdp(model):
    for module in (model.norm, model.mlp, model):
        fully_shard(module, mesh=mesh())
    return model


def fsdp_by_projection(model):
    for module in model.mlp.children():
        fully_shard(module, mesh=mesh())
    return fsdp(model)


def check_training(wrap):
    whole = Model()
    parallel = wrap(copy.deepcopy(whole))
    optimizers = [torch.optim.SGD(m.parameters(), lr=0.5) for m in (whole, parallel)]
    for tokens in torch.randint(24, (3, 4, 6)):
        whole(tokens).backward()
        parallel(tokens.chunk(RANKS)[distributed.get_rank()]).backward()
        pairs = zip(parallel.parameters(), whole.parameters(), strict=True)
        for found, expected in pairs:
            assert_close(gathered(found.grad), expected.grad, rtol=1e-4, atol=1e-6)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()


def _checks():
    yield "DDP", check_training, torch.nn.parallel.DistributedDataParallel
    yield "FSDP2", check_training, fsdp
    yield "FSDP2 on each projection", check_training, fsdp_by_projection
    for name in sorted(SAMPLES.keys() - {"rope", "cov", "grouped_mm"}):
        yield f"{name} on uneven rows", check_rows, name, 7
        yield f"{name} with an empty shard", check_rows, name, 1
    for name in ("rms_gate_norm", "matmul", "cov", "repeat_each"):
        yield f"{name} gathers columns", check_gathered, name, Shard(1)
    yield "grouped_mm gathers rows", check_gathered, "grouped_mm", Shard(0)
    yield "rope gathers each head", check_gathered, "rope", Shard(3)
    yield "geglu adds partial sums first", check_gathered, "geglu", Partial()
    yield "plain and sharded weights", check_plain_and_sharded_parameters
    for dim in (0, None):
        yield f"repeats of even shards, {dim=}", check_repeats_of_rows, dim, 6, Shard(0)
        yield f"repeats of uneven shards, {dim=}", check_repeats_of_rows, dim, 7, WHOLE
    for op, arguments in [
        (ops.cross_entropy, cross_entropy.arguments),
        (ops.fused_linear_cross_entropy, linear_loss.arguments),
    ]:
        check = check_loss, op, arguments
        for reduction in ("none", "mean", "sum"):
            yield f"{op.__name__}, {reduction}", *check, reduction
        yield f"{op.__name__}, one rank ignored", *check, "mean", 4
        yield f"{op.__name__}, all ignored", *check, "mean", 7
    for axis in range(3):
        for time_major in (False, True):
            yield f"rope along {axis}, {time_major=}", check_rope, axis, time_major
        yield f"rope along {axis}, broadcasting", check_rope_broadcasting, axis
    yield "torch.compile", check_compiled


CHECKS = {name: functools.partial(*call) for name, *call in _checks()}


def main(checks, count):
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    distributed.init_process_group(
        "gloo",
        init_method=(folder / "store").as_uri(),
        rank=rank,
        world_size=count,
        timeout=datetime.timedelta(seconds=120),
    )
    faults = {}
    for name, check in checks.items():
        torch.manual_seed(0)
        try:
            check()
            faults[name] = ""
        except Exception:
            faults[name] = traceback.format_exc()
    (folder / f"{rank}.json").write_text(json.dumps(faults))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(CHECKS, RANKS)
