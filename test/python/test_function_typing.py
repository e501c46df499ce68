"""A user's file of ops passes mypy and ruff, with annotations or without."""

import importlib.util
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PACKAGE = Path(__file__).parents[2] / "python"
ANNOTATED = """\
from typing import Annotated

import tilewright as tw

Matrix = Annotated[tw.Tensor, "float32[M, K]"]


def softmax(s: tw.Tensor) -> tw.Tensor:
    e = tw.exp(s - tw.max(s, axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@tw.op(settings={"warps": 4})
def scores(
    x: Matrix, w: Annotated[tw.Tensor, "[N, K]"], bias: tw.Tensor | None, by: float
) -> tw.Tensor:
    (rows, depth), columns = x.shape, w.shape[0]
    y = tw.empty((rows, columns), dtype=x.dtype)
    for m, n in tw.grid(tw.tiles(rows), tw.tiles(columns)):
        acc = tw.zeros((m, n))
        for k in tw.tiles(depth):
            acc += x[m, k] @ w[n, k].T
        if bias is not None:
            acc += bias[n]
        y[m, n] = tw.where(n.index < columns, by * acc, 0).astype(tw.float32)
    for m in tw.tiles(rows):
        y[m, :] = softmax(y[m, :])
    return y


def show() -> str:
    return scores.name + scores.source()
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "annotated.py").write_text(ANNOTATED)
    plain = Path(__file__).with_name("function_ops.py").read_text()
    (tmp_path / "plain.py").write_text(plain)
    return tmp_path


def check(folder, tool, *words):
    if importlib.util.find_spec(tool) is None:
        pytest.skip(f"needs {tool}")
    done = subprocess.run(
        [sys.executable, "-m", tool, *words],
        cwd=folder,
        env={**os.environ, "MYPYPATH": str(PACKAGE), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_mypy(files):
    (files / "plain.py").write_text(
        "# mypy: allow-untyped-defs, allow-untyped-calls\n"
        + (files / "plain.py").read_text()
    )
    # Reading PyTorch's types would take a minute.
    quick = "--no-site-packages", "--follow-imports=silent"
    check(files, "mypy", "--strict", *quick, "annotated.py", "plain.py")


def test_ruff(files):
    check(files, "ruff", "check", "--isolated", "--select=B,E,F,UP,RUF", ".")


def test_the_annotated_op_runs(files):
    op, x = runpy.run_path(str(files / "annotated.py"))["scores"], np.ones((2, 4), "f4")
    assert op(x, x, None, 1).tolist() == [[0.5, 0.5]] * 2
