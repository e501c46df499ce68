"""Operators and functions of each element, and the dtypes that they give."""

import math

import numpy as np
import pytest
import torch

import tilewright as tw
from lang import assert_same, call, check, check_formulas, floats, ints

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 1e-3, 30, -30, 88.9, 1e4]
SPECIAL += [math.inf, -math.inf, math.nan]

UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh exp exp2 expm1 floor
    isfinite isinf isnan log log1p log2 log10 logical_not negative positive reciprocal
    round sign sin sinh sqrt square tan tanh trunc"""
BINARY = """add atan2 divide equal greater greater_equal hypot less less_equal logaddexp
    logical_and logical_or logical_xor maximum minimum multiply not_equal pow
    subtract"""
INTEGRAL = """add bitwise_and bitwise_or bitwise_xor floor_divide maximum minimum
    multiply remainder subtract"""


@tw.op
def apply(functions, *tensors):
    y = tw.empty((len(functions), tensors[0].shape[0]), tensors[0].dtype)
    for t in tw.tiles(tensors[0].shape[0], size=128):
        for i, function in enumerate(functions):
            y[i, t] = function(*[x[t] for x in tensors])
    return y


def compare(device, references, *arrays, tolerance=None):
    """`references` has the NumPy function for each name of ours."""
    functions = tuple(getattr(tw, name) for name in references)
    (rows,) = call(device, apply, functions, *arrays)
    wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in arrays]
    for row, (name, reference) in zip(rows, references.items(), strict=True):
        with np.errstate(all="ignore"):
            assert_same(row, reference(*wide), name, tolerance)
    if device == "cpu" and arrays[0].dtype.itemsize == 4:
        assert ".entry" in apply.ptx(functions, *arrays)


def of_numpy(names):
    return {name: getattr(np, name) for name in names.split()}


def pairs(values, dtype):
    return [x.ravel().astype(dtype) for x in np.meshgrid(values, values)]


every_float = pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])


class TestLangElementwise:
    @every_float
    def test_unary(self, device, dtype):
        x = np.concatenate([SPECIAL, floats(150)]).astype(dtype)
        others = {
            "erf": np.vectorize(math.erf),
            "rsqrt": lambda x: 1 / np.sqrt(x),
            "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
            "sinpi": lambda x: np.sin(np.pi * (x % 2)),
            "cospi": lambda x: np.cos(np.pi * (x % 2)),
        }
        compare(device, of_numpy(UNARY) | others, x)

    @every_float
    def test_binary(self, device, dtype):
        compare(device, of_numpy(BINARY), *pairs(SPECIAL, dtype))

    def test_signs_and_remainders_of_floats(self, device):
        a, b = pairs([0.0, -0.0, 1, -1, 0.1, -0.1, 7.5, -3, 1e4], "float32")
        compare(device, of_numpy("copysign floor_divide remainder"), a, b)
        compare(device, of_numpy("signbit"), a)

    def test_approximations(self, device):
        x = np.linspace(0.1, 3, 50, dtype=np.float32)
        exact = of_numpy("cos exp exp2 log sin tanh")
        compare(device, {f"fast_{n}": f for n, f in exact.items()}, x, tolerance=1e-3)
        compare(device, {"fast_divide": np.divide}, x, x + 1)

    @pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
    def test_integers(self, device, dtype):
        limits = np.iinfo(dtype)
        a, b = pairs([0, 1, -1, 2, 7, -7, 100, limits.max, limits.min + 1], dtype)
        compare(device, of_numpy(INTEGRAL) | {"cdiv": lambda a, b: -(-a // b)}, a, b)

    def test_operators(self, device):
        formulas = [
            lambda xp, x, n: xp.clip(x, -0.5, 0.5) + xp.clip(x, None, 0),
            lambda xp, x, n: xp.where(n > 0, x, 0) ** 2 + 2**x - x**3,
            lambda xp, x, n: x // 0.25 + x % -0.75 + 1 / x,
            lambda xp, x, n: n // 3 + n % -3 + n**3 - abs(n),
            lambda xp, x, n: (n << 2) ^ (n >> 1) | ~n & 0xFF,
            lambda xp, x, n: xp.bitwise_left_shift(n, 3) + xp.bitwise_right_shift(n, 2),
            lambda xp, x, n: xp.bitwise_invert(n) + xp.sign(n) + xp.trunc(n),
            lambda xp, x, n: ~((x > 0) & (n < 0)) ^ ((x < 1) | (n == 2)),
            lambda xp, x, n: (x * 10).astype(xp.int16),
            lambda xp, x, n: xp.astype(n, bool),
            lambda xp, x, n: n.astype(float) + n.astype(int),
            lambda xp, x, n: xp.isnan(n) | xp.isinf(n) | ~xp.isfinite(n),
        ]
        check_formulas(device, formulas, floats(40), ints(-9, 9, 40))

    def test_a_number_beyond_the_dtype_of_an_array(self, device):
        @tw.op
        def op(x, n):
            y = tw.empty((5, x.shape[0]), x.dtype)
            for t in tw.tiles(x.shape[0]):
                v = x[t]
                rows = tw.clip(v, 0, 255), tw.minimum(v, n), v // n, v < n, v == 200
                for i, row in enumerate(rows):
                    y[i, t] = row
            return y

        x = np.arange(-128, 128)
        expected = np.stack([x.clip(0), x, x // 1000, x < 1000, x == 200])
        check(device, op, (x.astype(np.int8), 1000), expected)

    def test_fma_and_bitcast(self, device):
        x = floats(20)
        functions = (
            lambda v: tw.fma(v, v, -(v * v)) * 2**24,
            lambda v: tw.bitcast(tw.bitcast(v, tw.int32) & 0x7FFFFFFF, tw.float32),
        )
        lost = x.astype(np.float64) ** 2 - x * x
        check(device, apply, (functions, x), np.stack([lost * 2**24, abs(x)]))

    def test_bfloat16(self, device):
        x = torch.randn(300, device=device).bfloat16()
        y = apply((tw.exp, tw.sinh, tw.signbit, lambda v: v * 0.5 + 1), x)
        expected = torch.stack([x.exp(), x.sinh(), x.signbit(), x * 0.5 + 1])
        torch.testing.assert_close(y, expected)


@tw.op
def dtype_of(formula, a, b, expected):
    y = tw.zeros(1, tw.bool)
    for _ in tw.grid(1):
        y[0] = formula(a(1), b(1)).dtype == expected
    return y


@pytest.mark.parametrize(
    ("formula", "a", "b", "expected"),
    [
        (tw.add, tw.int8, tw.int32, tw.int32),
        (tw.add, tw.int64, tw.float16, tw.float16),
        (tw.add, tw.float16, tw.bfloat16, tw.float32),
        (tw.add, tw.float32, tw.float64, tw.float64),
        (tw.add, tw.bool, tw.int8, tw.int8),
        (tw.add, tw.bool, tw.bool, tw.int64),
        (tw.divide, tw.int8, tw.int64, tw.float32),
        (tw.divide, tw.float16, tw.int32, tw.float16),
        (tw.maximum, tw.bool, tw.bool, tw.bool),
        (tw.hypot, tw.int8, tw.bfloat16, tw.bfloat16),
        (lambda a, b: a * 2.5, tw.float16, tw.bool, tw.float16),
        (lambda a, b: a * 2.5, tw.int64, tw.bool, tw.float32),
        (lambda a, b: a + 1, tw.int8, tw.bool, tw.int8),
        (lambda a, b: tw.exp(a), tw.int8, tw.bool, tw.float32),
        (lambda a, b: tw.sum(a[None]), tw.int8, tw.bool, tw.int64),
        (lambda a, b: tw.mean(a[None]), tw.int8, tw.bool, tw.float32),
        (lambda a, b: a[None, None] @ b[None, None], tw.float16, tw.int8, tw.float32),
        (lambda a, b: a[None, None] @ b[None, None], tw.int8, tw.int8, tw.int32),
    ],
)
def test_promotion(formula, a, b, expected):
    assert dtype_of(formula, a, b, expected, out=np.zeros(1, bool)).all()


def test_what_dtypes_say_of_themselves():
    @tw.op
    def op(x):
        y = tw.empty(7, tw.float64)
        for _ in tw.grid(1):
            y[0], y[1] = tw.finfo(x).eps, tw.finfo(x.dtype).min
            y[2], y[3] = tw.iinfo(tw.int16).max, tw.finfo(tw.bfloat16).bits
            y[4] = tw.isdtype(x.dtype, ("bool", "real floating"))
            y[5] = tw.isdtype(x.dtype, "integral")
            y[6] = tw.result_type(x, tw.int64, tw.bfloat16) == tw.float32
        return y

    check(
        "cpu", op, (floats(1, dtype="float16"),), [2**-10, -65504, 32767, 16, 1, 0, 1]
    )
