"""Random Python ops, against NumPy.

TILEWRIGHT_RANDOM_OPS sets the seeds, as a count or as `first:stop`.
"""

import os
import random
import runpy

import numpy as np
import pytest

import tilewright as tw
from lang import assert_same, call, define
from random_ops import Generator, expected

SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_RANDOM_OPS", "16").split(":")))


class TestLangRandom:
    @pytest.mark.parametrize("seed", SEEDS)
    def test_against_numpy(self, device, seed, tmp_path):
        generator = Generator(seed)
        source, args = generator.source(), generator.arguments()
        path = tmp_path / "random_op.py"
        path.write_text(f"import tilewright as tw\n\n\n@tw.op\n{source}")
        op = runpy.run_path(str(path))["op"]
        results = expected(source, args)
        for each in [op] if device == "cuda" else [op, tw.load(op.source(*args))]:
            for got, want in zip(call(device, each, *args), results, strict=True):
                assert_same(got, want, source, tolerance=0)
        if device == "cpu" and seed % 4 == 0:
            assert ".entry" in op.ptx(*args)


def random_view(rng):
    """An expression for a view of `x`, which has three axes of 3 or more."""
    bounds = ["", "", "0", "1", "2", "9", "-1", "-2", "-9", "n", "-n", "n - 2"]
    view = "x"
    for _ in range(rng.randint(1, 3)):
        cuts = [f"{rng.choice(bounds[:5])}:{rng.choice(bounds)}", ":", ":"]
        cuts[1] = rng.choice([":", f"{rng.choice(bounds)}:"])
        rng.shuffle(cuts)
        order = tuple(rng.sample(range(3), 3))
        view = rng.choice(
            [f"{view}[{', '.join(cuts)}]", f"xp.permute_dims({view}, {order})"]
        )
    if "[" not in view:
        return view + rng.choice(["[n]", "[:, -1]", "[1, :, -n]", "[..., n - 3].T"])
    merged = f"{view}.reshape({view}.shape[0] * {view}.shape[1], {view}.shape[2])"
    return rng.choice([view, f"{view}.mT", f"{view}.flatten()", merged, merged + ".T"])


@pytest.mark.parametrize("seed", SEEDS)
def test_views_on_the_host(seed):
    rng = random.Random(seed)
    view, n = random_view(rng), rng.randrange(3)
    names = define(f"""
        def view(xp, x, n):
            return {view}

        @tw.op
        def op(xp, x, n):
            source = view(xp, x, n)
            y, z = tw.empty(source.shape, x.dtype), tw.zeros_like(x)
            target = view(xp, z, n)
            for t in tw.tiles(source.shape[0], size=4):
                y[t] = target[t] = source[t]
            return y, z
    """)
    x = np.arange(1, 61).reshape(3, 4, 5)
    y, z = call("cpu", names["op"], tw, x, n)
    picked = names["view"](np, x, n)
    assert_same(y, picked, view)
    assert_same(z, x * np.isin(x, picked), view)
