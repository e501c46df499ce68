"""Gathers, scatters, atomics, masked stores, asserts and prints."""

import numpy as np
import pytest

import tilewright as tw
from lang import call, check, floats, ints


class TestLangEffects:
    def test_gather_and_scatter(self, device):
        @tw.op
        def op(x, ids):
            picked, placed = tw.empty(ids.shape[0]), tw.zeros_like(x)
            for t in tw.tiles(ids.shape[0]):
                picked[t] = x[t.index, ids[t]]
                placed[ids[t], :] = x[t, :]
            return picked, placed

        x, ids = floats(4, 4), np.array([2, -1, 0, 4])
        placed = np.zeros_like(x)
        placed[[2, 0]] = x[[0, 2]]
        check(device, op, (x, ids), ([x[0, 2], 0, x[2, 0], 0], placed))

    @pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16])
    def test_atomics_of_any_type(self, device, dtype):
        @tw.op
        def op(x, ids):
            total, top = tw.zeros(4, x.dtype), tw.full(4, -9, x.dtype)
            swapped = tw.zeros_like(x)
            for t in tw.tiles(x.shape[0]):
                tw.atomic_add(total[ids[t]], x[t])
                tw.atomic_max(top[ids[t]], x[t])
                tw.atomic_cas(swapped[t], x[t], 5)
            return total, top, swapped

        x, ids = ints(-3, 4, 200).astype(dtype), ints(0, 4, 200)
        tops = [x[ids == i].max() for i in range(4)]
        check(device, op, (x, ids), (np.bincount(ids, x), tops, 5 * (x == 0)))

    def test_stores(self, device):
        @tw.op
        def op(x):
            y = tw.zeros((x.shape[0], 2 * x.shape[1]), tw.int16)
            for i in tw.grid(x.shape[0]):
                tw.store(y[i, ::2], x[i] * 10, where=x[i] > 0)
                y[i][1::2] = 7
                y[i, -1] += i
            return y

        x, y = floats(3, 5), np.full((3, 10), 7)
        y[:, ::2] = (x * 10).clip(0)
        y[:, -1] += [0, 1, 2]
        check(device, op, (x,), y)

    def test_a_read_keeps_its_values_and_sees_earlier_writes(self, device):
        @tw.op
        def op(x):
            y = tw.ones_like(x)
            for i in tw.grid(x.shape[0]):
                before = y[i]
                y[i] = x[i]
                y[i] = y[i, ::-1] + before[0]
            return y

        x = floats(3, 70)
        check(device, op, (x,), x[:, ::-1] + 1)

    def test_atomics(self, device):
        updates = tw.atomic_add, tw.atomic_min, tw.atomic_max
        updates += tw.atomic_and, tw.atomic_or, tw.atomic_xor

        @tw.op
        def op(x, ids):
            y = tw.full((len(updates), 5), 21, x.dtype)
            for t in tw.tiles(x.shape[0], size=16):
                for i, update in enumerate(updates):
                    update(y[i, ids[t]], x[t], where=x[t] != 3)
            return y

        x, ids, y = ints(-9, 99, 40), ints(0, 5, 40), np.full((6, 5), 21)
        ufuncs = np.add, np.minimum, np.maximum
        ufuncs += np.bitwise_and, np.bitwise_or, np.bitwise_xor
        for row, ufunc in zip(y, ufuncs, strict=True):
            ufunc.at(row, ids[x != 3], x[x != 3])
        check(device, op, (x, ids), y)

    def test_an_atomic_gives_the_earlier_value(self, device):
        @tw.op
        def op(x):
            count, tickets = tw.zeros((), tw.int32), tw.empty(x.shape, tw.int32)
            swapped = tw.full_like(x, 5)
            for i in tw.grid(len(x)):
                tickets[i] = tw.atomic_add(count[()], 1)
                tw.atomic_add(swapped[i], tw.atomic_exchange(swapped[i], 1))
            return count, tickets, swapped

        count, tickets, swapped = call(device, op, floats(9))
        assert count == 9 and sorted(tickets) == list(range(9)) and all(swapped == 6)

    def test_an_assert_on_data_is_a_data_error(self, device):
        @tw.op
        def op(x):
            for t in tw.tiles(x.shape[0]):
                assert x[t] > 0, "x must be positive"
                if tw.any(x[t] > 50):
                    raise ValueError("x is too large")

        assert call(device, op, np.arange(1, 6)) == []
        for x, message in (np.arange(5), "positive"), (np.arange(1, 99), "too large"):
            with pytest.raises(tw.DataError, match=message):
                call(device, op, x)


def test_an_assert_on_sizes_is_an_argument_error():
    @tw.op
    def op(x, n):
        assert x.shape[0] % n == 0, f"{n} does not divide {x.shape}"
        if x.dtype != tw.float32:
            raise TypeError(f"x is {x.dtype}")
        return tw.zeros_like(x)

    with pytest.raises(tw.ArgumentError, match=r"4 does not divide \(6, 2\)"):
        op(floats(6, 2), 4)
    with pytest.raises(tw.ArgumentError, match="x is int32"):
        op(ints(0, 1, 6, 2), 3)


def test_print_shows_only_what_is_inside_a_span(capfd):
    @tw.op
    def op(x):
        for t in tw.tiles(x.shape[0], size=8):
            print("value", x[t])

    op(np.array([1.5, 2.5, 3.5], np.float32))
    lines = capfd.readouterr().out.splitlines()
    assert [line.split()[-1] for line in lines] == ["1.5", "2.5", "3.5"]
    assert all("value" in line for line in lines)
