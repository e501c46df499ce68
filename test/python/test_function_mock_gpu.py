"""A Python op's tuning and disk cache, on the mock driver."""

import pytest

from harness import run_python
from test_mock_gpu import DRIVER

pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason="needs the built C++ tests")

FILE = """
import tilewright as tw

SHIFT = 1

def helper(v):
    return v * 2

@tw.op
def op(x, *, flip=False):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0], size=(256, 1024)):
        y[i] = helper(x[i]) + SHIFT
    return y
"""


def run(folder, code, file=FILE):
    (folder / "ops.py").write_text(file)
    prelude = f"""
import runpy, tilewright as tw
from mock_gpu import Array
op, x, y = runpy.run_path({str(folder / "ops.py")!r})["op"], Array(5000), Array(5000)
def count(name):
    return tw._C.counters()[name]
"""
    settings = {"TILEWRIGHT_DRIVER": str(DRIVER), "TILEWRIGHT_CACHE_DIR": str(folder)}
    return run_python(prelude + code, **settings)


def test_the_disk_cache_notices_an_edit(tmp_path):
    code = "op(x, out=y); print(count('compiles'), count('launches'))"
    files = FILE, FILE, FILE.replace("* 2", "* 3"), FILE.replace("= 1\n", "= 4\n"), FILE
    counts = [run(tmp_path, code, file) for file in files]
    assert counts == ["1 1", "0 1", "1 1", "1 1", "0 1"]


def test_a_constant_that_comes_back_compiles_nothing(tmp_path):
    code = """
for op.__wrapped__.__globals__["SHIFT"] in (1, 2, 1, 2):
    op(x, out=y)
    print(count("compiles"), end="")
"""
    assert run(tmp_path, code) == "1222"


def test_a_winner_serves_later_processes_and_as_settings(tmp_path):
    code = """
trials = op.tune(x, flip=True, out=y)
(winner,) = [trial for trial in trials if trial.chosen]
fixed = tw.op(op, settings=winner.config).explain(x.host)
print(len(trials) > 1, all(f"{k}={v}" in fixed for k, v in winner.config.items()))
"""
    assert run(tmp_path, code) == "True True"
    code = "tw.set_tuning('first-use'); op(x, out=y); print(count('tunings'))"
    assert run(tmp_path, code) == "0"
    assert run(tmp_path, code, FILE.replace("* 2", "* 3")) == "1"


def test_a_warm_call_exports_each_tensor_once(tmp_path):
    code = """
class Counted(Array):
    exports = 0
    def __dlpack__(self, stream, max_version=None):
        self.exports += 1
        return super().__dlpack__(stream)
op(x, out=y)
x, y = Counted(7), Counted(7)
op(x, out=y)
print(x.exports, y.exports)
"""
    assert run(tmp_path, code) == "1 1"
