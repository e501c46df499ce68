"""tw's commands on `file.py:name`."""

import json
import re

import numpy as np
import pytest

OPS = """\
from typing import Annotated

import tilewright as tw
from helpers import grow


@tw.op
def scale(x, /, by=2.0, bias=None, *, flip=False):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        v = grow(x[i]) * by + (0 if bias is None else bias[i])
        y[i] = -v if flip else v
    return y


@tw.op(settings={"warps": 2}, line_info=True)
def sums(x: Annotated[tw.Tensor, "float16[M, N]"], shift: float):
    total = tw.empty((x.shape[0],), dtype=tw.float32)
    for rows in tw.tiles(x.shape[0]):
        total[rows] = tw.sum(x[rows, :].astype(tw.float32), axis=1) + shift
    return total


if __name__ == "__main__":
    raise SystemExit("this is not for tw to run")
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "ops.py").write_text(OPS)
    (tmp_path / "helpers.py").write_text("def grow(v):\n    return v + 1\n")


def test_compile_with_flags(tw):
    ptx = tw("compile ops.py:scale --arg x=bfloat16[N] --line-info").stdout
    assert ".entry tw_scale" in ptx and "bf16" in ptx
    assert re.search(r'\.file\s+\d+ "(\./)?ops.py"', ptx)
    assert re.search(r"\.loc\s+\d+ 12 ", ptx)
    assert ".loc" not in tw("compile ops.py --op scale --arg x=f32[N]").stdout


def test_annotations_and_the_ops_own_settings(tw):
    text = tw("explain ops.py:sums --set N=512").stdout
    assert "warps=2" in text and "ops.py:20: total[rows] = tw.sum" in text
    assert "warps=8" in tw("explain ops.py:sums --set N=512,warps=8").stdout
    assert ".loc" in tw("compile ops.py:sums").stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", [2, 4, 6]),
        ("--in by=3 --in bias=x.npy", [3, 7, 11]),
        ("--arg by=0.5 --arg flip=True", [-0.5, -1, -1.5]),
        ("--arg by=float --in by=inf", [np.inf] * 3),
    ],
)
def test_run(tw, flags, expected):
    np.save(tw.folder / "x.npy", np.arange(3, dtype=np.float16))
    tw(f"run ops.py:scale --in x=x.npy --out y=y.npy {flags}")
    y = np.load(tw.folder / "y.npy")
    assert (y.dtype, y.tolist()) == (np.float16, expected)


def test_run_makes_up_inputs(tw):
    tw("run ops.py:sums --in x=ones:1x5 --in shift=2 --out total=a.npy")
    tw("run ops.py:sums --in x=ones --random --set M=1,N=6 --out total=b.npy")
    assert [np.load(tw.folder / name).tolist() for name in ("a.npy", "b.npy")] == [
        [7]
    ] * 2


def test_tune_bench_and_a_tuned_bundle(mock):
    call = "ops.py:sums --set M=64,N=256"
    mock(f"tune {call} -o tuning.json")
    assert json.loads(mock(f"bench {call} --json --rounds 1").stdout)
    assert "1 tuning results" in mock(f"aot {call} --tuning tuning.json -o out").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "compile ops.py",
            "has several ops; name one, as in ops.py:NAME, of scale, sums",
        ),
        ("compile ops.py:nope", "has no op named 'nope'"),
        ("compile helpers.py", "has no op; mark one with @tilewright.op"),
        ("compile missing.py:op", "cannot read 'missing.py'"),
        ("compile ops.py:scale", "nothing says what 'x' is"),
        ("compile ops.py:scale --arg x=f33[N]", "--arg x must be a tensor such as"),
        ("compile ops.py:sums --arg y=int", "the parameters are x, shift"),
        ("compile ops.py:sums --arg x=f32[M,N]", "'x' must be float16[M, N]"),
        ("compile ops.py:scale --arg x=f32[]", "ops.py:10:"),
        ("compile copy --arg x=f32[N]", "--arg is for an op in Python"),
        ("run ops.py:scale --in x=random", "give a shape"),
        ("run ops.py:scale --in x=ones:2 --in flip=true", "with --arg"),
    ],
)
def test_mistakes(tw, line, message):
    error = tw.error(line)
    assert message in error and "Traceback" not in error


@pytest.mark.parametrize(
    ("text", "message"),
    [("1 / 0", 'File "bad.py", line 1'), ("raise SystemExit", "Python ended while")],
)
def test_a_file_that_does_not_finish(tw, text, message):
    (tw.folder / "bad.py").write_text(text)
    error = tw.error("compile bad.py")
    assert message in error and "runpy" not in error


def test_no_python(tw):
    tw.env["TILEWRIGHT_PYTHON"] = "./absent"
    assert "name a Python in TILEWRIGHT_PYTHON" in tw.error("compile ops.py:sums")
