"""Copies and pickles of ops, and of modules that hold them."""

import copy
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

import test_register
import tilewright
from harness import run_python
from sources import AXPY, POWERS
from tilewright import load, register


def powers(name, **options):
    forward, backward = (load(POWERS, op) for op in ("powers", "powers_backward"))
    return register(name, forward, backward=backward, **options)


def test_copies_of_a_module():
    module, x = torch.nn.Module(), torch.ones(3)
    module.bare = load(AXPY, settings={"T": "f32"})
    module.registered = register("copies::axpy", module.bare)
    for clone in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert clone.bare(x).tolist() == clone.registered(x).tolist() == [2] * 3
        with pytest.raises(tilewright.ArgumentError, match="f32"):
            clone.bare(x.double())
    assert copy.copy(module.bare) is module.bare


def test_another_process_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("axpy.mlir").write_text(AXPY)
    ops = {
        "text": load(AXPY),
        "path": load("axpy.mlir", line_info=True),
        "library": load("rms_gate_norm", "rms_gate_norm"),
        "registered": powers("pickled::powers", autocast="lower"),
        "with_lambdas": test_register.scale,
        "local": powers("pickled::local", save=_local_function()),
        "function": tilewright.ops.geglu,
        "module": tilewright.nn.RMSGateNorm(0.0, 0.0),
    }
    Path("ops").write_bytes(pickle.dumps({k: pickle.dumps(v) for k, v in ops.items()}))
    monkeypatch.chdir(tmp_path.parent)
    code = f"""
import pickle, pytest, torch, tilewright
ops = pickle.load(open({str(tmp_path / "ops")!r}, "rb"))
op, x = lambda name: pickle.loads(ops[name]), torch.tensor([2.0])
print(op("text")(x).item(), op("path")(x).item(), op("library")(x, 0, 0).item())
print(op("with_lambdas")(x).item(), op("module")(x).item())
print(op("function") is tilewright.ops.geglu)
print(torch.autograd.grad(op("registered")(x.requires_grad_())[1], x)[0].item())
with pytest.raises(tilewright.Error, match="pickled::local.*register"):
    op("local")
"""
    assert run_python(code) == "4.0 4.0 1.0\n6.0 1.0\nTrue\n12.0"


def _local_function():
    return lambda inputs, outputs: inputs


def test_bundle(tmp_path, monkeypatch):
    package = Path(tilewright._C.__file__).parent
    folders = [package / "bin", package.parents[1] / "bin"]
    tw = shutil.which("tw", path=":".join(map(str, folders))) or shutil.which("tw")
    if tw is None:
        pytest.skip("needs the tw command")
    monkeypatch.chdir(tmp_path)
    Path("axpy.mlir").write_text(AXPY)
    command = [tw, "aot", "axpy.mlir", "--arch", "sm_90", "--set", "T=f32", "-o", "out"]
    subprocess.run(command, check=True)
    ops = [load("out"), load(*Path("out").glob("*.twb"))]
    monkeypatch.chdir(tmp_path.parent)
    code = f"import pickle; print(pickle.loads({pickle.dumps(ops)!r}))"
    assert run_python(code) == repr(ops)
