"""Sorts, top_k, argmax and argmin, against PyTorch."""

import numpy as np
import pytest
import torch

import tilewright as tw
from lang import call, check, floats, ints


def with_ties(*shape, dtype=np.float32):
    x = ints(-4, 5, *shape).astype(dtype)
    if x.dtype.kind == "f":
        x[x == 4], x[x == 3], x[x == -4] = np.nan, np.inf, -np.inf
    return x


def ordered(x, descending, axis=-1):
    found = torch.sort(torch.tensor(x), stable=True, dim=axis, descending=descending)
    return found.values.numpy(), found.indices.numpy()


@tw.op
def sort_rows(x, descending):
    y, at = tw.empty_like(x), tw.empty(x.shape, tw.int64)
    for rows in tw.tiles(x.shape[0]):
        y[rows, :] = tw.sort(x[rows, :], descending=descending)
        at[rows, :] = tw.argsort(x[rows, :], descending=descending)
    return y, at


@tw.op
def best_of_rows(x, k, largest):
    y, at = tw.empty((x.shape[0], k), x.dtype), tw.empty((x.shape[0], k), tw.int64)
    for rows in tw.tiles(x.shape[0]):
        y[rows, :], at[rows, :] = tw.top_k(x[rows, :], k, largest=largest)
    return y, at


class TestLangOrder:
    @pytest.mark.parametrize("descending", [False, True])
    @pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.bool_])
    def test_sort(self, device, dtype, descending):
        x = with_ties(5, 300, dtype=dtype)
        check(device, sort_rows, (x, descending), ordered(x, descending), 0)

    @pytest.mark.parametrize(
        ("length", "k", "largest"), [(7, 7, True), (300, 5, False), (70001, 50, True)]
    )
    def test_top_k(self, device, length, k, largest):
        x = with_ties(3, length) if length < 1000 else floats(3, length)
        expected = tuple(each[:, :k] for each in ordered(x, largest))
        check(device, best_of_rows, (x, k, largest), expected, 0)

    def test_k_above_the_length(self, device):
        with pytest.raises(tw.Error, match="k is larger than the axis"):
            call(device, best_of_rows, floats(2, 3), 4, True)

    @pytest.mark.parametrize("descending", [False, True])
    def test_a_short_span_sorts_only_its_own_elements(self, device, descending):
        @tw.op
        def op(x):
            at = tw.empty(x.shape, tw.int64)
            for t in tw.tiles(x.shape[0], size=8):
                at[t] = tw.argsort(x[t], descending=descending)
            return at

        x = with_ties(21)
        pieces = [ordered(x[i : i + 8], descending)[1] for i in range(0, 21, 8)]
        check(device, op, (x,), np.concatenate(pieces))

    def test_argmax_and_argmin(self, device):
        @tw.op
        def op(x):
            at = tw.empty((2, x.shape[0]), tw.int64)
            for rows in tw.tiles(x.shape[0]):
                at[0, rows] = tw.argmax(x[rows, :], axis=1)
                at[1, rows] = tw.argmin(x[rows, :], axis=1)
            return at

        x = torch.tensor(with_ties(40, 6))
        check(device, op, (x.numpy(),), torch.stack([x.argmax(1), x.argmin(1)]).numpy())
