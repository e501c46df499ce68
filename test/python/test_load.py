"""`tilewright.load`, and calling the op that it returns."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tilewright
from harness import run_python
from sources import ACCUMULATE, AXPY, POWERS, RESIZE
from tilewright import ArgumentError

X = np.arange(40, dtype=np.float32)
SAMPLES = Path(__file__).parents[1] / "aot" / "v1"
FILL = """
tile.op @fill<T in [i64, f32]>(%seed: i64, %size: i64 as N = 1, %small: i32 = 0,
    %real: f64 = 0.0, %either: T = 0) -> (%y: view<N x i64>, %z: optional view<1 x f64>)
    grid(N) {
  store %seed, %y[program_id(0)]
  store %real, %z[0]
}
"""


@pytest.fixture(scope="module")
def axpy():
    return tilewright.load(AXPY)


def test_file_by_path_or_string(tmp_path):
    path = tmp_path / "an op.mlir"
    path.write_text(AXPY)
    for source in (path, str(path)):
        assert (tilewright.load(source)(X) == 2 * X).all()


def test_library_name_ignores_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "copy").mkdir()
    monkeypatch.chdir(tmp_path)
    assert (tilewright.load("copy")(X) == X).all()


def test_bundle(tmp_path):
    package = Path(tilewright._C.__file__).parent
    folders = [package / "bin", package.parents[1] / "bin"]
    tw = shutil.which("tw", path=":".join(map(str, folders))) or shutil.which("tw")
    if tw is None:
        pytest.skip("needs the tw command")
    (tmp_path / "axpy.mlir").write_text(AXPY)
    command = [tw, "aot", "axpy.mlir", "--arch", "sm_90", "--set", "T=f32", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    (file,) = (tmp_path / "out").glob("*.twb")
    for source in (file, file.parent, file.parent / "manifest.json"):
        assert repr(tilewright.load(source)) == repr(tilewright.load(AXPY))
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(tilewright.Error, match=file.name):
        tilewright.load(file)
    file.unlink()
    assert repr(tilewright.load(file.parent)) == repr(tilewright.load(AXPY))


def test_json_that_is_no_manifest():
    with pytest.raises(tilewright.Error, match="it is a tuning file"):
        tilewright.load(SAMPLES / "tuning.json")


def test_names_and_source_that_are_not_utf8(tmp_path):
    odd = os.fsdecode(b"gr\xf6\xdfe")
    folder = shutil.copytree(SAMPLES / "bundle", tmp_path / odd)
    (folder / f"{odd}.mlir").write_text(ACCUMULATE)
    assert tilewright.load(folder).name == "sample"
    for source in (folder / f"{odd}.mlir", f"// {odd}\n{ACCUMULATE}"):
        with pytest.raises(tilewright.DataError, match="must not be negative"):
            tilewright.load(source)(X.copy(), -X)
    with pytest.raises(tilewright.Error, match="cannot read 'gr"):
        tilewright.load(odd)
    with pytest.raises(ArgumentError, match="has no op 'gr"):
        tilewright.load(AXPY, odd)
    with pytest.raises(UnicodeEncodeError):
        tilewright.load(AXPY)(**{odd: X})


def test_missing_file():
    with pytest.raises(tilewright.Error, match=r"absent\.mlir"):
        tilewright.load("absent.mlir")


def test_diagnostic_quotes_the_line(tmp_path):
    path = tmp_path / "broken.mlir"
    path.write_bytes(AXPY.replace("%u + %v,", "%u + %w,").encode() + b"// \xff\n")
    with pytest.raises(tilewright.CompileError, match=r"broken\.mlir:9:") as caught:
        tilewright.load(path)
    assert "store %a * %u + %w" in str(caught.value)


def test_choosing_among_ops():
    assert tilewright.load(POWERS, "powers_backward").name == "powers_backward"
    with pytest.raises(ArgumentError, match="powers_backward"):
        tilewright.load(POWERS)


def test_settings():
    op = tilewright.load(AXPY, settings={"T": "f64", "BLOCK": 64})
    assert (op(X.astype(np.float64)) == 2 * X).all()
    with pytest.raises(ArgumentError, match=r"'x'.*f64.*f32"):
        op(X)
    with pytest.raises(ArgumentError, match="BLOCK"):
        tilewright.load(AXPY, settings={"BLOCK": 5})


def test_repr_shows_the_signature(axpy):
    assert repr(axpy) == (
        "<tilewright.Op axpy(x: T[...N], a: f32 = 2.0, y?: T[...N]) -> (z: T[...N])>"
    )


def test_arguments_by_position_and_name(axpy):
    assert (axpy(X, 3, X) == 4 * X).all()
    assert (axpy(y=X, x=X) == 3 * X).all()
    assert (axpy(X, None, None) == 2 * X).all()


@pytest.mark.parametrize("a", [1, True, np.float32(1), np.int8(1), np.array(1.0)])
def test_kinds_of_scalar(axpy, a):
    assert (axpy(X, a) == X).all()


@pytest.mark.parametrize("seed", [2**63 + 5, np.uint64(2**64 - 1)])
def test_an_i64_takes_any_64_bits(seed):
    out = np.empty(1, np.int64), np.empty(1)
    tilewright.load(FILL)(seed, real=seed, out=out)
    assert (out[0].view(np.uint64)[0], out[1][0]) == (seed, float(seed))


@pytest.mark.parametrize(
    ("name", "value", "rule"),
    [
        ("seed", 2**64, "must fit in 64 bits"),
        ("seed", -(2**63) - 1, "must fit in 64 bits"),
        ("size", 2**63 + 5, "must be from 0 to 2\\^48"),
        ("small", 2**64 - 1, "must fit i32"),
        ("either", 2**63, "must be a float or below 2\\^63"),
    ],
)
def test_integers_that_do_not_fit(name, value, rule):
    with pytest.raises(ArgumentError, match=f"'{name}' .*{rule}, but is {value}"):
        tilewright.load(FILL)(**{"seed": 0, name: value})


def test_op_with_no_input_view_asks_for_out():
    fill, y = tilewright.load(FILL), np.empty(1, np.int64)
    with pytest.raises(ArgumentError, match="pass a tensor for 'y' in out="):
        fill(7)
    assert fill(7, out=(y, None))[0].tolist() == [7]
    assert fill.tune(7) == []


def test_out(axpy):
    x = X.copy()
    assert axpy(x, out=x) is x
    assert (x == 2 * X).all()


def test_several_outputs_and_scratch():
    resize = tilewright.load(RESIZE)
    padded, half = resize(X, 16)
    assert (padded.tolist(), half) == ([*X, *[0] * 8], None)
    again, half = resize(X, 16, out=(padded, True))
    assert again is padded
    assert half.tolist() == X[:20].tolist()


def test_inout_and_data_error():
    accumulate, total = tilewright.load(ACCUMULATE), X.copy()
    assert accumulate(total, X) is None
    assert (total == 2 * X).all()
    with pytest.raises(tilewright.DataError, match="x must not be negative"):
        accumulate(total, -X)


@pytest.mark.parametrize(
    ("pattern", "args", "kwargs"),
    [
        ("'x' is missing", (), {}),
        ("at most 3 arguments, but got 4", (X, 1, X, X), {}),
        ("'x' was given twice", (X,), {"x": X}),
        ("no input named 'b'", (X,), {"b": 1}),
        ("'x' must be a tensor.*float", (1.0,), {}),
        ("'a' must be a number.*list", (X, [1]), {}),
        ("'a' must be a number.*complex", (X, 1j), {}),
        ("'a' must fit in 64 bits", (X, 2**64), {}),
        ("'x'.*complex64", (X.astype(np.complex64),), {}),
        ("'x' cannot share its memory", (X.astype(">f4"),), {}),
        ("'x'.*at most 32 axes", (np.ones((1,) * 33, np.float32),), {}),
        ("'y'.*40.*39", (X, 1, X[1:]), {}),
        ("'out'.*1 outputs, but has 2", (X,), {"out": (X, X)}),
        ("'z'.*overlaps 'x'", (X[1:],), {"out": X[:-1]}),
        ("'z'.*read-only", (X,), {"out": np.frombuffer(bytes(160), np.float32)}),
    ],
)
def test_bad_calls(axpy, pattern, args, kwargs):
    with pytest.raises(ArgumentError, match=pattern):
        axpy(*args, **kwargs)


def test_threads_share_an_op(axpy):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda a: axpy(X, a), range(200)))
    assert all((result == a * X).all() for a, result in enumerate(results))


ENDLESS = {
    "loop": "grid(1) { for %i = 0 to %n { store 1.0, %y[0] } }",
    "empty loop": "grid(1) { for %i = 0 to %n { } }",
    "grid": "grid(N) { %v = iota : tile<64 x i32> %s = reduce add %v store %s, %y[0] }",
    "launches": "{ for %i = 0 to 3000000 { launch @short() -> (%y) } }",
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_ctrl_c_stops_the_interpreter(kind):
    source = f"""
tile.op private @short() -> (%y: view<1 x f32>) grid(1) {{ store 1.0, %y[0] }}
tile.op @endless(%n: i64 as N) -> (%y: view<1 x f32>) {ENDLESS[kind]}"""
    code = f"""
import os, signal, threading, time, numpy, tilewright
op, y = tilewright.load({source!r}), numpy.zeros(1, "f4")
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(60)
try:
    start = time.process_time()
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    op(2**40, out=y)
except KeyboardInterrupt:
    print(time.process_time() - start < 3, tilewright.load("copy")(y).shape)
"""
    assert run_python(code) == "True (1,)"


def test_other_signals_are_handled_and_the_call_goes_on():
    source = """tile.op @wait(%flag: view<1 x i32>) -> (%y: view<1 x i32>) grid(1) {
      %seen = while iter(%v = 0 : i32) eq(%v, 0) {
        %next = load %flag[0] : i32
        yield %next
      }
      store %seen, %y[0]
    }"""
    code = f"""
import signal, numpy, tilewright
op, flag = tilewright.load({source!r}), numpy.zeros(1, "i4")
signal.signal(signal.SIGVTALRM, lambda *_: flag.fill(7))
signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
signal.alarm(60)
print(op(flag))
"""
    assert run_python(code) == "[7]"


def test_thread_with_a_small_stack():
    code = """
import threading, numpy, tilewright
def work():
    x = numpy.ones((2, 3), "f4")
    print(tilewright.load("cov")(x)[0].tolist())
threading.stack_size(128 << 10)
threading.Thread(target=work).start()
"""
    assert run_python(code) == "[[0.0, 0.0], [0.0, 0.0]]"


def test_tuning_mode_is_restored():
    before = tilewright.get_tuning()
    with tilewright.set_tuning("first-use"):
        assert tilewright.get_tuning() == "first-use"
        with tilewright.set_tuning("explicit"):
            assert tilewright.get_tuning() == "explicit"
    assert tilewright.get_tuning() == before
    with pytest.raises(ArgumentError, match="'on'"):
        tilewright.set_tuning("on")


def test_tuning_on_the_cpu_only_checks(axpy):
    assert axpy.tune(X, a=1.0) == []
    with pytest.raises(ArgumentError, match="'y'"):
        axpy.tune(X, y=X[1:])
