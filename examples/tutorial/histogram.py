import tilewright as tw


@tw.op
def histogram(x, bins, low, high):
    assert low < high, f"the range from {low} to {high} is empty"
    counts = tw.zeros(bins, dtype=tw.int32)
    for at in tw.tiles(x.shape[0]):
        v = x[at].astype(tw.float32)
        place = tw.floor((v - low) * (bins / (high - low))).astype(tw.int32)
        tw.atomic_add(counts[place], 1, where=~tw.isnan(v))
    return counts
