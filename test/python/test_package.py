"""What importing the package brings in, and its manual."""

import re
import runpy
from pathlib import Path

import pytest

from harness import run_python


def test_import_leaves_pytorch_alone():
    code = """
import sys, numpy, tilewright
y = tilewright.load("rms_gate_norm")(numpy.ones((1, 2), "f4"), 0, 0)
print(y.tolist(), "torch" in sys.modules)
"""
    assert run_python(code) == "[[0.5, 0.5]] False"


def test_ops_work_without_pytorch():
    code = """
import sys
sys.modules["torch"] = None
import numpy, tilewright
print(tilewright.ops.repeat_interleave(numpy.arange(2, dtype="u1"), 2).tolist())
"""
    assert run_python(code) == "[0, 0, 1, 1]"


def test_first_use_inside_torch_compile():
    code = """
import torch, tilewright
def model(x):
    return tilewright.ops.rms_gate_norm(x, 0.0, 0.0)
print(torch.compile(model, fullgraph=True, backend="eager")(torch.ones(2)).tolist())
"""
    assert run_python(code) == "[0.5, 0.5]"


@pytest.mark.parametrize("imports", ["tilewright, triton", "triton, tilewright"])
def test_triton_compiles_in_the_same_process(imports, tmp_path):
    """Each brings its own LLVM. Neither needs a GPU to compile."""
    pytest.importorskip("triton")
    code = f"""
import {imports}, numpy
from triton.backends.compiler import GPUTarget
from triton_peers import two_passes
op = tilewright.load("rms_gate_norm")
types = ["*fp32", "*fp32", "fp32", "fp32", "i32", "constexpr"]
signature = dict(zip(two_passes.arg_names, types))
source = triton.compiler.ASTSource(two_passes, signature, {{"COLUMNS": 128}})
kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32))
print(".entry" in kernel.asm["ptx"], op(numpy.ones(1, "f4"), 0, 0))
"""
    assert run_python(code, TRITON_CACHE_DIR=str(tmp_path)) == "True [0.5]"


def test_the_manuals_examples_run(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(examples) >= 3
    # An op needs a file to read its source from.
    (tmp_path / "manual.py").write_text("\n".join(examples))
    runpy.run_path(str(tmp_path / "manual.py"))
