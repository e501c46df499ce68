import tilewright as tw


@tw.op
def linear_relu(x, w, bias):
    (M, K), N = x.shape, w.shape[0]
    y = tw.empty((M, N), dtype=x.dtype)
    for m, n in tw.grid(tw.tiles(M), tw.tiles(N)):
        acc = tw.zeros((m, n))
        for k in tw.tiles(K):
            acc += x[m, k] @ w[n, k].T
        y[m, n] = tw.maximum(acc + bias[n], 0)
    return y
