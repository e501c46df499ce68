import runpy
from pathlib import Path

import pytest
import torch

import reference
import tilewright
from harness import check, every_float, randn
from tutorial_reference import FORMULAS, op, python_op

ROOT = Path(__file__).resolve().parents[2]


def check_example(name, shapes, dtype, device, layout="dense"):
    def make():
        return [randn(shape, dtype, device, layout, grad=False) for shape in shapes]

    for ours in op(name), python_op(name):
        check(ours, FORMULAS[name], make, layout=layout)


class TestTutorial:
    @every_float
    def test_add(self, device, dtype):
        check_example("add", [(3001,)] * 2, dtype, device, "strided")

    @every_float
    @pytest.mark.parametrize("shape", [(2, 5, 100), (2, 50257)], ids=str)
    def test_softmax(self, device, dtype, shape):
        check_example("softmax", [shape], dtype, device)

    @every_float
    def test_layer_norm(self, device, dtype):
        check_example("layer_norm", [(7, 1000), (1000,), (1000,)], dtype, device)

    @every_float
    @pytest.mark.parametrize("depth", [136, 75])
    def test_linear_relu(self, device, dtype, depth):
        shapes = [(130, depth), (264, depth), (264,)]
        check_example("linear_relu", shapes, dtype, device)

    @pytest.mark.parametrize(("length", "depth"), [(300, 64), (129, 128), (40, 80)])
    def test_attention(self, device, length, depth):
        check_example("attention", [(2, 2, length, depth)] * 3, torch.bfloat16, device)

    def test_attention_formula(self, device):
        made = runpy.run_path(str(ROOT / "examples/tutorial/attention_formula.py"))
        args = [
            randn((1, 2, 200, 32), torch.float32, device, grad=False) for _ in "qkv"
        ]
        for modify, options in [
            ("causal", {"is_causal": True}),
            ("capped_window", {"window": 1024, "softcap": 50}),
        ]:
            found = made["attention_formula"](*args, made[modify])
            torch.testing.assert_close(found, reference.attention(*args, **options))

    def test_column_sum(self, device):
        x = torch.randint(-9, 9, (700, 75), device=device).bfloat16()
        assert torch.equal(python_op("column_sum")(x), x.float().sum(0))

    def test_histogram(self, device):
        x = torch.tensor([-1, 0, 0.3, 0.5, 0.99, 1, torch.nan, torch.inf] * 500)
        counts = python_op("histogram")(x.to(device), 4, 0.0, 1.0)
        assert counts.tolist() == [500, 500, 500, 500]
        with pytest.raises(tilewright.ArgumentError, match="from 1 to 0 is empty"):
            python_op("histogram")(x.to(device), 4, 1.0, 0.0)
