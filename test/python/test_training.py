"""examples/train_llm.py, with its tiny model."""

import json
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_llm.py"


@pytest.fixture(scope="module")
def example():
    pytest.importorskip("transformers")
    return runpy.run_path(str(EXAMPLE))


@pytest.mark.parametrize("model", ["llama", "qwen3"])
def test_losses_follow_those_of_an_earlier_call(example, model, tmp_path, monkeypatch):
    path = tmp_path / "runs.json"
    flags = ["--tiny", "--steps", "30", "--model", model, "--json", str(path)]
    for name in ("eager", "tilewright"):
        monkeypatch.setattr(sys, "argv", [EXAMPLE.name, *flags, "--only", name])
        assert example["main"]() == 0
    ours = json.loads(path.read_text())["runs"]["tilewright"]
    assert len(ours["losses"]) == 30
    assert 0 < ours["gap"] <= example["TOLERANCE"]


def test_wrong_runs_are_noticed(example):
    def fault(losses, eager):
        return example["judge"](losses, eager)[1]

    assert fault([4.0, 2.0], [4.0, 2.01]) == ""
    assert "strays" in fault([4.0, 2.0], [4.0, 2.2])
    assert "strays" in fault([4.0, float("nan")], [4.0, 2.0])
    assert "learn" in fault([4.0, 4.0], [4.0, 4.0])
