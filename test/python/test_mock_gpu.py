"""The binding's GPU path, on the runtime's mock driver, where kernels do nothing."""

from pathlib import Path

import pytest

from harness import run_python

DRIVER = Path(__file__).parents[2] / "build" / "lib" / "libtilewright_mock_driver.so"

pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason="needs the built C++ tests")

PRELUDE = """
import logging, sys, pytest, tilewright
from mock_gpu import Array
copy, x, y = tilewright.load("copy"), Array(5000), Array(5000)
"""


def run(code, tmp_path):
    settings = {"TILEWRIGHT_DRIVER": str(DRIVER), "TILEWRIGHT_CACHE_DIR": str(tmp_path)}
    return run_python(PRELUDE + code, **settings)


def test_launch_on_the_default_stream(tmp_path):
    code = """
assert copy(x, out=y) is y
tilewright.check()
print(x.stream, y.stream, tilewright._C.counters()["launches"])
"""
    assert run(code, tmp_path) == "1 1 1"


def test_frameworks_do_not_mix(tmp_path):
    code = """
class Other(Array): pass
with pytest.raises(tilewright.ArgumentError) as caught:
    copy(x, out=Other(5000))
print(caught.value)
"""
    assert "'y' must come from Array" in run(code, tmp_path)


def test_tune_returns_trials(tmp_path):
    code = """
trials = copy.tune(x)
(winner,) = [trial for trial in trials if trial.chosen]
tilewright.load("copy", settings=winner.config)(x, out=y)
print(len(trials) > 1, winner.kernel, "BLOCK" in winner.config)
"""
    assert run(code, tmp_path) == "True copy True"


def test_first_use_is_quiet_unless_slow(tmp_path):
    code = """
logging.basicConfig(stream=sys.stdout)
tilewright.set_tuning("first-use")
copy(x, out=y)
print("so far so quiet")
tilewright._tuning._QUIET_SECONDS = 0
copy(Array(50), out=Array(50))
"""
    first, second, *_ = run(code, tmp_path).splitlines()
    assert first == "so far so quiet"
    assert "tuning copy: 1 of" in second


def test_sizes_of_a_product_cause_few_compiles(tmp_path):
    code = """
import numpy, random
draw, matmul = random.Random(0), tilewright.load("matmul")
for _ in range(200):
    m, n, k = (draw.randint(1, 300) for _ in "mnk")
    a, b, c = (Array(*s, dtype=numpy.float16) for s in [(m, k), (k, n), (m, n)])
    matmul(a, b, out=c)
print(tilewright._C.counters()["compiles"])
"""
    assert int(run(code, tmp_path)) <= 30
