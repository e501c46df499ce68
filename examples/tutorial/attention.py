import math

import tilewright as tw


def attend(state, scores, values):
    """One more span of keys. `top` is in powers of two."""
    top, total, acc = state
    scale = math.log2(math.e) * tw.rsqrt(tw.float32(values.shape[1]))
    new = tw.maximum(top, tw.max(scores, axis=1, keepdims=True) * scale)
    p = tw.fast_exp2(tw.fma(scores, scale, -new))
    decay = tw.fast_exp2(top - new)
    total = tw.fma(total, decay, tw.sum(p, axis=1, keepdims=True))
    return new, total, acc * decay + p.astype(values.dtype) @ values


@tw.op
def attention(q, k, v):
    assert k.shape == q.shape
    assert v.shape == q.shape
    B, H, N, _ = q.shape
    o = tw.empty_like(q)
    for b, h, m in tw.grid(B, H, tw.tiles(N)):
        queries, state = q[b, h, m, :], (-math.inf, 0.0, 0.0)
        for past in tw.tiles(m.start):
            state = attend(state, queries @ k[b, h, past, :].T, v[b, h, past, :])
        for near in tw.tiles(m.start, m.stop):
            scores = queries @ k[b, h, near, :].T
            scores = tw.where(near.index > m.index[:, None], -math.inf, scores)
            state = attend(state, scores, v[b, h, near, :])
        _, total, acc = state
        o[b, h, m, :] = acc * (1 / total)
    return o
