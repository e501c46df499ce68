import tilewright as tw


@tw.op
def layer_norm(x, weight, bias=None, eps=1e-5):
    y = tw.empty_like(x)
    for rows in tw.tiles(x.shape[0]):
        v = x[rows, :].astype(tw.float32)
        v -= tw.mean(v, axis=1, keepdims=True)
        v *= tw.rsqrt(tw.mean(v * v, axis=1, keepdims=True) + eps)
        y[rows, :] = tw.fma(v, weight[:], 0 if bias is None else bias[:])
    return y
