"""Where a Python op's source comes from: files as people save them, and notebooks."""

import importlib
import itertools
import linecache
import runpy
import sys

import numpy as np
import pytest

import tilewright as tw

X = np.ones(2, np.float32)
SOURCE = """\
import tilewright as tw

@tw.op
def größe(x):
    "Größe."
    é = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        é[i] = x[i] * (3 if "é" == "\\xe9" else 4)  # naïve
    return é
"""
SAVED = {
    "utf8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "latin1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "form_feed": lambda text: text.replace("\n\n", "\n\f\n").encode(),
    "no_last_newline": lambda text: text.rstrip().encode(),
}
HELPER = "def helper(v):\n    return v * {}\n"
OP = """\
@tw.op
def op(x):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        y[i] = helper(x[i]) + SHIFT
    return y
"""

_cells = itertools.count()


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_it_was_saved(tmp_path, save):
    path = tmp_path / "my öps.py"
    path.write_bytes(save(SOURCE))
    assert runpy.run_path(str(path))["größe"](X).tolist() == [3, 3]

    path = tmp_path / "wrong.py"
    path.write_bytes(save(SOURCE.replace("* (3", "* nope * (3")))
    with pytest.raises(tw.CompileError, match=r"wrong.py:\d:\d+: .*nope") as caught:
        runpy.run_path(str(path))["größe"](X)
    assert "é[i] = x[i] * nope" in str(caught.value)


@pytest.fixture
def cell(monkeypatch):
    """Runs a cell as IPython does, with its text known only to `linecache`."""
    scope = {"tw": tw, "__name__": "__main__"}

    def run(text):
        name = f"<cell-{next(_cells)}>"
        entry = len(text), None, text.splitlines(keepends=True), name
        monkeypatch.setitem(linecache.cache, name, entry)
        exec(compile(text, name, "exec"), scope)
        return scope

    return run


def test_cells_that_are_run_again(cell):
    op = cell(OP)["op"]
    with pytest.raises(tw.CompileError, match=r"<cell-\d+>:5:16: .*helper"):
        op(X)
    cell("SHIFT = 0\n" + HELPER.format(2))
    assert op(X)[0] == 2
    cell(HELPER.format(3))
    assert op(X)[0] == 3
    cell("SHIFT = 10")
    assert op(X)[0] == 13
    assert cell(OP.replace("+", "-"))["op"](X)[0] == -7
    assert op(X)[0] == 13


@pytest.mark.parametrize(
    "helper",
    [
        "if True:\n  def helper(v):\n    return (v *\n2\n)\n  other = 1\n",
        'def helper(v):\n    return v * 2\n# no\n    """\nnever\n"""\n',
        "def helper(\n    v,\n):\n    return v * \\\n2\n",
        "other, helper = (lambda v: v * 3), (lambda v: v * 2)\n",
        "def helper(v): return v * 2\ndef other(v): return v\n",
        "helper = (lambda n: lambda v: v * n)(2)\n",
    ],
)
def test_a_helper_however_it_is_laid_out(cell, helper):
    assert cell(f"SHIFT = 0\n{helper}{OP}")["op"](X)[0] == 2


def test_a_reloaded_module(tmp_path, monkeypatch, cell):
    path = tmp_path / "edited_helpers.py"
    path.write_text(HELPER.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    text = OP.replace("helper", "edited_helpers.helper")
    op = cell(f"import edited_helpers\nSHIFT = 0\n{text}")["op"]
    module = sys.modules.pop("edited_helpers")
    monkeypatch.setitem(sys.modules, "edited_helpers", module)
    assert op(X)[0] == 2
    path.write_text("\n" + HELPER.format(30))
    assert op(X.astype(np.float16))[0] == 2
    importlib.reload(module)
    assert op(X)[0] == 30


def test_an_edit_after_the_import_does_not_reach_the_op(tmp_path):
    path = tmp_path / "op.py"
    path.write_text(SOURCE)
    op = runpy.run_path(str(path))["größe"]
    path.write_text(SOURCE.replace("(3", "(50"))
    assert op(X)[0] == 3


def test_a_helper_that_was_edited_and_not_reloaded(tmp_path, cell):
    path = tmp_path / "helpers.py"
    path.write_text(HELPER.format(2))
    scope = cell(f"SHIFT = 0\n{OP}")
    scope["helper"] = runpy.run_path(str(path))["helper"]
    path.write_text(HELPER.format(3))
    with pytest.raises(tw.CompileError, match="helper has changed in its file"):
        scope["op"](X)


def test_no_source():
    with pytest.raises(tw.CompileError, match="define it in a file or a notebook"):
        exec(OP, {"tw": tw})
