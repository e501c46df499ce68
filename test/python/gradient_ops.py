"""Ops with no backward, each with arguments of a typical call."""

import math

import python_ops
import torch

import tilewright as tw

CALLS = {}


def like(*args):
    """A tuple stands for random floats of that shape."""

    def add(function):
        op = function if isinstance(function, tw.Op) else tw.op(function)
        CALLS[op.name] = op, args
        return op

    return add


def arguments(name, device, dtype=torch.float64):
    torch.manual_seed(0)

    def make(arg):
        if isinstance(arg, tuple):
            return torch.randn(arg).to(device, dtype).requires_grad_()
        return torch.tensor(arg, device=device) if isinstance(arg, list) else arg

    return [make(arg) for arg in CALLS[name][1]]


@like((5, 6), (6,), (6,))
def layer_norm(x, weight, bias):
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0], size=2):
        v = x[rows, :] - tw.mean(x[rows, :], axis=1, keepdims=True)
        y[rows, :] = (
            v * tw.rsqrt(tw.mean(v**2, axis=1, keepdims=True)) * weight[:] + bias[:]
        )
    return y


like((7,))(python_ops.scale_by_largest)
like([2, 0, 2, 1], (4, 3))(python_ops.embedding)
like((5, 3), (3, 4))(python_ops.matmul)
like((2, 1, 5, 3), (2, 1, 5, 3), (2, 1, 5, 3), True)(python_ops.attention)


@like((5, 7), (4, 7), (4,))
def linear_tanh(x, w, bias):
    y = tw.empty((x.shape[0], w.shape[0]), x.dtype)
    for m, n in tw.grid(tw.tiles(x.shape[0], size=2), tw.tiles(w.shape[0], size=3)):
        acc = tw.zeros((m, n), x.dtype)
        for k in tw.tiles(x.shape[1], size=4):
            acc += x[m, k] @ w[n, k].T
        y[m, n] = tw.tanh(acc + bias[n])
    return y


@like((3, 2, 4), (4, 3))
def batched(a, b):
    c = tw.empty((a.shape[0], a.shape[1], b.shape[1]), a.dtype)
    for t in tw.tiles(a.shape[0], size=2):
        c[t, :, :] = tw.exp(a[t, :, :]) @ tw.sin(b[:, :])
    return c


@like((2, 9), (2, 3))
def convolution(x, w):
    y = tw.empty_like(x)
    for c, t in tw.grid(x.shape[0], tw.tiles(x.shape[1], size=4)):
        y[c, t] = sum(x[c, t - k] * w[c, k] for k in range(3))
    return y


@like((3, 6))
def rearranged(x):
    a, b = tw.empty_like(x), tw.empty((x.shape[0], 3), x.dtype)
    for i in tw.grid(x.shape[0]):
        v = x[i, 0 : 0 + 6]
        a[i, 0 : 0 + 6] = tw.flip(v) * tw.roll(v, 2, axis=0) + v[3] * tw.concat(
            [v[3:], v[:3]]
        )
        b[i, :] = v[::2] * v.reshape(3, 2).T[1] * v[tw.arange(3) * tw.arange(3) % 3]
    return a, b


@like((3, 6), [[1, 1], [5, 0], [2, 3]])
def taken(x, at):
    y = tw.empty(at.shape, x.dtype)
    for t in tw.tiles(x.shape[0], size=2):
        y[t, :] = tw.take_along_axis(tw.exp(x[t, :]), at[t, :], axis=1)
    return y


@like((3, 6))
def ordered(x):
    a, b = tw.empty_like(x), tw.empty((x.shape[0], 2), x.dtype)
    for t in tw.tiles(x.shape[0]):
        a[t, :] = tw.sort(x[t, :], axis=1)
        b[t, :] = tw.top_k(x[t, :], 2, axis=1)[0] * tw.min(
            x[t, :], axis=1, keepdims=True
        )
    return a, b


@like((2, 5), (2, 5))
def scans(a, x):
    y, z = tw.empty_like(x), tw.empty(x.shape[0], x.dtype)
    for t in tw.tiles(x.shape[0]):
        _, h = tw.scan(
            lambda p, q: (p[0] * q[0], p[1] * q[0] + q[1]),
            (a[t, :], x[t, :]),
            axis=1,
            initial=(1, 0),
        )
        y[t, :] = h + tw.cumulative_sum(x[t, :], axis=1) * tw.cumulative_prod(
            a[t, :], axis=1
        )
        z[t] = tw.prod(x[t, :], axis=1)
    return y, z


@like((11, 3), (3,))
def recurrent(x, w):
    y = tw.empty_like(x)
    for c in tw.tiles(x.shape[1], size=2):
        h = w[c]
        for i in range(x.shape[0]):
            h = tw.tanh(h * w[c] / 4 + x[i, c])
            y[i, c] = h
    return y


@like((4, 2))
def branches(x):
    y = tw.empty(x.shape[0], x.dtype)
    for i in tw.grid(x.shape[0]):
        v = x[i, 0] * x[i, 0] + 0.1
        while v < 5:
            v = v * 2 + tw.sin(v) * 0.1
        if x[i, 1] > 0:
            y[i] = v * x[i, 1]
        else:
            v = tw.log(v)
            y[i] = v
    return y


@like([1, 1, 0, 3], (4, 2))
def scattered(at, x):
    y = tw.zeros((3, x.shape[1]), x.dtype)
    for t in tw.tiles(x.shape[0]):
        tw.atomic_add(y[at[t], :], x[t, :] ** 2)
    return y


@like((4, 3))
def overwritten(x):
    """Within a kernel, by a later one, and by every program alike."""
    y, z = tw.empty_like(x), tw.empty(2, x.dtype)
    for i in tw.grid(x.shape[0]):
        y[i, :] = tw.exp(x[i, :])
        y[i, 1] = x[i, 0] * x[i, 2]
        z[0] = x[0, 0] ** 2
        if i > 1:
            z[1] = x[1, 1] ** 3
    y[2:, :2] = 0
    return y, z


@like((6, 4))
def in_steps(x):
    """Views, a loop and a condition on the host."""
    y = tw.empty((x.shape[1], x.shape[0]), x.dtype)
    for start in range(0, x.shape[0], 4):
        part, out = x[start : start + 4], y.T[start : start + 4]
        squares = tw.empty((4, x.shape[1]), x.dtype)
        for t in tw.tiles(part.shape[0]):
            squares[t + 0, :] = part[t, :] ** 2
        for t in tw.tiles(out.shape[0]):
            out[t, :] = tw.sin(squares[t + 0, :])
    z = tw.zeros(x.shape[1], x.dtype)
    if x.shape[0] > 2:
        for t in tw.tiles(z.shape[0]):
            z[t] += tw.sum(y[t, :] * x[:, t].T, axis=1)
    return y, z


@like((6,))
def nested(x):
    return python_ops.scale_by_largest(python_ops.scale_by_largest(x[1:]))


@like((4, 6))
def flat_grid(x):
    y = tw.empty_like(x)
    for p in tw.grid(x.shape[0] * x.shape[1]):
        i, j = p // x.shape[1], p % x.shape[1]
        y[i, j] = x[i, j] ** 2 * math.pi
    return y


@like((6,))
def overlapping(x):
    y = tw.empty(2 * x.shape[0], x.dtype)
    for t in tw.tiles(y.shape[0], size=4):
        y[t] = x[t.index // 2] * x[t.start % 3]
    return y


@like((3, 5), (3, 5))
def transposed_products(x, w):
    y, z = tw.empty((5, 5), x.dtype), tw.empty((3, 3), x.dtype)
    for m, n in tw.grid(tw.tiles(x.shape[1], size=2), tw.tiles(w.shape[1], size=4)):
        y[m + 0, n + 0] = tw.sin(x[:, m].T @ w[:, n]) * x[0, m][:, None]
    for m in tw.tiles(x.shape[0], size=2):
        z[m + 0, 0 : 0 + 3] = (x[m, :] @ x[:, :].T)[:, tw.arange(3)]
    return y, z


@like((11,))
def differences(x):
    y = tw.empty(x.shape[0] - 3, dtype=x.dtype)
    for t in tw.tiles(y.shape[0], size=[2, 4]):
        y[t] = x[t + 3] * x[t + 0] - tw.exp(x[t - 1]) * t.index
    return y


@like((4, 7, 6), (3,))
def stencil(x, w):
    y = tw.empty_like(x)
    B, H, W = x.shape
    for b, h, v in tw.grid(B, tw.tiles(H, size=[2, 4]), tw.tiles(W, size=[4, 2])):
        around = x[b, h - 1, v] * w[0] + x[b, h, v + 2] * w[1] + x[b + 1, h, v] * w[2]
        y[b, h, v] = tw.tanh(around) * x[b, h, v]
    return y


@like((3, 10))
def gated_halves(x):
    half = x.shape[1] // 2
    y = tw.empty((x.shape[0], half), dtype=x.dtype)
    for rows, at in tw.grid(tw.tiles(x.shape[0]), tw.tiles(half, size=[2, 4])):
        y[rows, at] = tw.sigmoid(x[rows, at]) * x[rows, at + half]
    return y


@like((3, 8))
def even_and_odd(x):
    y = tw.empty((x.shape[0], x.shape[1] // 2), dtype=x.dtype)
    for b in tw.grid(x.shape[0]):
        y[b, :] = x[b, 0::2] * tw.sin(x[b, 1::2])
    return y


@like((2, 3), (3, 2))
def upsampled_by_a_size(x, gains):
    down, across = gains.shape
    y = tw.empty((x.shape[0] * down, x.shape[1] * across), dtype=x.dtype)
    for h, v in tw.grid(*[tw.tiles(n, size=[2, 4]) for n in y.shape]):
        rows = h.index[:, None]
        y[h, v] = tw.sin(x[rows // down, (v.index + 1) // across] * (rows + v.index))
    return y


@like((3,))
def repeated_often(x):
    y = tw.empty(80, x.dtype)
    for t in tw.tiles(80, size=[4, 8]):
        y[t] = x[t.index // 30] * x[(t.index + 7) // 30] * t.index
    return y


@like((5,), (5,), (4,))
def either_kernel(x, w, unused):
    y = tw.empty_like(x)
    if x.shape[0] > unused.shape[0]:
        for t in tw.tiles(x.shape[0]):
            y[t] = tw.sin(x[t])
    else:
        for t in tw.tiles(x.shape[0]):
            y[t] = x[t] * w[t]
    return y


@like((2, 7, 6), (3,))
def pooled(x, w):
    B, H, W = x.shape
    y = tw.empty((B, (H + 1) // 2, W // 3), dtype=x.dtype)
    for b, h, v in tw.grid(B, *[tw.tiles(n, size=[2, 4]) for n in y.shape[1:]]):
        rows, at = 2 * h.index[:, None], 3 * v.index
        y[b, h, v] = tw.sin(
            sum(x[b, rows + k - 1, at + 2 * k] * w[k] for k in range(3))
        )
    return y


@like((2, 3, 2), (2, 7, 5))
def upsampled(x, gain):
    y = tw.empty_like(gain)
    B, H, W = y.shape
    for b, h in tw.grid(B, tw.tiles(H, size=[2, 4])):
        v = x[b, (h.index[:, None] + 1) // 2, tw.arange(W) // 3]
        y[b, h, :] = tw.exp(v) * gain[b, h, :] * h.index[:, None]
    return y


@like((3, 5, 4), (3, 4), (4,))
def modulated(x, gain, shift):
    y = tw.empty_like(x)
    for b, s in tw.grid(x.shape[0], tw.tiles(x.shape[1], size=2)):
        y[b, s, :] = tw.tanh(x[b, s, :] * gain[b, :] + shift[:])
    return y


@like((5, 3), (4, 3), (4, 3))
def gated_products(x, w_gate, w_up):
    y = tw.empty((x.shape[0], w_gate.shape[0]), dtype=x.dtype)
    for m, n in tw.grid(tw.tiles(x.shape[0]), tw.tiles(w_gate.shape[0])):
        y[m, n] = tw.sigmoid(x[m, :] @ w_gate[n, :].T) * (x[m, :] @ w_up[n, :].T)
    return y


@like((2, 19, 2), (2, 18, 2), (2, 18, 3), (2, 18))
def capped_attention(q, k, v, bias):
    o = tw.empty((*q.shape[:2], v.shape[2]), dtype=q.dtype)
    for h, m in tw.grid(q.shape[0], tw.tiles(q.shape[1], size=[16, 32])):
        s = tw.tanh(q[h, m, :] @ k[h, :, :].T) + bias[h, :]
        s = tw.where(m.index[:, None] + 2 >= tw.arange(k.shape[1]), s, -math.inf)
        o[h, m, :] = tw.sin(python_ops.softmax(s).astype(v.dtype) @ v[h, :, :])
    return o


@like((5, 3), (7, 3), (7, 3))
def weighted_means(q, k, v):
    """The sums that the weights are divided by are used again."""
    o = tw.empty_like(q)
    for m in tw.tiles(q.shape[0], size=[2, 4]):
        w = 1 + (q[m, :] @ k[:, :].T) ** 2
        total = tw.sum(w, axis=1, keepdims=True)
        o[m, :] = tw.sin((w / total).astype(v.dtype) @ v[:, :]) * tw.log(total)
    return o


@like((3, 5))
def around_maxima(x):
    """Only the first maximum cancels out."""
    y = tw.empty((4, *x.shape), dtype=x.dtype)
    for _ in tw.grid(1):
        for k in (0, 1, 2, 3):
            v = x[:, :] * (k + 1)
            top = tw.max(v, axis=1, keepdims=True)
            e = tw.exp(v - top)
            total = tw.sum(e, axis=0 if k == 1 else 1, keepdims=True)
            y[k, :, :] = (v - top - tw.log(total), e / total, e / total**2, e + top)[k]
    return y


@like((3, 7))
def rotated_halves(x):
    """The last element of an odd row is not read."""
    half = x.shape[1] // 2
    y = tw.empty((x.shape[0], half), dtype=x.dtype)
    for rows in tw.tiles(x.shape[0]):
        y[rows, :] = x[rows, :half] * tw.sin(x[rows, half : 2 * half])
    return y


@like((2, 5, 3), (4, 3), (3, 4))
def shared_weights(x, w, turned):
    y = tw.empty((*x.shape[:2], w.shape[0]), dtype=x.dtype)
    for b, m, n in tw.grid(x.shape[0], tw.tiles(x.shape[1]), tw.tiles(w.shape[0])):
        y[b, m, n] = tw.tanh(x[b, m, :] @ w[n, :].T) + x[b, m, :] @ turned[:, n]
    return y


@like((4, 3), (3, 2, 5))
def batch_on_the_right(w, x):
    y = tw.empty((x.shape[1], w.shape[0], x.shape[2]), dtype=x.dtype)
    for b, n in tw.grid(x.shape[1], tw.tiles(x.shape[2])):
        y[b, :, n] = w[:, :] @ x[:, b, n]
    return y


@like((2, 3, 5, 4), (3, 2, 4, 2))
def batches_in_two_orders(x, w):
    y = tw.empty((*x.shape[:3], w.shape[3]), dtype=x.dtype)
    for b, h, m in tw.grid(x.shape[0], x.shape[1], tw.tiles(x.shape[2])):
        y[b, h, m, :] = tw.sin(x[b, h, m, :] @ w[h, b, :, :])
    return y


@like((3, 5, 4), (2, 4, 2), (4, 4, 2))
def uneven_batches(x, fewer, more):
    y = tw.empty((*x.shape[:2], 2), dtype=x.dtype)
    for b, m in tw.grid(x.shape[0], tw.tiles(x.shape[1])):
        y[b, m, :] = (x[b, m, :] @ fewer[b, :, :]) * (x[b, m, :] @ more[b, :, :])
    return y
