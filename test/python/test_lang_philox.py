"""Random numbers, against Philox in plain Python."""

import numpy as np
import pytest

import tilewright as tw
from lang import call, check

_WORD = 2**32 - 1


def philox(counter, key):
    (a, b, c, d), (k, m) = counter, key
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b = second >> 32 ^ b ^ k, second & _WORD
        c, d = first >> 32 ^ d ^ m, first & _WORD
        k, m = k + 0x9E3779B9 & _WORD, m + 0xBB67AE85 & _WORD
    return a, b, c, d


def halves(number):
    return number & _WORD, number >> 32 & _WORD


def test_the_reference_gives_the_published_answers():
    """From the known-answer tests of Random123."""
    assert philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert philox(
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)
    ) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


@tw.op
def draws(seeds, count, size):
    uniform, normal = tw.empty(count), tw.empty(count)
    dice = tw.empty(count, tw.int64)
    for t in tw.tiles(count, size=size):
        seed = seeds[0]
        uniform[t] = tw.random.uniform(seed, t.index)
        normal[t] = tw.random.normal(seed, t.index, stream=1)
        dice[t] = tw.random.integers(seed, t.index, 1, 7, stream=2)
    return uniform, normal, dice


class TestLangPhilox:
    @pytest.mark.parametrize(
        ("seed", "start", "stream"), [(0, 0, 0), (-5, 2**40 + 1, 3), (2**62, -7, -1)]
    )
    def test_bits(self, device, seed, start, stream):
        @tw.op
        def op(like, seed, start, stream):
            y = tw.empty_like(like)
            for t in tw.tiles(50):
                y[t] = tw.random.bits(seed, start + t.index, stream=stream)
            return y

        words = [
            philox((*halves(at // 4), *halves(stream)), halves(seed))[at % 4]
            for at in range(start, start + 50)
        ]
        expected = np.uint32(words).view(np.int32)
        check(device, op, (np.zeros_like(expected), seed, start, stream), expected)

    def test_the_tile_size_changes_nothing(self, device):
        small, large = (
            call(device, draws, np.array([7]), 1000, (size,)) for size in (6, 512)
        )
        for first, second in zip(small, large, strict=True):
            np.testing.assert_array_equal(first, second)

    def test_distributions(self, device):
        count = 60000
        uniform, normal, dice = call(device, draws, np.array([1]), count, (1024,))
        error = 4 / count**0.5
        assert 0 <= uniform.min() < uniform.max() < 1
        assert abs(np.sort(uniform) - np.arange(count) / count).max() < error / 2
        for power, moment, spread in (1, 0, 1), (2, 1, 2**0.5), (4, 3, 96**0.5):
            assert abs((normal**power).mean() - moment) < spread * error
        assert np.unique(dice).tolist() == [1, 2, 3, 4, 5, 6]
        assert abs(np.bincount(dice)[1:] / count - 1 / 6).max() < error / 2
        others = [uniform[1:], normal[1:], dice[1:], uniform[:-1], normal[:-1]]
        assert abs(np.corrcoef(others) - np.eye(5)).max() < error
