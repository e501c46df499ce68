"""`register` with Python ops."""

import copy
import pickle
from typing import Annotated, Literal

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tilewright as tw
from function_ops import accumulate, apply, axpy, powers, scaler, tally
from test_tracing import compiled, exported

WIDTH = 2


@tw.op
def product(x, w, *, shift=0.0):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        y[i] = x[i] * w[i] + shift
    return y


@tw.op
def product_backward(x, w, shift, dy):
    return product(dy, w), product(dy, x)


@tw.op
def typed(
    x: Annotated[tw.Tensor, "[N]"],
    bias: tw.Tensor | None,
    n: int,
    a: float | tw.Tensor,
    mode: Literal["add", "drop"] = "add",
    flip=False,
    dtype=tw.float16,
    factors=(1, 2),
) -> tw.Tensor:
    y = tw.empty(x.shape, dtype=dtype)
    for i in tw.tiles(x.shape[0]):
        v = x[i] * a * factors[1] + (n if mode == "add" else 0)
        y[i] = -v if flip else v
    return y


@tw.op
def ones(x):
    y = tw.empty((WIDTH,), dtype=x.dtype)
    for i in tw.tiles(WIDTH):
        y[i] = 1
    return y


multiply = tw.register(
    "function::product", product, backward=product_backward, autocast="lower"
)
ROUTES = {
    "eager": lambda f: f,
    "compile": lambda f: compiled(lambda *a, **k: f(*a, **k)),
    "dynamic": lambda f: compiled(lambda *a, **k: f(*a, **k), dynamic=True),
}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)


@every_route
def test_backward_is_an_op(route):
    x, w = (torch.rand(5, requires_grad=True) for _ in "xw")
    y = route(multiply)(x, w=w, shift=2)
    assert_close((y, *torch.autograd.grad(y.sum(), (x, w))), (x * w + 2, w, x))


@every_route
def test_backward_is_a_function_and_a_result_is_none(route):
    def backward(x, cube, second, third):
        return 2 * x * second + (0 if third is None else 3 * x * x * third)

    op = route(tw.register("function::powers", powers, backward=backward))
    x = torch.rand(4, requires_grad=True)
    assert_close(torch.autograd.grad(sum(op(x)).sum(), x)[0], 2 * x + 3 * x * x)
    second, third = op(x, cube=False)
    assert third is None
    assert_close(torch.autograd.grad(second.sum(), x)[0], 2 * x)


def test_opcheck_export_vmap_autocast_and_numpy():
    x, w = (torch.rand(3, requires_grad=True) for _ in "xw")
    report = torch.library.opcheck(
        torch.ops.function.product, (x, w, None, None, None, 1.5)
    )
    assert set(report.values()) == {"SUCCESS"}
    assert_close(exported(multiply, (x, w)).module()(w, w), w * w)
    assert_close(torch.vmap(multiply)(x[None], w[None])[0], x * w)
    with torch.autocast("cpu"):
        assert multiply(x, w).dtype == torch.bfloat16
    assert multiply(np.full(1, 2.0), np.full(1, 3.0)).tolist() == [6]


@every_route
def test_types_come_from_annotations_and_defaults(route):
    op, x = route(tw.register("function::typed", typed)), torch.ones(2)
    assert str(torch.ops.function.typed.default._schema) == (
        "function::typed(Tensor x, Tensor? bias, SymInt n, Tensor? a, str mode, "
        "bool flip, ScalarType dtype, int[] factors, Scalar? a_number) -> Tensor"
    )
    assert_close(op(x, None, 10, 3.0), 16 * x.half())
    assert_close(op(x, x, 10, 3.0, "drop", True, torch.float32, (0, 5)), -15 * x)


@every_route
def test_an_op_that_writes(route):
    @tw.op
    def careless(total, x):
        accumulate(total, x)
        return axpy(x)

    total, x = torch.ones(3), torch.ones(3)
    with pytest.raises(RuntimeError, match=r"register it with mutates=\['total'\]"):
        route(tw.register("function::careless", careless))(total, x)
    assert total.tolist() == [1] * 3
    route(tw.register("function::accumulate", accumulate, mutates=["total"]))(total, x)
    assert total.tolist() == [2] * 3


def test_a_changed_constant_changes_a_compiled_shape(monkeypatch):
    op, x = tw.register("function::ones", ones), torch.ones(1)
    function = compiled(lambda x: x * op(x).shape[0])
    assert function(x) == 2
    monkeypatch.setitem(globals(), "WIDTH", 3)
    assert function(x) == 3


def test_copies():
    assert pickle.loads(pickle.dumps(multiply)) is copy.deepcopy(multiply) is multiply


@pytest.mark.parametrize(
    ("pattern", "op", "mutates", "args"),
    [
        ("returns its argument 'total'", tally, ["total"], (1, "x", "x")),
        ("returns nothing; register it with mutates", accumulate, [], ()),
        ("'mutates' names 'z'", axpy, ["z"], ()),
        ("with 1 results, but this call has 2", tw.op(lambda x: powers(x)), [], ["x"]),
        ("two or more different", tw.op(lambda x: (axpy(x),)), [], ["x"]),
        (r"cannot take '\*xs'", tw.op(lambda *xs: axpy(xs[0])), [], ()),
        ("cannot pass 'f'", tw.op(lambda x, f=tw.exp: apply(x, f)), [], ()),
        ("'function' for a tensor or a number", apply, [], ("x", scaler(2))),
    ],
)
def test_mistakes(pattern, op, mutates, args):
    args = [torch.ones(1, 2) if arg == "x" else arg for arg in args]
    with pytest.raises(tw.ArgumentError, match=pattern):
        registered = tw.register("function::wrong", op, mutates=mutates)
        torch.vmap(registered, tuple(0 if torch.is_tensor(a) else None for a in args))(
            *args
        )
