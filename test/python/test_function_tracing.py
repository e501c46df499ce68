"""A Python op under each of PyTorch's tracers and transforms."""

import collections
import dataclasses
import functools
import sys
import types

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing import assert_close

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
from test_tracing import TRACERS, check_same, compiled, exported, inputs

FACTOR = 2.0

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def calls(x, y):
    accumulate(y, x)
    same, first = tally(x.shape[0] - 1, total=y, x=x)
    second, _ = powers(x, cube=False)
    return (
        axpy(x, y=same, a=3),
        first,
        row_sums(torch.stack([x, second])[None]),
        powers(y, out=(None, x))[0],
        axpy(x, 0.5, out=y) + x,
    )


def formulas(x, y):
    y.add_(2 * x)
    results = 3 * x + y, x[:-1].clone(), torch.stack([x, x * x])[None].sum(2), y * y
    return *results, x.copy_(y**3) + y.copy_(x / 2)


def scaled(v):
    return v * FACTOR


@pytest.mark.parametrize("name", [name for name in TRACERS if name != "jit"])
def test_new_inputs_give_right_values(device, name):
    check_same(TRACERS[name](calls, inputs(device)), formulas, inputs(device))


def test_jit_trace(device):
    def call(x, y):
        return axpy(x, 3, tally(2, x, y)[0])

    traced = TRACERS["jit"](call, inputs(device))
    check_same(traced, lambda x, y: 3 * x + y.add_(x), inputs(device))


def test_compile_with_dynamic_sizes(device):
    function = compiled(calls, dynamic=True)
    for size, stance in [(6, "default"), (10, "fail_on_recompile")]:
        with torch.compiler.set_stance(stance):
            check_same(function, formulas, inputs(device, size))


def test_export_keeps_sizes_symbolic(device):
    size = {0: torch.export.Dim("n", min=3, max=60)}
    program = exported(calls, inputs(device), dynamic_shapes=(size, size))
    check_same(program.module(), formulas, inputs(device, 9))


def test_fake_and_meta_tensors_give_shapes(device):
    with FakeTensorMode():
        fake = calls(*inputs(device))
    shapes = [result.shape for result in formulas(*inputs(device))]
    for results in (fake, calls(*inputs("meta"))):
        assert [result.shape for result in results] == shapes


def test_vmap(device):
    def each(x, y):
        results = [formulas(x[:, i], y[i]) for i in range(4)]
        return tuple(map(torch.stack, zip(*results, strict=True)))

    check_same(torch.vmap(calls, (1, 0)), each, inputs(device, 4, 4))


def test_a_size_that_depends_on_data():
    function = compiled(lambda x: axpy(x[x > 0]))
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert function(torch.tensor([1.0, -1.0, 2.0])).tolist() == [2, 4]


@pytest.mark.parametrize("dynamic", [None, True])
def test_a_changed_constant_is_traced_again(monkeypatch, dynamic):
    shift, table, module = 0, {"by": [0]}, sys.modules[__name__]

    def helper(v):
        return scaled(v) + shift + table["by"][0]

    op = tw.op(lambda x: apply(x, helper))
    function, x = compiled(lambda x: op(x), dynamic=dynamic), torch.ones(2)
    assert function(x)[0] == 2
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(x)[0] == 2
    monkeypatch.setattr(module, "FACTOR", 3.0)
    assert function(x)[0] == 3
    shift = 10
    assert function(x)[0] == 13
    table["by"][0] = 100
    assert function(x)[0] == 113
    monkeypatch.setattr(module, "scaled", scaler(5))
    assert function(x)[0] == 115


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    factor: int


class Layer(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.weight, self.inner = torch.nn.Parameter(torch.ones(1)), Config(factor)

    @property
    def factor(self):
        return self.inner.factor

    def scale(self, v):
        return self.inner.scale(v)


ARGUMENTS = {
    "closure": (apply, scaler),
    "partial": (apply, lambda n: functools.partial(times, factor=n)),
    "method": (apply, lambda n: Config(n).scale),
    "dataclass": (configured, Config),
    "property": (configured, Layer),
    "module": (apply, lambda n: Layer(n).scale),
    "frozen": (configured, Frozen),
    "namespace": (configured, lambda n: types.SimpleNamespace(factor=n)),
    "named_tuple": (configured, collections.namedtuple("Named", "factor")),
    "enum": (signed, {1: Sign.PLUS, -1: Sign.MINUS}.get),
    "number": (axpy, float),
}


@pytest.mark.parametrize(("op", "make"), ARGUMENTS.values(), ids=ARGUMENTS)
def test_compile_follows_an_argument(op, make):
    function, x = compiled(lambda x, value: op(x, value)), torch.ones(2)
    assert [function(x, make(n))[0] for n in (1, -1, 1)] == [1, -1, 1]


def test_compile_takes_what_is_made_in_the_graph():
    def call(x):
        return configured(x, Config(3.0)) + apply(x, lambda v: v * 10)

    assert compiled(call)(torch.ones(2))[0] == 13


def test_one_compiled_function_follows_its_op():
    function, x = compiled(lambda op, x: op(x)), torch.ones(2)
    assert [function(op, x)[0] for op in (axpy, signed, axpy)] == [2, 1, 2]
    assert_close(compiled(axpy)(x, y=x), 3 * x)


def test_a_saved_graph_needs_no_python_source(tmp_path):
    torch.export.save(exported(calls, inputs("cpu")), tmp_path / "a.pt2")
    code = f"""
import torch, tilewright.ops
model = torch.export.load({str(tmp_path / "a.pt2")!r}).module()
print(model(torch.arange(4.0), torch.zeros(4))[0].tolist())
"""
    assert run_python(code) == "[0.0, 5.0, 10.0, 15.0]"
