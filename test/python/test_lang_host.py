"""What an op does outside its kernels: arguments, views, branches and other ops."""

import dataclasses
import functools

import numpy as np
import pytest

import tilewright as tw
from lang import assert_same, call, check, floats, on

SCALE = """
tile.op @scale(%x: view<N x f32>, %by: f32 = 2.0) -> (%y: view<N x f32>)
    grid(cdiv(N, 64)) {
  %at = let program_id(0) * 64
  %v  = load %x[%at] : tile<64 x f32>
  store %v * %by, %y[%at]
}
"""


@tw.op
def add_into(y, x, by=1.0):
    target, source = y.reshape(-1), x.reshape(-1)
    for t in tw.tiles(target.shape[0]):
        target[t] += by * source[t]


@tw.op
def center(x):
    rows = x.reshape(-1, x.shape[-1])
    y = tw.empty_like(rows)
    for t in tw.tiles(rows.shape[0]):
        y[t, :] = rows[t, :] - tw.mean(rows[t, :], axis=1, keepdims=True)
    return y.reshape(x.shape)


@dataclasses.dataclass
class Config:
    gain: float
    offsets: dict

    def shift(self, v):
        return v + self.offsets["first"]


class TestLangHost:
    def test_in_place(self, device):
        x, y = floats(3, 5), on(device, floats(3, 5, seed=1))
        assert call(device, add_into, y, x, by=2.0) == []
        assert_same(y.cpu().numpy(), floats(3, 5, seed=1) + 2 * x)

    @pytest.mark.parametrize("shape", [(7,), (3, 7), (2, 3, 2, 7)], ids=str)
    def test_folded_axes(self, device, shape):
        x = floats(*shape)
        check(device, center, (x,), x - x.mean(-1, keepdims=True))

    def test_folded_axes_with_any_strides(self, device):
        x = on(device, floats(3, 7, 4)).permute(2, 0, 1)
        (y,) = call(device, center, x)
        assert_same(y, (x - x.mean(-1, keepdim=True)).cpu().numpy())

    def test_optional_arguments_and_results(self, device):
        @tw.op
        def op(x, bias=None, *, with_sum=False, mode="keep"):
            y = tw.empty(x.shape, dtype=x.dtype, device=x.device)
            total = tw.zeros(()) if with_sum else None
            for t in tw.tiles(x.shape[0]):
                v = x[t] if bias is None else x[t] + bias[t]
                y[t] = -v if mode == "negate" else v
                if total is not None:
                    tw.atomic_add(total[()], tw.sum(v))
            return y, total

        x = floats(9)
        assert op(on(device, x))[1] is None
        y, total = call(device, op, x, x, with_sum=True, mode="negate")
        assert_same(y, -2 * x)
        assert_same(total, 2 * x.sum())

    def test_an_axis_of_one_stretches(self, device):
        @tw.op
        def op(x, other):
            y = tw.empty_like(x)
            for i in tw.grid(x.shape[0]):
                y[i] = x[i] + other
            return y

        x = floats(2, 3, 4)
        for other in floats(3, 1), floats(3, 4), floats(4):
            check(device, op, (x, other), x + other)
        with pytest.raises(tw.ArgumentError):
            call(device, op, x, floats(3, 2))

    def test_views(self, device):
        @tw.op
        def op(x, k):
            y = tw.zeros_like(x)
            y[:, -2:] = 5
            add_into(y[1:, :k], x[:-1, -k:])
            add_into(y[0], x.T[:, k])
            add_into(y[:, 3], x[:, 0], by=-1)
            return y

        x, y = floats(4, 6), np.zeros((4, 6))
        y[:, -2:] = 5
        y[1:, :2] += x[:-1, -2:]
        y[0] += x[2]
        y[:, 3] -= x[:, 0]
        check(device, op, (x, 2), y)

    def test_loops_and_branches(self, device):
        @tw.op
        def op(x, chunk):
            y = tw.zeros_like(x)
            if x.shape[0] < 3:
                return y
            for start in range(0, x.shape[0], chunk):
                if start == chunk:
                    continue
                part = slice(start, start + chunk)
                add_into(y[part], x[part], start + 1)
            return y

        x = floats(10)
        check(device, op, (x, 4), x * np.repeat([1, 0, 9], 4)[:10])
        check(device, op, (x[:2], 4), [0, 0])

    def test_an_update_of_a_whole_tensor(self, device):
        @tw.op
        def op(x, times):
            y = tw.zeros_like(x)
            for _ in range(times):
                for _ in tw.grid(1):
                    y += x
            return y

        check(device, op, (floats(5), 3), 3 * floats(5))

    def test_calls_of_other_ops(self, device):
        scale = tw.load(SCALE)

        @tw.op
        def op(x):
            return center(scale(scale(x), by=0.25)), scale(x[1:])

        x = floats(70)
        check(device, op, (x,), ((x - x.mean()) / 2, 2 * x[1:]))


def test_constants_and_closures_are_read_again():
    config, powers = Config(2.0, {"first": 1}), [1, 2]
    clip = functools.partial(tw.clip, max=5)

    @tw.op
    def op(x):
        y = tw.empty_like(x)
        for t in tw.tiles(x.shape[0]):
            y[t] = clip(config.shift(sum(x[t] ** p for p in powers) * config.gain))
        return y

    x = floats(9)
    assert_same(op(x), ((x + x**2) * 2 + 1).clip(None, 5))
    config.gain = 3.0
    powers.pop()
    assert_same(op(x), (x * 3 + 1).clip(None, 5))


def test_a_comprehension_keeps_its_variable_to_itself():
    @tw.op
    def op(n):
        y = tw.empty(n)
        for i in tw.grid(n):
            y[i] = n + sum([n * n for n in range(3)])
        return y

    assert_same(op(2, out=np.empty(2, np.float32)), [7, 7])
