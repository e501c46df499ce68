import math

import tilewright as tw


def causal(scores, i, j):
    return tw.where(j <= i, scores, -math.inf)


def capped_window(scores, i, j):
    return tw.where((j <= i) & (i - j < 1024), 50 * tw.tanh(scores / 50), -math.inf)


@tw.op
def attention_formula(q, k, v, modify=causal):
    B, H, N, D = q.shape
    o = tw.empty_like(q)
    for b, h, m in tw.grid(B, H, tw.tiles(N)):
        s = q[b, h, m, :] @ k[b, h, :, :].T / math.sqrt(D)
        s = modify(s, m.index[:, None], tw.arange(k.shape[2]))
        e = tw.exp(s - tw.max(s, axis=1, keepdims=True))
        p = e / tw.sum(e, axis=1, keepdims=True)
        o[b, h, m, :] = p.astype(v.dtype) @ v[b, h, :, :]
    return o
