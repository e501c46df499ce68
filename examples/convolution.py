"""A 3x3 convolution with a padding of 1, as a sum of nine matrix products."""

import tilewright as tw


@tw.op
def conv3x3(x, w):
    """`x` is [images, height, width, channels], and `w` [filters, 3, 3, channels]."""
    N, H, W, C = x.shape
    y = tw.empty((N, H, W, w.shape[0]), dtype=x.dtype)
    rows, columns = tw.tiles(H, size=8), tw.tiles(W, size=16)
    for i, j, k, n in tw.grid(rows, columns, tw.tiles(w.shape[0], size=128), N):
        acc = tw.zeros((i, j, k))
        for tap in range(9):
            r, s = tap // 3, tap % 3
            for c in tw.tiles(C, size=64):
                # Past the image's edge, a tensor reads as zeros.
                acc += x[n, i + (r - 1), j + (s - 1), c] @ w[k, r, s, c].T
        y[n, i, j, k] = acc
    return y
