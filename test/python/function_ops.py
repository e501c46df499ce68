"""Python ops of each form of signature, for the tests named test_function_*."""

import dataclasses
import enum

import tilewright as tw


@tw.op
def axpy(x, a=2.0, y=None):
    """a * x + y"""
    z = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        z[i] = a * x[i] if y is None else a * x[i] + y[i]
    return z


@tw.op
def accumulate(total, x):
    for i in tw.tiles(x.shape[0]):
        total[i] += x[i]


@tw.op
def powers(x, /, *, cube=True):
    second, third = tw.empty_like(x), tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        second[i] = x[i] * x[i]
        if cube:
            third[i] = x[i] * x[i] * x[i]
    return second, third if cube else None


@tw.op
def tally(k, x, total):
    """It writes an argument and returns it, and a number gives a size."""
    first = tw.empty((k,), dtype=x.dtype)
    for i in tw.tiles(x.shape[0]):
        total[i] += x[i]
    for i in tw.tiles(k):
        first[i] = x[:k][i]
    return total, first


@tw.op
def row_sums(x):
    """Of any rank."""
    y = tw.empty(x.shape[:-1], dtype=x.dtype)
    rows, sums = x.reshape(-1, x.shape[-1]), y.reshape(-1)
    for i in tw.tiles(rows.shape[0]):
        sums[i] = tw.sum(rows[i, :], axis=1)
    return y


@tw.op
def apply(x, function):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        y[i] = function(x[i])
    return y


@tw.op
def configured(x, config):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        y[i] = x[i] * config.factor
    return y


class Sign(enum.Enum):
    PLUS = "+"
    MINUS = "-"


@tw.op
def signed(x, sign=Sign.PLUS):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        y[i] = -x[i] if sign is Sign.MINUS else x[i]
    return y


@dataclasses.dataclass
class Config:
    factor: float = 2.0

    def scale(self, v):
        return v * self.factor


def times(v, factor):
    return v * factor


def scaler(factor):
    return lambda v: v * factor
