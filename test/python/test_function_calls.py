"""A Python op as an ordinary `Op`: its arguments, constants, copies and texts."""

import collections
import copy
import functools
import gc
import pickle
import sys
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated
from unittest import mock

import numpy as np
import pytest
import torch

import function_ops
import tilewright as tw
from function_ops import (
    Config,
    Sign,
    accumulate,
    apply,
    axpy,
    configured,
    powers,
    row_sums,
    scaler,
    signed,
    tally,
    times,
)
from harness import run_python
from sources import AXPY

FACTOR = 2.0
X = np.arange(3, dtype=np.float32)
WARNS = """
tile.op @halve(%x: view<N x f32>) -> (%y: view<N x f32>) grid(N) {
  %i = let program_id(0) // 2
  %v = load %x[%i] : f32
  store %v, %y[%i]
}
"""


def scaled(v):
    return v * FACTOR


def factor_of(op, *args, **kwargs):
    return op(np.ones(2, np.float32), *args, **kwargs)[0]


def translations(op):
    return mock.patch.object(op, "_translate", wraps=op._translate)


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_results_come_from_the_arguments_framework(library):
    x = pytest.importorskip(library).asarray(X)
    y = axpy(x, 3, y=x)
    assert (type(y), y.tolist()) == (type(x), [0, 4, 8])


def test_each_kind_of_call_is_translated_once():
    op = tw.op(axpy)
    with translations(op) as translate:
        for size in (3, 70, 0):
            for dtype in (np.float32, np.float16):
                for a in (2.5, 4.0):
                    x = np.ones(size, dtype)
                    np.testing.assert_array_equal(op(x, a), a * x, strict=True)
    assert translate.call_count == 2


def test_a_call_skips_the_python_method():
    """`__call__` is there for `torch.compile` to read, and is too slow to run."""

    class Subclass(tw.Op):
        pass

    loaded = tw.load(axpy.source(X))
    for op in (axpy, loaded, Subclass(loaded._module, None, {})):
        op(X)
        frames = []
        sys.setprofile(lambda frame, *_, seen=frames: seen.append(frame.f_code))
        try:
            result = op(X)
        finally:
            sys.setprofile(None)
        assert result.tolist() == [0, 2, 4]
        assert type(op).__call__.__code__ not in frames


def test_out():
    y, z = np.zeros_like(X), np.zeros_like(X)
    assert axpy(X, out=y) is y and y.tolist() == [0, 2, 4]
    assert axpy(y, out=z, a=2).tolist() == [0, 4, 8]
    second, third = powers(X, out=(None, z))
    assert third is z and (second.tolist(), z.tolist()) == ([0, 1, 4], [0, 1, 8])
    assert powers(X, cube=False, out=(z, None)) == (z, None)
    with pytest.raises(tw.ArgumentError, match="one entry for each of the 2 results"):
        powers(X, cube=False, out=(y, z))


def test_results_may_be_arguments_or_none():
    total = torch.ones(3)
    assert accumulate(total, torch.ones(3)) is None
    same, first = tally(2, torch.arange(3.0), total)
    assert same is total and (total.tolist(), first.tolist()) == ([2, 3, 4], [0, 1])
    assert total._version == 2
    assert powers(X, cube=False)[1] is None


def test_what_cannot_be_written_is_refused():
    frozen = np.broadcast_to(X, (3,))
    assert axpy(frozen).tolist() == [0, 2, 4]
    with pytest.raises(tw.ArgumentError, match=r"'total'.*read-?only"):
        accumulate(frozen, X)


@pytest.mark.parametrize(
    ("pattern", "call"),
    [
        ("missing a required argument: 'x'", lambda: axpy(a=1)),
        ("unexpected keyword argument 'b'", lambda: axpy(X, b=1)),
        ("too many positional", lambda: powers(X, True)),
        ("'x' must have a bool.*complex64", lambda: axpy(np.ones(2, np.complex64))),
        (
            "requires a gradient",
            lambda: axpy(torch.ones(2, requires_grad=True), out=torch.ones(2)),
        ),
        ("takes a function, but got a int", lambda: tw.op(3)),
    ],
)
def test_mistakes(pattern, call):
    with pytest.raises(tw.ArgumentError, match=pattern):
        call()


class TestConstants:
    def test_a_global_and_a_helper(self, monkeypatch):
        op, module = tw.op(apply), sys.modules[__name__]

        def indirect(v):
            return scaled(v)

        assert factor_of(op, indirect) == 2
        monkeypatch.setattr(module, "FACTOR", 3.0)
        assert factor_of(op, indirect) == 3
        monkeypatch.setattr(module, "scaled", scaler(5))
        assert factor_of(op, indirect) == 5

    def test_a_closure(self):
        factor = 0.0

        def helper(v):
            return 1 / (v * factor)

        assert factor_of(apply, helper) == np.inf
        factor = -0.0
        assert factor_of(apply, helper) == -np.inf

    def test_an_attribute_of_a_module(self, monkeypatch):
        def helper(v):
            return function_ops.times(v, 3)

        assert factor_of(apply, helper) == 3
        monkeypatch.setattr(function_ops, "times", lambda v, n: v + n)
        assert factor_of(apply, helper) == 4

    @pytest.mark.parametrize(
        ("table", "key"),
        [({"a": 2}, "a"), (collections.OrderedDict({7: 2}), 7), ([0, 2], 1)],
    )
    def test_an_item(self, table, key):
        def helper(v):
            return v * table[key]

        with translations(apply) as translate:
            assert factor_of(apply, helper) == factor_of(apply, helper) == 2
            table[key] = 3
            assert factor_of(apply, helper) == 3
        assert translate.call_count == 2

    @pytest.mark.parametrize("make", [Config, types.SimpleNamespace])
    def test_a_configuration(self, make):
        config = make(factor=3.0)
        assert factor_of(configured, config) == 3
        config.factor = 4
        assert factor_of(configured, config) == 4
        assert factor_of(configured, make(factor=5.0)) == 5

    def test_an_enum(self):
        assert [factor_of(signed, sign) for sign in Sign] == [1, -1]
        assert factor_of(signed) == 1

    def test_functions_as_arguments(self):
        functions = [
            Config(3.0).scale,
            Config(4.0).scale,
            functools.partial(times, factor=5),
            functools.partial(times, 6),
            scaler(7),
            scaler(8),
        ]
        assert [factor_of(apply, each) for each in functions] == [3, 4, 5, 6, 7, 8]

    def test_a_partial_and_a_method_as_ops(self):
        class Layer:
            factor = 3.0

            def forward(self, x):
                return configured(x, self)

        layer = Layer()
        method = tw.op(layer.forward)
        assert factor_of(method) == 3
        layer.factor = 4.0
        assert factor_of(method) == 4
        partial = tw.op(functools.partial(axpy.__wrapped__, a=5.0))
        assert (factor_of(partial), factor_of(partial, a=6.0)) == (5, 6)
        assert factor_of(tw.op(lambda x: axpy(x, 7))) == 7

    def test_a_constant_that_keeps_changing_keeps_few_variants(self, monkeypatch):
        monkeypatch.setattr("tilewright._lang.function._MOST_VARIANTS", 3)
        op, config = tw.op(configured), Config()
        for config.factor in range(12):
            assert factor_of(op, config) == config.factor
        assert len(op._variants) == 3 and len(op._by_source) <= 4


class TestLifetime:
    def test_copies_are_the_op_itself(self):
        for copied in (
            copy.copy,
            copy.deepcopy,
            lambda x: pickle.loads(pickle.dumps(x)),
        ):
            assert copied(axpy) is axpy
        assert (axpy.__name__, axpy.__doc__) == ("axpy", "a * x + y")
        assert isinstance(axpy, tw.Op) and repr(axpy) == "<tilewright.Op axpy(x, a, y)>"

    def test_pickle_keeps_settings_in_another_process(self):
        data = pickle.dumps(tw.op(axpy, settings={"warps": 2}))
        code = f"""
import numpy, pickle
op, x = pickle.loads({data!r}), numpy.ones(4096, "f4")
print(op(x)[0], "warps=2" in op.explain(x))
"""
        assert run_python(code) == "2.0 True"

    def test_an_op_is_collected_and_keeps_no_tensor(self):
        def make():
            @tw.op
            def op(x, again=False):
                return op(x) if again else axpy(x)

            return op

        op, x = make(), torch.ones(3)
        assert op(x, True).tolist() == [2] * 3
        tensor, others = weakref.ref(x), [*map(weakref.ref, (op, op._variants[0].op))]
        del x
        assert tensor() is None
        del op
        gc.collect()
        assert [each() for each in others] == [None, None]

    def test_threads(self):
        op = tw.op(row_sums)

        def work(i):
            x = np.full((2,) * (2 + i % 3), i, [np.float32, np.int32][i % 2])
            return (op(x) == 2 * i).all()

        with ThreadPoolExecutor(6) as pool:
            assert all(pool.map(work, range(60)))


class TestTexts:
    def test_source_is_an_op_file(self):
        assert tw.load(axpy.source(X, 3.0, X))(X, 3.0, X).tolist() == [0, 4, 8]
        assert tw.load(tw.load(AXPY).source())(X).tolist() == [0, 2, 4]

    def test_annotations_stand_for_a_call(self):
        @tw.op
        def op(x: Annotated[tw.Tensor, "float16[N]"], /, a: float, *, twice=False):
            return axpy(x, a)

        assert "%x: view<N x f16>, %a: f64" in op.source()
        assert ".target sm_80" in op.ptx(arch="sm_80")
        with pytest.raises(tw.ArgumentError, match=r"must be float16\[N\]"):
            op(X, 1.0)
        with pytest.raises(tw.ArgumentError, match="nothing says what 'x' is"):
            axpy.source()

    @pytest.mark.parametrize("op", [axpy, tw.load(AXPY)], ids=["python", "loaded"])
    def test_ptx_and_explanation_follow_the_call(self, op):
        half = torch.empty(4096, dtype=torch.bfloat16, device="meta")
        assert "f16" in op.ptx(half) and "f16" not in op.ptx(X)
        assert "reads %x" in op.explain(half, a=1.0)
        with pytest.raises(tw.ArgumentError, match="sm_1"):
            op.ptx(X, arch="sm_1")
        with pytest.raises(tw.Error, match="str"):
            op.explain("x")

    def test_lines_are_pythons(self):
        line = axpy.__wrapped__.__code__.co_firstlineno + 5
        assert f"function_ops.py:{line}: z[i] = a * x[i]" in axpy.explain(X)
        ptx = tw.op(axpy, line_info=True).ptx(X)
        assert "function_ops.py" in ptx and f"1 {line} " in ptx
        assert ".loc" not in axpy.ptx(X)

    def test_a_warning_points_at_the_caller(self):
        with pytest.warns(tw.CompileWarning, match="<source>:3:") as caught:
            tw.load(WARNS)
        assert [each.filename for each in caught] == [__file__]


def test_a_module_may_be_both_used_and_passed_on():
    def root(xp, v):
        return xp.sqrt(v)

    @tw.op
    def roots(x):
        y = tw.empty_like(x)
        for at in tw.tiles(x.shape[0]):
            y[at] = root(tw, x[at])
        return y

    assert roots(np.array([4.0, 9.0])).tolist() == [2, 3]
