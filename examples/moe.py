"""The forward pass of a mixture-of-experts layer. Nothing in it waits for the GPU."""

import torch

import tilewright as tw
from tilewright import ops


@tw.op
def route(logits, top: int = 2):
    """Each token's best experts, and the softmax of their logits."""
    gates = tw.empty((logits.shape[0], top), dtype=tw.float32)
    experts = tw.empty((logits.shape[0], top), dtype=tw.int64)
    for t in tw.tiles(logits.shape[0]):
        best, which = tw.top_k(logits[t, :].astype(tw.float32), top)
        e = tw.exp(best - tw.max(best, axis=1, keepdims=True))
        gates[t, :] = e / tw.sum(e, axis=1, keepdims=True)
        experts[t, :] = which
    return gates, experts


@tw.op
def swiglu(both):
    """`both` is [rows, 2, width]: the gate, and then what it scales."""
    y = tw.empty((both.shape[0], both.shape[2]), dtype=both.dtype)
    for r, c in tw.grid(tw.tiles(y.shape[0]), tw.tiles(y.shape[1])):
        gate = both[r, 0, c].astype(tw.float32)
        y[r, c] = gate * tw.sigmoid(gate) * both[r, 1, c]
    return y


@tw.op
def combine(results, places, gates):
    """Sums each token's rows of `results`, weighted by their gates."""
    y = tw.empty((gates.shape[0], results.shape[1]), dtype=results.dtype)
    for t, c in tw.grid(y.shape[0], tw.tiles(y.shape[1])):
        y[t, c] = tw.sum(results[places[t, :], c] * gates[t, :][:, None], axis=0)
    return y


def moe(x, router, w_in, w_out, top=2):
    """`router` is [H, E], `w_in` is [E, H, 2 * I] and `w_out` is [E, I, H]."""
    gates, experts = route(ops.matmul(x, router), top)
    # Sorted by expert, the tokens' choices fall into one group for each.
    sorted_experts, order = experts.flatten().sort(stable=True)
    numbers = torch.arange(len(w_in), device=x.device)
    offsets = torch.searchsorted(sorted_experts, numbers, right=True)
    hidden = ops.grouped_mm(x, w_in, offsets, rows=order // top)
    results = ops.grouped_mm(swiglu(hidden.unflatten(1, (2, -1))), w_out, offsets)
    return combine(results, order.argsort().view(-1, top), gates)
