"""Everyday ops, written in the simplest way and with no thought for speed."""

import math
from typing import Any

import tilewright as tw
from tilewright import Tensor


@tw.op
def rms_norm(x: Tensor, w: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0]):
        v = x[rows, :].astype(tw.float32)
        y[rows, :] = v * tw.rsqrt(tw.mean(v * v, axis=1, keepdims=True) + 1e-6) * w[:]
    return y


@tw.op
def instance_norm(x: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for n, c in tw.grid(x.shape[0], x.shape[1]):
        v = x[n, c, :, :].astype(tw.float32)
        y[n, c, :, :] = (v - tw.mean(v)) * tw.rsqrt(tw.var(v) + 1e-5)
    return y


@tw.op
def normalize(x: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0]):
        v = x[rows, :]
        y[rows, :] = v / tw.sqrt(tw.sum(v * v, axis=1, keepdims=True))
    return y


@tw.op
def log_softmax(x: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0]):
        v = x[rows, :].astype(tw.float32)
        v -= tw.max(v, axis=1, keepdims=True)
        y[rows, :] = v - tw.log(tw.sum(tw.exp(v), axis=1, keepdims=True))
    return y


@tw.op
def channel_softmax(x: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for n, at in tw.grid(x.shape[0], tw.tiles(x.shape[2])):
        v = x[n, :, at].astype(tw.float32)
        e = tw.exp(v - tw.max(v, axis=0))
        y[n, :, at] = e / tw.sum(e, axis=0)
    return y


@tw.op
def mse_loss(x: Tensor, target: Tensor) -> Tensor:
    loss = tw.empty((), dtype=tw.float32)
    for _ in tw.grid(1):
        loss[()] = tw.mean((x[:] - target[:]) ** 2)
    return loss


@tw.op
def bce_with_logits(x: Tensor, target: Tensor) -> Tensor:
    loss = tw.empty((), dtype=tw.float32)
    for _ in tw.grid(1):
        v = x[:, :]
        each = tw.maximum(v, 0) - v * target[:, :] + tw.log1p(tw.exp(-abs(v)))
        loss[()] = tw.mean(each)
    return loss


@tw.op
def kl_divergence(log_p: Tensor, log_q: Tensor) -> Tensor:
    loss = tw.empty(log_p.shape[0], dtype=tw.float32)
    for rows in tw.tiles(log_p.shape[0]):
        p, q = log_p[rows, :].astype(tw.float32), log_q[rows, :].astype(tw.float32)
        loss[rows] = tw.sum(tw.exp(p) * (p - q), axis=1)
    return loss


@tw.op
def average_pool(x: Tensor) -> Tensor:
    B, H, W = x.shape
    y = tw.empty((B, H // 2, W // 2), dtype=x.dtype)
    for b in tw.grid(B):
        top = x[b, 0::2, 0::2].astype(tw.float32) + x[b, 0::2, 1::2]
        y[b, :, :] = (top + x[b, 1::2, 0::2] + x[b, 1::2, 1::2]) / 4
    return y


@tw.op
def max_filter(x: Tensor) -> Tensor:
    B, H, W = x.shape
    y = tw.empty((B, H - 2, W - 2), dtype=x.dtype)
    for b, h, w in tw.grid(B, tw.tiles(H - 2), tw.tiles(W - 2)):
        y[b, h, w] = max(x[b, h + i, w + j] for i in range(3) for j in range(3))  # type: ignore[type-var]
    return y


@tw.op
def global_pool(x: Tensor) -> Tensor:
    y = tw.empty(x.shape[:2], dtype=x.dtype)
    for n, c in tw.grid(x.shape[0], tw.tiles(x.shape[1])):
        y[n, c] = tw.mean(x[n, c, :, :], axis=(1, 2))
    return y


@tw.op
def transpose(x: Tensor) -> Tensor:
    y = tw.empty(x.shape[::-1], dtype=x.dtype)
    for m, n in tw.grid(tw.tiles(x.shape[0]), tw.tiles(x.shape[1])):
        y[n, m] = x[m, n].T
    return y


@tw.op
def channels_last(x: Tensor) -> Tensor:
    N, C, H, W = x.shape
    y = tw.empty((N, H, W, C), dtype=x.dtype)
    for n, h, w in tw.grid(N, H, tw.tiles(W)):
        y[n, h, w, :] = x[n, :, h, w].T
    return y


@tw.op
def upsample(x: Tensor) -> Tensor:
    B, H, W = x.shape
    y = tw.empty((B, 2 * H, 2 * W), dtype=x.dtype)
    for b, h, w in tw.grid(B, tw.tiles(2 * H), tw.tiles(2 * W)):
        y[b, h, w] = x[b, h.index[:, None] // 2, w.index // 2]
    return y


@tw.op
def adamw(p: Tensor, g: Tensor, m: Tensor, v: Tensor, lr: float) -> Any:
    p2, m2, v2 = tw.empty_like(p), tw.empty_like(m), tw.empty_like(v)
    for at in tw.tiles(p.shape[0]):
        m2[at] = mean = 0.9 * m[at] + 0.1 * g[at]
        v2[at] = square = 0.99 * v[at] + 0.01 * g[at] ** 2
        p2[at] = p[at] * (1 - 0.01 * lr) - lr * mean / (tw.sqrt(abs(square)) + 1e-3)
    return p2, m2, v2


@tw.op
def clip_by_norm(g: Tensor, limit: float) -> Tensor:
    norm, y = tw.empty((), dtype=tw.float32), tw.empty_like(g)
    for _ in tw.grid(1):
        norm[()] = tw.sqrt(tw.sum(g[:] ** 2))
    for at in tw.tiles(g.shape[0]):
        y[at] = g[at] * tw.minimum(limit / norm[()], 1)
    return y


@tw.op
def argmax(x: Tensor) -> Tensor:
    y = tw.empty(x.shape[0], dtype=tw.int64)
    for rows in tw.tiles(x.shape[0]):
        y[rows] = tw.argmax(x[rows, :], axis=1)
    return y


@tw.op
def swiglu(x: Tensor) -> Tensor:
    half = x.shape[1] // 2
    y = tw.empty((x.shape[0], half), dtype=x.dtype)
    for rows, at in tw.grid(tw.tiles(x.shape[0]), tw.tiles(half)):
        gate = x[rows, at].astype(tw.float32)
        y[rows, at] = gate * tw.sigmoid(gate) * x[rows, at + half]
    return y


@tw.op
def scale_rows(x: Tensor) -> Any:
    y, scale = tw.empty_like(x), tw.empty(x.shape[0], dtype=tw.float32)
    for rows in tw.tiles(x.shape[0]):
        v = x[rows, :].astype(tw.float32)
        scale[rows] = top = tw.max(abs(v), axis=1) / 127
        y[rows, :] = v / top[:, None]
    return y, scale


@tw.op
def column_variance(x: Tensor) -> Tensor:
    y = tw.empty(x.shape[1], dtype=tw.float32)
    for columns in tw.tiles(x.shape[1]):
        y[columns] = tw.var(x[:, columns], axis=0)
    return y


@tw.op
def row_sum(x: Tensor) -> Tensor:
    y = tw.empty(x.shape[0], dtype=x.dtype)
    for rows in tw.tiles(x.shape[0]):
        y[rows] = tw.sum(x[rows, :], axis=1)
    return y


@tw.op
def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for rows, at in tw.grid(tw.tiles(x.shape[0]), tw.tiles(x.shape[1])):
        v = x[rows, at].astype(tw.float32) + bias[at]
        y[rows, at] = 0.5 * v * (1 + tw.erf(v / math.sqrt(2)))
    return y


@tw.op
def difference(x: Tensor) -> Tensor:
    y = tw.empty(x.shape[0] - 1, dtype=x.dtype)
    for at in tw.tiles(x.shape[0] - 1):
        y[at] = x[at + 1] - x[at]
    return y


@tw.op
def running_total(x: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for columns in tw.tiles(x.shape[1]):
        y[:, columns] = tw.cumulative_sum(x[:, columns], axis=0)
    return y


@tw.op
def lookup(ids: Tensor, table: Tensor) -> Tensor:
    y = tw.empty((ids.shape[0], table.shape[1]), dtype=table.dtype)
    for rows in tw.tiles(ids.shape[0]):
        y[rows, :] = table[ids[rows], :]
    return y


@tw.op
def sort_rows(x: Tensor) -> Tensor:
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0]):
        y[rows, :] = tw.sort(x[rows, :])
    return y


@tw.op
def argsort_rows(x: Tensor) -> Tensor:
    y = tw.empty(x.shape, dtype=tw.int64)
    for rows in tw.tiles(x.shape[0]):
        y[rows, :] = tw.argsort(x[rows, :])
    return y


@tw.op
def top_k_sample(logits: Tensor, draws: Tensor, k: int) -> Tensor:
    token = tw.empty(logits.shape[0], dtype=tw.int64)
    for i in tw.grid(logits.shape[0]):
        top, classes = tw.top_k(logits[i, :], k)
        odds = tw.exp(top - top[0])
        token[i] = classes[tw.sum(tw.cumulative_sum(odds) < draws[i] * tw.sum(odds))]
    return token


@tw.op
def gated_linear(x: Tensor, w_gate: Tensor, w_up: Tensor) -> Tensor:
    y = tw.empty((x.shape[0], w_gate.shape[0]), dtype=x.dtype)
    for m, n in tw.grid(tw.tiles(x.shape[0]), tw.tiles(w_gate.shape[0])):
        gate = x[m, :] @ w_gate[n, :].T
        y[m, n] = gate * tw.sigmoid(gate) * (x[m, :] @ w_up[n, :].T)
    return y
