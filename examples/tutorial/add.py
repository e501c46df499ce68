import tilewright as tw


@tw.op
def add(x, y):
    z = tw.empty_like(x)
    for at in tw.tiles(x.shape[0]):
        z[at] = x[at] + y[at]
    return z
