"""Spans: their bounds, their shifts, and what lies past their ends."""

import numpy as np
import pytest

import tilewright as tw
from lang import call, check, floats, ints


@tw.op
def by_span(xp, functions, x, start, stop):
    """Each function's result for each span of 8."""
    y = tw.empty((len(functions), tw.cdiv(stop - start, 8)))
    for t in tw.tiles(start, stop, size=8):
        for i, function in enumerate(functions):
            y[i, (t.start - start) // 8] = function(xp, x[t])
    return y


WHOLE_SPAN = (
    lambda xp, v: xp.sum(v + 1),
    lambda xp, v: xp.sum(v),
    lambda xp, v: xp.prod(v),
    lambda xp, v: xp.max(-abs(v)),
    lambda xp, v: xp.min(abs(v)),
    lambda xp, v: xp.mean(v),
    lambda xp, v: xp.var(v),
    lambda xp, v: xp.all(v != 0),
    lambda xp, v: xp.any(v == 0),
    lambda xp, v: xp.argmin(abs(v)),
    lambda xp, v: xp.sum(1 / v) / v.shape[0] + len(v) + v.size,
    lambda xp, v: xp.cumulative_sum(v + 1)[-1],
    lambda xp, v: xp.roll(v, 1, axis=0)[0],
    lambda xp, v: (1 / v) @ (v + 1),
    lambda xp, v: xp.sum((1 / v)[None, :] @ v.reshape(-1, 1)),
    lambda xp, v: xp.sum(xp.ones((len(v), 2)) * xp.arange(v.shape[0])[:, None]),
)


class TestLangSpans:
    @pytest.mark.parametrize(("start", "stop"), [(0, 21), (3, 13), (5, 5)])
    def test_nothing_past_the_end_is_combined(self, device, start, stop):
        x = floats(21)
        pieces = [x[at : min(at + 8, stop)] for at in range(start, stop, 8)]
        expected = [[function(np, v) for v in pieces] for function in WHOLE_SPAN]
        check(device, by_span, (tw, WHOLE_SPAN, x, start, stop), expected, 1e-4)

    def test_reverse_scan(self, device):
        @tw.op
        def op(x):
            y = tw.empty_like(x)
            for t in tw.tiles(x.shape[0], size=16):
                y[t] = tw.cumulative_sum(x[t] + 1, reverse=True)
            return y

        x = floats(5)
        check(device, op, (x,), (x + 1)[::-1].cumsum()[::-1])

    def test_attributes(self, device):
        @tw.op
        def op(x):
            y = tw.empty((5, len(x)), tw.int64)
            for t in tw.tiles(len(x), size=4):
                rows = t.start, t.stop, tw.arange(t.start, t.stop), len(t)
                rows += ((t - 2).index + (1 + t).stop,)
                for i, row in enumerate(rows):
                    y[i, t.start : t.stop] = row
            return y

        index = np.arange(10)
        start = index // 4 * 4
        stop = (start + 4).clip(None, 10)
        check(
            device, op, (index,), [start, stop, index, stop - start, index + stop - 1]
        )

    def test_shifts(self, device):
        @tw.op
        def op(x, by):
            y, z = tw.empty_like(x), tw.zeros(x.shape[0] + 20)
            for t in tw.tiles(x.shape[0], size=[8, 16]):
                y[t] = x[t - 1] + x[t + by]
                z[t + by] = x[t] + 1
            return y, z

        x = floats(21)
        y = np.pad(x[:-1], (1, 0)) + np.pad(x[3:], (0, 3))
        check(device, op, (x, 3), (y, np.pad(x + 1, (3, 17))))

    def test_nothing_past_the_end_is_written(self, device):
        @tw.op
        def op(x, n):
            stored, scattered, added = [tw.zeros_like(x) for _ in range(3)]
            for t in tw.tiles(2, n, size=8):
                stored[t] = 1
                scattered[15 - t.index] = 1
                tw.atomic_add(added[t.index // 2], 1)
                assert t.index < n
            return stored, scattered, added

        mask = np.pad(np.ones(3), (2, 11))
        check(device, op, (mask, 5), (mask, mask[::-1], np.pad([2, 1], (1, 13))))

    def test_spans_of_a_span(self, device):
        @tw.op
        def op(x):
            y = tw.empty(tw.cdiv(x.shape[0], 12))
            for outer in tw.tiles(x.shape[0], size=12):
                total = 0.0
                for inner in tw.tiles(outer.start, outer.stop, size=8):
                    total += tw.sum(x[inner])
                y[outer.start // 12] = total
            return y

        x = floats(29)
        check(device, op, (x,), np.add.reduceat(x, [0, 12, 24]))

    def test_bounds_from_a_tensor(self, device):
        @tw.op
        def op(x, offsets):
            y = tw.empty(offsets.shape[0] - 1)
            for i in tw.grid(y.shape[0]):
                best = -tw.inf
                for t in tw.tiles(offsets[i], offsets[i + 1], size=4):
                    best = tw.maximum(best, tw.max(x[t]))
                y[i] = best
            return y

        x = -abs(floats(20))
        expected = [x[:3].max(), -np.inf, x[3:14].max(), x[14:].max()]
        check(device, op, (x, np.array([0, 3, 3, 14, 20])), expected)

    def test_a_loop_that_is_written_out_keeps_its_span(self, device):
        def total(x, shift):
            result = 0
            for t in tw.tiles(x.shape[0]):
                result += tw.sum(x[t + shift])
            return result

        @tw.op
        def op(x):
            y = tw.empty((3, 3), x.dtype)
            for _ in tw.grid(1):
                for i in range(3):
                    for j in range(3):
                        y[i, j] = total(x, 3 * i + j)
            return y

        x = ints(0, 9, 30)
        check(device, op, (x,), x[::-1].cumsum()[::-1][:9].reshape(3, 3))

    def test_a_grid_of_five_axes(self, device):
        @tw.op
        def op(x):
            y = tw.zeros_like(x)
            A, B, C, D, E = x.shape
            for a, b, c, d, e in tw.grid(
                A, tw.tiles(B, size=2), range(C - 1, 0, -2), D, tw.tiles(E)
            ):
                y[a, b, c, d, e] = x[a, b, c, d, e] + a
            return y

        x = floats(2, 3, 5, 2, 7)
        expected = x + np.arange(2).reshape(2, 1, 1, 1, 1)
        expected[:, :, [0, 1, 3]] = 0
        check(device, op, (x,), expected)


@pytest.mark.parametrize("other", [lambda a, b: b, lambda a, b: a[:7]])
def test_a_span_on_another_length_names_both(other):
    @tw.op
    def op(a, b, other):
        y, second = tw.empty_like(a), other(a, b)
        for t in tw.tiles(a.shape[0]):
            y[t] = a[t] + second[t]
        return y

    with pytest.raises(tw.ArgumentError, match=r"\b12\b.*\b7\b|\b7\b.*\b12\b"):
        call("cpu", op, floats(12), floats(7), other)
