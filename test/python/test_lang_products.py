"""`@` in Python ops, over whole axes and batches."""

import pytest
import torch

import tilewright as tw
from harness import every_float, randn
from reference import fault


@tw.op
def linear(x, w, bias):
    y = tw.empty((x.shape[0], w.shape[0]), dtype=x.dtype)
    for m, n in tw.grid(tw.tiles(x.shape[0]), tw.tiles(w.shape[0])):
        y[m, n] = x[m, :] @ w[n, :].T + bias[n]
    return y


@tw.op
def tiled_batches(a, b):
    c = tw.empty((*a.shape[:2], b.shape[2]), dtype=a.dtype)
    for i, m, n in tw.grid(*[tw.tiles(extent) for extent in c.shape]):
        c[i, m, n] = a[i, m, :] @ b[i, :, n]
    return c


@tw.op
def whole_matrices(a, b):
    c = tw.empty((*a.shape[:2], b.shape[2]), dtype=a.dtype)
    for i in tw.tiles(a.shape[0]):
        c[i, :, :] = a[i, :, :] @ b[i, :, :]
    return c


def check(op, formula, shapes, dtype, device):
    args = [randn(shape, dtype, device, grad=False) for shape in shapes]
    oracle = formula(*[arg.double() for arg in args])
    assert not fault(op(*args), formula(*args), oracle)


class TestLangProducts:
    @every_float
    @pytest.mark.parametrize("depth", [5, 100, 3001])
    def test_depth_of_any_length(self, device, dtype, depth):
        shapes = (37, depth), (24, depth), (24,)
        check(linear, torch.nn.functional.linear, shapes, dtype, device)

    @every_float
    def test_batches(self, device, dtype):
        check(tiled_batches, torch.matmul, [(3, 70, 150), (3, 150, 40)], dtype, device)

    @pytest.mark.parametrize("size", [3, 32])
    def test_whole_matrices(self, device, size):
        shapes = [(50, size, size)] * 2
        check(whole_matrices, torch.matmul, shapes, torch.float16, device)
