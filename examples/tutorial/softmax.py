import tilewright as tw


@tw.op
def softmax(x):
    y = tw.empty_like(x)
    xs, ys = x.reshape(-1, x.shape[-1]), y.reshape(-1, x.shape[-1])
    for rows in tw.tiles(xs.shape[0]):
        v = xs[rows, :].astype(tw.float32)
        e = tw.fast_exp(v - tw.max(v, axis=1, keepdims=True))
        ys[rows, :] = e * (1 / tw.sum(e, axis=1, keepdims=True))
    return y
