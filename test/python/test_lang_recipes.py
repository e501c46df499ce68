"""Everyday ops, written the way someone who knows NumPy or PyTorch would write them."""

import math

import numpy as np
import torch
import torch.nn.functional as F

import tilewright as tw
from lang import check, floats, ints


def agrees(device, op, reference, *args):
    tensors = [torch.tensor(a) if isinstance(a, np.ndarray) else a for a in args]
    expected = reference(*tensors)
    results = expected if isinstance(expected, tuple) else (expected,)
    check(device, op, args, tuple(result.numpy() for result in results), 1e-4)


@tw.op
def group_norm(x, weight, groups):
    N, C = x.shape[:2]
    y, size = tw.empty_like(x), C // groups
    for n, g in tw.grid(N, groups):
        channels = slice(g * size, (g + 1) * size)
        v = x[n, channels]
        v = (v - v.mean()) / tw.sqrt(v.var() + 1e-5)
        y[n, channels] = v * weight[channels, None, None]
    return y


@tw.op
def batch_norm(x):
    y = tw.empty_like(x)
    for c in tw.grid(x.shape[1]):
        v = x[:, c]
        y[:, c] = (v - v.mean()) * (v.var() + 1e-5) ** -0.5
    return y


@tw.op
def linear_with_any_batch(x, w):
    rows = x.reshape(-1, x.shape[-1])
    y = tw.empty((rows.shape[0], w.shape[0]), x.dtype)
    for m, n in tw.grid(tw.tiles(y.shape[0]), tw.tiles(y.shape[1])):
        acc = 0
        for k in tw.tiles(w.shape[1]):
            acc = acc + rows[m, k] @ w.T[k, n]
        y[m, n] = acc
    return y.reshape(*x.shape[:-1], w.shape[0])


@tw.op
def cross_entropy(logits, labels, ignore_index=-100):
    loss = tw.empty(labels.shape)
    for t in tw.tiles(len(labels)):
        top, total = tw.full((t,), -tw.inf), tw.zeros(t)
        for v in tw.tiles(logits.shape[1], size=16):
            new = tw.maximum(top, logits[t, v].max(axis=1))
            total *= tw.exp(top - new)
            total += tw.exp(logits[t, v] - new[:, None]).sum(axis=1)
            top = new
        picked = logits[t.index, labels[t]]
        loss[t] = tw.where(labels[t] == ignore_index, 0.0, top + tw.log(total) - picked)
    return loss


@tw.op
def huber_mean(x, target, delta=1.0):
    loss = tw.zeros(())
    x, target = x.flatten(), target.flatten()
    for t in tw.tiles(x.size):
        d = (x[t] - target[t]).abs()
        each = tw.where(d < delta, 0.5 * d**2, delta * (d - delta / 2))
        tw.atomic_add(loss, each.sum() / x.size)
    return loss


@tw.op
def max_pool(x, k):
    N, C, H, W = x.shape
    y = tw.empty((N, C, H // k, W // k), x.dtype)
    for n, c, i, j in tw.grid(N, C, H // k, W // k):
        y[n, c, i, j] = x[n, c, i * k : i * k + k, j * k : (j + 1) * k].max()
    return y


@tw.op
def average_pool(x):
    N, H, W = x.shape
    y = tw.empty((N, H // 2, W // 2))
    for t in tw.tiles(N):
        y[t] = x[t].reshape(-1, H // 2, 2, W // 2, 2).mean(axis=(2, 4))
    return y


@tw.op
def convolution(x, w):
    C, H, W = x.shape
    y = tw.empty((w.shape[0], H, W))
    for o, h, columns in tw.grid(tw.tiles(w.shape[0]), H, tw.tiles(W)):
        acc = tw.zeros((len(o), len(columns)))
        for i in range(3):
            for j in range(3):
                for c in tw.tiles(C):
                    acc += w[o, c, i, j] @ x[c, h + i - 1, columns + j - 1]
        y[o, h, columns] = acc
    return y


@tw.op
def rope(x, base=10000):
    _, T, D = x.shape
    y = tw.empty_like(x)
    for b, t in tw.grid(x.shape[0], tw.tiles(T)):
        angle = t.index[:, None] * base ** (-tw.arange(0, D, 2) / D)
        even, odd = x[b, t, 0::2], x[b, t, 1::2]
        cos, sin = tw.cos(angle), tw.sin(angle)
        pairs = tw.stack([even * cos - odd * sin, even * sin + odd * cos], axis=-1)
        y[b, t] = pairs.reshape(len(t), D)
    return y


@tw.op
def rotate_half(x):
    y, half = tw.empty_like(x), x.shape[-1] // 2
    for t in tw.tiles(x.shape[0]):
        v = x[t]
        y[t] = tw.concat((-v[..., half:], v[..., :half]), axis=-1)
    return y


@tw.op
def adam(p, g, m, v, step, lr=1e-2, betas=(0.9, 0.999)):
    b1, b2 = betas
    size = lr * math.sqrt(1 - b2**step) / (1 - b1**step)
    for t in tw.tiles(p.shape[0]):
        m[t] = b1 * m[t] + (1 - b1) * g[t]
        v[t] *= b2
        v[t] += (1 - b2) * g[t] ** 2
        p[t] -= size * m[t] / (tw.sqrt(v[t]) + 1e-12)
    return p


@tw.op
def pixel_shuffle(x, r):
    C, H, W = x.shape
    y = tw.empty((C // r**2, H * r, W * r), x.dtype)
    for c, h, w in tw.grid(y.shape[0], tw.tiles(H * r), tw.tiles(W * r)):
        i, j = h.index[:, None], w.index
        y[c, h, w] = x[c * r * r + i % r * r + j % r, i // r, j // r]
    return y


@tw.op
def channels_last(x):
    N, C, H, W = x.shape
    y = tw.empty((N, H, W, C), x.dtype)
    source, target = x.reshape(N, C, H * W), y.reshape(N, -1, C)
    for n, c, p in tw.grid(N, tw.tiles(C), tw.tiles(H * W)):
        target[n, p, c] = source[n, c, p].T
    return y


@tw.op
def concatenate(*tensors):
    y = tw.empty(sum(len(x) for x in tensors), tensors[0].dtype)
    offset = 0
    for x in tensors:
        for t in tw.tiles(len(x)):
            y[offset + t] = x[t]
        offset += len(x)
    return y


@tw.op
def histogram(x, bins, low, high):
    counts = tw.zeros(bins, tw.int32)
    for t in tw.tiles(x.shape[0]):
        at = tw.floor((x[t] - low) / (high - low) * bins).astype(tw.int32)
        tw.atomic_add(counts[at], 1)
    return counts


@tw.op
def quantize(x):
    q, scale = tw.empty(x.shape, tw.int8), tw.empty((x.shape[0], 1))
    for t in tw.tiles(x.shape[0]):
        scale[t] = abs(x[t]).max(-1, keepdims=True) / 127
        q[t] = tw.clip(tw.round(x[t] / scale[t]), -127, 127)
    return q, scale


@tw.op
def unpack_nibbles(x):
    y = tw.empty((x.shape[0], x.shape[1] * 8), tw.int8)
    for t in tw.tiles(x.shape[0]):
        y[t] = (x[t, :, None] >> 4 * tw.arange(8) & 15).reshape(t, -1)
    return y


@tw.op
def running_sum(x):
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0]):
        carry = 0
        for t in tw.tiles(x.shape[1], size=16):
            sums = carry + tw.cumulative_sum(x[rows, t], axis=1)
            y[rows, t], carry = sums, sums[:, -1:]
    return y


@tw.op
def search(edges, x):
    y = tw.empty(x.shape, tw.int64)
    for t in tw.tiles(len(x)):
        low, high = 0, len(edges)
        for _ in range(math.ceil(math.log2(len(edges) + 1))):
            middle = (low + high) // 2
            is_above = (low < high) & (edges[middle] < x[t])
            low, high = (
                tw.where(is_above, middle + 1, low),
                tw.where(is_above, high, middle),
            )
        y[t] = low
    return y


@tw.op
def distances(a, b):
    y = tw.empty((len(a), len(b)))
    for i, j in tw.grid(tw.tiles(len(a)), tw.tiles(len(b))):
        y[i, j] = tw.sqrt(((a[i, None] - b[None, j]) ** 2).sum(-1))
    return y


@tw.op
def one_hot(labels, classes):
    y = tw.empty((*labels.shape, classes), tw.bool)
    for t in tw.tiles(len(labels)):
        y[t] = labels[t, None] == tw.arange(classes)
    return y


@tw.op
def first_zero(x):
    y = tw.empty(len(x), tw.int64)
    for row in tw.grid(len(x)):
        found = -1
        for i in range(x.shape[1]):
            if x[row, i] == 0:
                found = i
                break
        y[row] = found
    return y


@tw.op
def discounted(rewards, gamma):
    y = tw.empty_like(rewards)
    for b in tw.tiles(rewards.shape[1]):
        total = 0.0
        for t in reversed(range(rewards.shape[0])):
            y[t, b] = total = rewards[t, b] + gamma * total
    return y


@tw.op
def swiglu(x):
    gate, up = x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]
    y = tw.empty_like(gate)
    for i, j in tw.grid(*[tw.tiles(n) for n in y.shape]):
        y[i, j] = gate[i, j] * tw.sigmoid(gate[i, j]) * up[i, j]
    return y


class TestLangRecipes:
    def test_norms(self, device):
        x = floats(2, 6, 3, 5)
        agrees(
            device, group_norm, lambda x, w, g: F.group_norm(x, g, w), x, floats(6), 3
        )
        agrees(
            device, batch_norm, lambda x: F.batch_norm(x, None, None, training=True), x
        )

    def test_products(self, device):
        agrees(device, linear_with_any_batch, F.linear, floats(2, 3, 20), floats(7, 20))
        x, w = floats(3, 4, 9), floats(5, 3, 3, 3)
        agrees(device, convolution, lambda x, w: F.conv2d(x, w, padding=1), x, w)
        agrees(device, distances, torch.cdist, floats(9, 3), floats(11, 3))

    def test_losses(self, device):
        def each(logits, labels):
            return F.cross_entropy(logits, labels, reduction="none")

        agrees(device, cross_entropy, each, floats(3, 37), np.array([36, -100, 2]))
        agrees(device, huber_mean, F.huber_loss, floats(5, 7), floats(5, 7, seed=1))

    def test_pooling(self, device):
        agrees(device, max_pool, F.max_pool2d, floats(1, 2, 7, 6), 3)
        agrees(device, average_pool, lambda x: F.avg_pool2d(x, 2), floats(3, 4, 6))

    def test_rotations(self, device):
        def turned(x):
            angle = torch.arange(5)[:, None] * 1e4 ** -(torch.arange(4) / 4)
            pairs = torch.view_as_complex(x.view(2, 5, 4, 2))
            return torch.view_as_real(pairs * (1j * angle).exp()).view(x.shape)

        agrees(device, rope, turned, floats(2, 5, 8))
        x = floats(5, 2, 6)
        check(device, rotate_half, (x,), np.concat([-x[..., 3:], x[..., :3]], -1))

    def test_adam(self, device):
        p, g, zeros = floats(9), floats(9, seed=1), np.zeros(9, np.float32)
        check(device, adam, (p, g, zeros, zeros, 1), p - 0.01 * np.sign(g))

    def test_layouts(self, device):
        agrees(device, pixel_shuffle, F.pixel_shuffle, floats(8, 3, 5), 2)
        x = floats(2, 3, 4, 5)
        check(device, channels_last, (x,), x.transpose(0, 2, 3, 1))
        parts = floats(3), floats(0), floats(9)
        check(device, concatenate, parts, np.concat(parts))
        agrees(device, swiglu, lambda x: F.silu(x[:, :5]) * x[:, 5:], floats(3, 10))

    def test_integers(self, device):
        agrees(device, histogram, torch.histc, floats(300), 7, -1.0, 2.0)
        agrees(device, one_hot, F.one_hot, ints(0, 6, 9, dtype="int64"), 6)
        agrees(device, search, torch.searchsorted, np.sort(floats(11)), floats(30))
        x = ints(-(2**31), 2**31, 3, 2)
        nibbles = np.stack([x.view("uint8") & 15, x.view("uint8") >> 4], -1)
        check(device, unpack_nibbles, (x,), nibbles.reshape(3, 16))
        x = floats(5, 9)
        scale = abs(x).max(1, keepdims=True) / 127
        check(device, quantize, (x,), (np.round(x / scale), scale))

    def test_recurrences(self, device):
        x = floats(3, 37)
        check(device, running_sum, (x,), x.cumsum(1))
        check(
            device, discounted, (x, 0.5), [[1, 0.5, 0.25], [0, 1, 0.5], [0, 0, 1]] @ x
        )
        check(device, first_zero, (np.array([[1, 0, 0], [1, 2, 3]]),), [1, -1])
