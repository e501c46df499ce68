"""Reductions, scans, products, shapes and subscripts, against NumPy's."""

import itertools

import numpy as np
import pytest

import tilewright as tw
from lang import call, check, check_formulas, floats, ints

REDUCTIONS = [
    lambda xp, x: xp.sum(x),
    lambda xp, x: x.sum(axis=(0, -1), keepdims=True),
    lambda xp, x: xp.sum(x, axis=()),
    lambda xp, x: xp.prod(x, axis=0),
    lambda xp, x: xp.max(x, axis=1),
    lambda xp, x: x.min(-1, keepdims=True),
    lambda xp, x: xp.any(x, axis=0),
    lambda xp, x: xp.all(x, axis=(1, 2)),
    lambda xp, x: xp.count_nonzero(x, axis=2),
    lambda xp, x: xp.argmax(x),
    lambda xp, x: xp.argmax(x, axis=1, keepdims=True),
    lambda xp, x: x.argmin(axis=-1),
    lambda xp, x: xp.cumulative_sum(x, axis=1),
    lambda xp, x: xp.cumulative_prod(x, axis=0),
    lambda xp, x: xp.sum(x, axis=1, dtype=xp.float64),
]

SHAPES = [
    lambda xp, x: xp.reshape(x, (-1, 6)),
    lambda xp, x: (x + 1).reshape(3, 4, 3, 2).flatten(),
    lambda xp, x: xp.permute_dims(x, (2, 0, 1)) + xp.moveaxis(x + 1, -1, 0),
    lambda xp, x: xp.matrix_transpose(x)[0].T + x.mT.mT[1],
    lambda xp, x: xp.broadcast_to(x[:, :1], (2, 3, 5, 6)),
    lambda xp, x: xp.squeeze(xp.expand_dims(x, -2), 2),
    lambda xp, x: xp.flip(x) + xp.flip(x, axis=1),
    lambda xp, x: xp.roll(x, 2, axis=2) + xp.roll(x, -5, axis=0),
    lambda xp, x: xp.concat([x, x[:, :1] * 2, x], axis=1),
    lambda xp, x: xp.stack([x, -x], axis=-1),
    lambda xp, x: xp.stack([x[0], x[2], x[1]], axis=1),
    lambda xp, x: (
        xp.unstack(x[..., :2], axis=-1)[1] + xp.unstack(x[:, :, :3], axis=2)[2]
    ),
    lambda xp, x: xp.tril(x) + 2 * xp.triu(x, k=1),
    lambda xp, x: xp.take(x, xp.asarray([2, 0, 0]), axis=1),
    lambda xp, x: xp.take_along_axis(x, xp.argmax(x, axis=1, keepdims=True), axis=1),
    lambda xp, x: xp.repeat(x, 2, axis=1),
    lambda xp, x: xp.diff(x, n=2) + xp.diff(x[..., :4], axis=0)[0],
    lambda xp, x: xp.eye(4, 6, k=1, dtype=x.dtype) + xp.ones_like(x),
    lambda xp, x: xp.full_like(x, 3) + xp.zeros_like(x) + xp.ones(6, x.dtype),
    lambda xp, x: xp.arange(10, -3, -4) + xp.full((2, 1), 7) + xp.arange(4),
    lambda xp, x: xp.asarray([[1, 2.5], [3, 4]], dtype=xp.float32),
]

SUBSCRIPTS = [
    lambda xp, x: x[1],
    lambda xp, x: x[-1, -2, -3],
    lambda xp, x: x[..., 1],
    lambda xp, x: x[None, 1:, None, :-1],
    lambda xp, x: x[:, ::2, 1::3],
    lambda xp, x: x[::-1, -2::-1, 4:0:-2],
    lambda xp, x: x[-100:100, 2:50, :-1],
    lambda xp, x: x[:, :, x.shape[2] // 2 :],
    lambda xp, x: x[1][2][1:],
    lambda xp, x: x[xp.arange(3), xp.arange(3)],
    lambda xp, x: x[xp.arange(2), :, xp.arange(2)],
    lambda xp, x: x[:, xp.arange(2)[:, None], xp.arange(5)],
    lambda xp, x: x[0, :, xp.arange(2)],
    lambda xp, x: x[:, x.shape[0] - 5],
]


@tw.op
def along_rows(function, x):
    y = tw.empty(x.shape[0], x.dtype)
    for rows in tw.tiles(x.shape[0]):
        y[rows] = function(x[rows, :], axis=1)
    return y


class TestLangArrays:
    @pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
    def test_reductions(self, device, dtype):
        x = ints(-2, 3, 3, 4, 5).astype(dtype)
        if dtype == "float32":
            x[1, 2, 3], x[2, 0, 1], x[0, 1] = np.nan, np.inf, -np.inf
        check_formulas(device, REDUCTIONS, x)

    @pytest.mark.parametrize("dtype", ["float16", "float64"])
    def test_statistics(self, device, dtype):
        formulas = [
            lambda xp, x: xp.mean(x),
            lambda xp, x: x.mean(axis=0, keepdims=True),
            lambda xp, x: xp.var(x, axis=1, correction=1),
            lambda xp, x: xp.std(x, axis=-1, keepdims=True),
            lambda xp, x: xp.vecdot(x, x + 1),
        ]
        check_formulas(device, formulas, floats(5, 9, dtype=dtype))

    def test_narrow_floats_are_summed_widely(self, device):
        x = np.full((2, 3000), 100, np.float16)
        check(device, along_rows, (tw.mean, x), [100, 100])

    @pytest.mark.parametrize(
        ("function", "expected"),
        [(tw.sum, 0), (tw.prod, 1), (tw.max, -np.inf), (tw.mean, np.nan)],
    )
    def test_reduction_of_nothing(self, device, function, expected):
        (y,) = call(device, along_rows, function, floats(3, 0))
        np.testing.assert_array_equal(y, [expected] * 3)
        assert call(device, along_rows, function, floats(0, 3))[0].shape == (0,)

    @pytest.mark.parametrize("dtype", ["float32", "int32"])
    def test_products(self, device, dtype):
        formulas = [
            lambda xp, a, b: a[0] @ b,
            lambda xp, a, b: xp.matmul(b.T, a[1].T) + 1,
            lambda xp, a, b: a @ b,
            lambda xp, a, b: a @ a.mT,
            lambda xp, a, b: b.T @ a.mT,
            lambda xp, a, b: a[0, 0] @ b + a[0, 0] @ b[:, 0],
            lambda xp, a, b: a @ b[:, 0],
            lambda xp, a, b: b[:, 0] @ a.mT,
        ]
        a, b = ints(-4, 5, 2, 3, 5, dtype=dtype), ints(-4, 5, 5, 4, dtype=dtype)
        check_formulas(device, formulas, a, b)

    def test_shapes(self, device):
        check_formulas(device, SHAPES, floats(3, 4, 6))

    def test_subscripts_of_a_tensor(self, device):
        check_formulas(device, SUBSCRIPTS, floats(3, 4, 6))

    def test_subscripts_of_a_computed_array(self, device):
        def computed(formula):
            return lambda xp, x: formula(xp, x * 2)

        check_formulas(device, list(map(computed, SUBSCRIPTS)), floats(3, 4, 6))

    def test_reduce_and_scan_with_a_function(self, device):
        def compose(first, second):
            return first[0] * second[0], first[1] * second[0] + second[1]

        @tw.op
        def op(a, b, floor):
            states, back = tw.empty_like(b), tw.empty_like(b)
            largest = tw.empty(b.shape[0])
            for i in tw.grid(b.shape[0]):
                states[i] = tw.scan(compose, (a[i], b[i]), (1, 0))[1]
                back[i] = tw.cumulative_sum(b[i], reverse=True)
                largest[i] = tw.reduce(
                    lambda p, q: max(p if p > q else q, floor), b[i], floor
                )
            return states, back, largest

        a, b = floats(3, 37) / 2, floats(3, 37, seed=1)
        states = b.copy()
        for t in range(1, 37):
            states[:, t] += a[:, t] * states[:, t - 1]
        back = b[:, ::-1].cumsum(1)[:, ::-1]
        check(device, op, (a, b, 2.0), (states, back, b.max(1).clip(2)))

    def test_negative_ints_count_from_the_end(self, device):
        @tw.op
        def op(x, k):
            y = tw.empty((5, x.shape[0]))
            for i in tw.grid(x.shape[0]):
                y[0, i], y[1, i], y[2, i] = x[k], x[-1 - i], x[-i]
                y[3, i] = tw.sum(x[-4:-1]) + tw.sum(x[k : k + 2])
                y[4, i] = 0
                for j in range(-10, 0):
                    y[4, i] += x[j]
            return y

        x, i = floats(12), np.arange(12)
        rows = x[-4], x[-1 - i], x[-i], x[-4:-1].sum() + x[-4:-2].sum(), x[2:].sum()
        check(device, op, (x, -4), np.stack(np.broadcast_arrays(*rows)))

    @pytest.mark.parametrize("trips", [(3,), (12,)], ids=["written out", "a loop"])
    def test_a_shifted_counter_reads_zero_outside(self, device, trips):
        @tw.op
        def op(x, trips):
            y = tw.zeros_like(x)
            for i in tw.grid(x.shape[0]):
                for j in range(trips[0]):
                    y[i, j] = x[i - 1, j] + x[i, j - 1] + tw.sum(x[i - 1 : i + 2, j])
            return y

        x = floats(4, trips[0])
        p = np.pad(x, 1)
        check(
            device,
            op,
            (x, trips),
            (2 * p[:-2] + p[1:-1] + p[2:])[:, 1:-1] + p[1:-1, :-2],
        )

    def test_a_window_at_a_place_from_a_tensor(self, device):
        @tw.op
        def op(x, starts):
            y = tw.empty((len(starts), 4))
            for i in tw.grid(len(starts)):
                start = starts[i]
                y[i] = x[start : start + 4]
            return y

        x = floats(6)
        check(device, op, (x, np.int32([1, 4])), [x[1:5], [*x[4:], 0, 0]])

    def test_slices_by_arguments_are_cut_off(self, device):
        @tw.op
        def op(x, low, high):
            y = tw.empty(())
            for _ in tw.grid(1):
                y[()] = tw.mean(x[low:high]) + tw.sum(x[low:-1])
            return y

        x = floats(9)
        for low, high in (2, 5), (3, 100), (0, 9):
            check(device, op, (x, low, high), x[low:high].mean() + x[low:-1].sum())


@pytest.mark.parametrize("step", [1, 2, 3, -1, -2])
def test_every_slice(step):
    cuts = list(itertools.product([None, 0, 1, 2, 7, -1, -3, -8], repeat=2))

    @tw.op
    def op(x):
        y = tw.empty(len(cuts), x.dtype)
        for _ in tw.grid(1):
            for i, (low, high) in enumerate(cuts):
                v = x[low:high:step]
                y[i] = tw.sum(tw.cumulative_sum(v)) + len(v)
        return y

    for n in 0, 2, 5, 8:
        x = 10 ** np.arange(1, n + 1)
        parts = [x[low:high:step] for low, high in cuts]
        assert op(x).tolist() == [v.cumsum().sum() + len(v) for v in parts]
