import tilewright as tw


@tw.op
def column_sum(x):
    y = tw.empty(x.shape[1], dtype=tw.float32)
    for columns in tw.tiles(x.shape[1]):
        y[columns] = tw.sum(x[:, columns], axis=0, dtype=tw.float32)
    return y
