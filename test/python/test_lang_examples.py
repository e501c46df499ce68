"""examples/python_ops.py, and the examples in docs/python-ops.md."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import tilewright as tw
from lang import call, check, define, floats, ints

ROOT = Path(__file__).parents[2]
OPS = runpy.run_path(str(ROOT / "examples/python_ops.py"), run_name="python_ops")
MANUAL = ROOT / "docs/python-ops.md"


class TestLangExamples:
    def test_rms_gate_norm(self, device):
        x = floats(37, 50)
        r = np.sqrt((x * x).mean(1, keepdims=True))
        expected = x / (1 + np.exp(-(0.5 * r + 0.25)))
        check(device, OPS["rms_gate_norm"], (x, 0.5, 0.25), expected)

    def test_layer_norm(self, device):
        x, weight, bias = floats(37, 50), floats(50), floats(50, seed=1)
        y = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        check(device, OPS["layer_norm"], (x, weight), y * weight)
        check(device, OPS["layer_norm"], (x, weight, bias), y * weight + bias)

    def test_column_sum(self, device):
        x = floats(19, 70, dtype="float16")
        check(device, OPS["column_sum"], (x,), x.sum(0, dtype="float32"))

    def test_embedding(self, device):
        ids, table = ints(-2, 12, 45), floats(10, 24)
        inside = ((ids >= 0) & (ids < 10))[:, None]
        check(device, OPS["embedding"], (ids, table), table[ids % 10] * inside)

    def test_linear_relu(self, device):
        x, w, bias = [floats(*s, dtype="float16") for s in [(33, 72), (20, 72), (20,)]]
        expected = (x.astype("float32") @ w.T + bias).clip(0)
        check(device, OPS["linear_relu"], (x, w, bias), expected)

    def test_scale_by_largest(self, device):
        x = floats(1500)
        check(device, OPS["scale_by_largest"], (x,), x / abs(x).max())
        with pytest.raises(tw.ArgumentError, match="x is empty"):
            call(device, OPS["scale_by_largest"], floats(0))

    def test_matmul(self, device):
        a, b = floats(21, 32, dtype="float16"), floats(32, 19, dtype="float16")
        check(device, OPS["matmul"], (a, b), a.astype("float32") @ b)

    @pytest.mark.parametrize("causal", [False, True])
    def test_attention(self, device, causal):
        q, k, v = [floats(1, 2, 24, 16, dtype="float16", seed=i) for i in range(3)]
        e = np.exp(q.astype("float32") @ k.mT / 4)
        e = np.tril(e) if causal else e
        expected = e / e.sum(-1, keepdims=True) @ v
        check(device, OPS["attention"], (q, k, v, causal), expected)


def test_the_manual_runs():
    """Each example ends in a check of its own."""
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        assert "\nassert " in block
        define(block)


def test_the_manual_lists_every_function():
    listed = set(
        re.findall(r"\w+", " ".join(re.findall("`(.+?)`", MANUAL.read_text())))
    )
    for module in (
        "creation",
        "dtypes",
        "elementwise",
        "kernels",
        "reductions",
        "shapes",
    ):
        assert set(getattr(tw._lang, module).__all__) - listed <= {"DType"}
