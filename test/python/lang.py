"""Calls of Python ops on NumPy arrays, by way of any device."""

import hashlib
import linecache
import math
import textwrap

import numpy as np
import torch

import tilewright as tw
from harness import guarded_outputs, outputs_of

_TOLERANCES = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-12}


def floats(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def ints(low, high, *shape, dtype=np.int32, seed=0):
    rng = np.random.default_rng([seed, *shape])
    return rng.integers(low, high, shape).astype(dtype)


def on(device, arg):
    return torch.tensor(arg, device=device) if isinstance(arg, np.ndarray) else arg


def call(device, op, *args, **keywords):
    """The op's results, as a list of NumPy arrays."""
    with guarded_outputs():
        results = outputs_of(op(*[on(device, arg) for arg in args], **keywords))
    arrays = [result.cpu().numpy() for result in results]
    if device == "cuda":
        torch.cuda.synchronize()
    tw.check()
    return arrays


def assert_same(got, expected, label="", tolerance=None):
    """`expected` is rounded to the dtype of `got` first, as a store would."""
    with np.errstate(all="ignore"):
        expected = np.asarray(expected).astype(got.dtype)
    assert got.shape == expected.shape, label
    if tolerance is None:
        tolerance = _TOLERANCES.get(got.dtype.name, 0)
    if tolerance:
        np.testing.assert_allclose(got, expected, tolerance, tolerance, err_msg=label)
    else:
        np.testing.assert_array_equal(got, expected, label)


def check(device, op, args, expected, tolerance=None):
    """Compares the op, and the op file that it prints, with `expected`.

    Without a GPU, it also checks that the op compiles for one.
    """
    expected = expected if isinstance(expected, tuple) else (expected,)
    results = call(device, op, *args)
    for i, (got, want) in enumerate(zip(results, expected, strict=True)):
        assert_same(got, want, f"result {i}", tolerance)
    if device == "cuda":
        return
    assert ".entry" in op.ptx(*args)
    loaded = tw.load(op.source(*args))
    # The rest were compiled in.
    inputs = [arg for arg in args if type(arg) in (np.ndarray, int, float)]
    again = call(device, loaded, *inputs)
    for got in again:
        assert any(np.array_equal(got, each, equal_nan=True) for each in results)


def define(source, **names):
    """Runs `source` as a notebook runs a cell, and returns the names that it made."""
    source = textwrap.dedent(source)
    path = f"<cell-{hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[path] = len(source), None, source.splitlines(True), path
    names = {"tw": tw, "math": math, "np": np, "__name__": "cell", **names}
    exec(compile(source, path, "exec"), names)
    return names


@tw.op
def _each(namespace, formulas, *tensors):
    results = [tw.empty(shape, dtype) for _, shape, dtype in formulas]
    for _ in tw.grid(1):
        for (formula, _shape, dtype), y in zip(formulas, results, strict=True):
            value = formula(namespace, *[x[...] for x in tensors])
            assert value.dtype == dtype, f"{value.dtype} is not {dtype}"
            assert value.shape == y.shape, "the shape is not NumPy's"
            y[...] = value
    return results


def check_formulas(device, formulas, *arrays, tolerance=None):
    """Each formula takes a namespace, NumPy or tilewright, and then the arrays.

    All of them run in one kernel, and must give NumPy's dtype, shape and values.
    """
    with np.errstate(all="ignore"):
        expected = [np.asarray(formula(np, *arrays)) for formula in formulas]
    # An op has room for only so many tensors.
    for start in range(0, len(formulas), 16):
        batch = list(zip(formulas, expected, strict=True))[start : start + 16]
        plan = tuple((formula, want.shape, want.dtype) for formula, want in batch)
        for got, (formula, want) in zip(
            call(device, _each, tw, plan, *arrays), batch, strict=True
        ):
            line = f"the formula on line {formula.__code__.co_firstlineno}"
            assert_same(got, want, line, tolerance)
        if device == "cpu":
            assert ".entry" in _each.ptx(tw, plan, *arrays)
