"""Loops, conditions and early exits, against the same function run by Python."""

import math

import numpy as np
import pytest

import tilewright as tw
from lang import check, floats


def collatz(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def fibonacci(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


def steps_of_every_sign(n):
    total = 0
    for i in range(n, -3, -2):
        total = total * 2 + i
    for i in reversed(range(1, n, 3)):
        total = total * 2 - i
    for i in range(0, 5 * (n % 2 * 2 - 1), n % 2 * 2 - 1):
        total += i
    return total


def int_becomes_float(n):
    total, pair = 0, (1, False)
    for i in range(n):
        total += i / 2
        pair = pair[0] + i, not pair[1]
    return total + pair[0] + pair[1]


def branches(n):
    if n < 2:
        y = 0.5
    elif n < 5 or n == 9:
        y = n
    else:
        y = -n if 6 <= n < 8 and n != 7 else n in (10, 11)
    return y + (n % 3 and 7) + (n % 2 or 9)


def returns_early(n, checks=True):
    if checks:
        if n > 8:
            return -1
        n += 1
    if n % 2:
        if n > 4:
            return 100
        n *= 3
    return n


def never_returns_early(n):
    total = 0
    for i in range(3):
        if n > i:
            if i > 5:
                return -1
            total += 1
        total += 10
    return total


def continues(n):
    total = 0
    for i in range(n):
        if i % 3 == 0:
            continue
        for j in range(3):
            if j == 1 or i + j == 6:
                continue
            total += j
        total += i
    while n > 0:
        n -= 1
        if n % 2:
            continue
        total += 100
    return total


def breaks(n):
    total = 0
    for i in range(n):
        for j in range(4):
            if i + j > 5:
                break
            total += j
        if total > 20:
            break
    while True:
        n += 1
        if n % 4 == 0:
            break
        total += 100
    return total


def closures(n):
    def scaled(by, *more, plus=1):
        return lambda v: v * by + plus + sum(more)

    items = [scaled(i, n, plus=2)(n) for i in range(4) if i != 2]
    first, *_, last = items
    return first + last + sum([2 * n for n in (1, 2)]) + n


def builtins(n):
    pairs = zip((1, 2, 3), reversed([n, 5, 6]), strict=True)
    total = sum(i * a * b for i, (a, b) in enumerate(pairs, 1))
    total += max(n, 3) + min((n, 4, 7)) + abs(n - 5) + divmod(-n, 4)[1] + pow(n, 2)
    total += round(n / 2) + int(-n / 3) + float(n) + bool(n) + 2.0**n + 2**-1
    return total + any(n == i for i in (1, 2)) + all([n, n > 3]) + n // 2.5 + n % -1.5


def of_math(n):
    total = math.sqrt(n) + math.log(n + 1, 3) + math.ceil(n / 4) + math.floor(-n / 4)
    total += math.prod((n, 2)) + math.copysign(0.1, n - 4) + math.atan2(n, -2)
    return total + math.hypot(n, math.pi) + math.pow(2, -n) + math.isinf(math.inf)


FUNCTIONS = (
    collatz, fibonacci, steps_of_every_sign, int_becomes_float, branches, returns_early,
    never_returns_early, continues, breaks, closures, builtins, of_math,
)  # fmt: skip


@tw.op
def in_a_kernel(function, like):
    y = tw.empty_like(like)
    for i in tw.grid(len(y)):
        y[i] = function(i)
    return y


@tw.op
def on_the_host(function, n):
    return tw.full(1, function(n), tw.float64)


class TestLangControl:
    @pytest.mark.parametrize("function", FUNCTIONS)
    def test_in_a_kernel(self, device, function):
        expected = np.array([function(i) for i in range(13)], float)
        check(device, in_a_kernel, (function, np.zeros(13)), expected)

    def test_arrays_are_carried_and_grow(self, device):
        @tw.op
        def op(x, limit):
            y = tw.empty(x.shape[1:])
            for t in tw.tiles(x.shape[1], size=4):
                total = 0
                for i in range(x.shape[0]):
                    if i % 2 == 0:
                        total = total / 2 + x[i, t, :]
                while tw.any(abs(total) > limit):
                    total = tw.where(abs(total) > limit, total / 2, total)
                y[t, :] = total
            return y

        x = floats(5, 6, 3)
        total = x[0] / 4 + x[2] / 2 + x[4]
        while (abs(total) > 0.3).any():
            total = np.where(abs(total) > 0.3, total / 2, total)
        check(device, op, (x, 0.3), total)

    def test_continue_ends_a_program(self, device):
        def clear(y, i, enabled):
            if enabled:  # noqa: SIM102
                if i > 3:
                    return
            y[i] = 0

        @tw.op
        def op(x):
            y = tw.ones_like(x)
            for i in tw.grid(len(x)):
                if i % 2:
                    continue
                clear(y, i, True)
            return y

        check(device, op, (floats(6),), [0, 1, 0, 1, 1, 1])


@pytest.mark.parametrize(
    "function",
    [branches, returns_early, never_returns_early, closures, builtins, of_math],
)
def test_on_the_host(function):
    for n in range(12):
        assert on_the_host(function, n, out=np.empty(1))[0] == pytest.approx(
            function(n)
        )
