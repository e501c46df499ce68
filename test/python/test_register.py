"""`tilewright.register` on a user's own ops."""

import pytest
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

import tilewright
from sources import ACCUMULATE, AXPY, POWERS, RESIZE
from tilewright import ArgumentError, load, register

bare_axpy = load(AXPY)
axpy = register("user::axpy", bare_axpy)
accumulate = register("user::accumulate", load(ACCUMULATE))
resize = register("user::resize", load(RESIZE))
powers = register(
    "user::powers",
    load(POWERS, "powers"),
    backward=load(POWERS, "powers_backward"),
    autocast="lower",
)


def _scale(x: Tensor, by: float | Tensor = 3.0) -> Tensor:
    return bare_axpy(x, by)


scale = register(
    "user::scale",
    _scale,
    save=lambda inputs, y: inputs[1:],
    backward=lambda by, dy: scale(dy, by),
    autocast="float32",
)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


both_ways = pytest.mark.parametrize(
    "wrap", [lambda f: f, compiled], ids=["eager", "compiled"]
)


@both_ways
def test_defaults_names_and_scalars(wrap):
    x = torch.arange(5.0)
    assert torch.equal(wrap(axpy)(x), 2 * x)
    assert torch.equal(wrap(axpy)(x, y=x, a=torch.tensor(4.0)), 5 * x)
    assert torch.equal(wrap(scale)(x), 3 * x)


def test_a_scalar_is_given_one_way_under_torch_ops():
    x = torch.ones(3)
    assert torch.equal(torch.ops.user.scale(x, None, 2.0), 2 * x)
    with pytest.raises(ArgumentError, match="'by' is given both"):
        torch.ops.user.scale(x, torch.tensor(3.0), 2.0)


@both_ways
def test_op_as_backward_gets_zeros_for_an_unused_output(wrap):
    x = torch.arange(5.0, requires_grad=True)
    wrap(lambda x: powers(x)[1].sum())(x).backward()
    assert torch.equal(x.grad, 3 * x.detach() ** 2)


def test_function_as_backward_differentiates_again():
    x = torch.ones(3, requires_grad=True)
    (grad,) = torch.autograd.grad(scale(x).square().sum(), x, create_graph=True)
    assert torch.autograd.grad(grad.sum(), x)[0].tolist() == [18] * 3


def test_missing_gradients_raise():
    x, by = torch.ones(3, requires_grad=True), torch.ones((), requires_grad=True)
    with pytest.raises(NotImplementedError, match=r"user::scale.*'by'"):
        scale(x, by).sum().backward()


def test_an_op_with_no_backward_gets_the_derived_one():
    x = torch.ones(3, requires_grad=True)
    assert torch.autograd.grad(axpy(x).sum(), x)[0].tolist() == [2, 2, 2]
    (grad,) = torch.autograd.grad(powers(x)[0].sum(), x, create_graph=True)
    assert torch.autograd.grad(grad.sum(), x)[0].tolist() == [2, 2, 2]


def test_saved_input_is_watched():
    x = torch.ones(3, requires_grad=True).clone()
    square, _ = powers(x)
    with torch.no_grad():
        bare_axpy(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        square.sum().backward()


def test_upstream_gradient_with_no_storage():
    x = torch.ones(3, requires_grad=True)
    scale(x).sgn().sum().backward()
    assert x.grad.tolist() == [0, 0, 0]


@both_ways
def test_autocast(wrap):
    x = torch.arange(5.0, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        square, scaled = wrap(lambda x: (powers(x)[0], scale(x.bfloat16())))(x)
    assert (square.dtype, scaled.dtype) == (torch.bfloat16, torch.float32)
    square.sum().backward()
    assert torch.equal(x.grad, 2 * x.detach())
    assert powers(x)[0].dtype == torch.float32


@both_ways
def test_inout(wrap):
    def twice(total, x):
        accumulate(total, x)
        accumulate(total, x)
        return total + 1

    total = torch.zeros(3)
    assert wrap(twice)(total, torch.ones(3)).tolist() == [3] * 3
    assert total.tolist() == [2] * 3


def test_inout_refuses_gradients():
    with pytest.raises(ArgumentError, match="writes 'total'"):
        accumulate(torch.zeros(3), torch.ones(3, requires_grad=True))


def test_symbolic_extents():
    function = compiled(lambda x: resize(x, 4)[0].view(-1, 4).sum(1), dynamic=True)
    assert function(torch.ones(9)).tolist() == [4, 4, 1]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(torch.ones(14)).tolist() == [4, 4, 4, 2]


def test_opcheck():
    x = torch.rand(2, 3)
    for op, args in [
        (torch.ops.user.powers, (x.clone().requires_grad_(),)),
        (torch.ops.user.axpy, (x, None, x, 0.5)),
        (torch.ops.user.accumulate, (x[0].clone(), x[1])),
    ]:
        assert set(torch.library.opcheck(op.default, args).values()) == {"SUCCESS"}


def test_tracers_see_the_op():
    class Model(torch.nn.Module):
        def forward(self, x):
            return scale(x, 2.0)

    x = torch.ones(3)
    for traced in (make_fx(Model())(x), torch.export.export(Model(), (x,)).module()):
        assert traced(5 * x).tolist() == [10] * 3


def test_vmap():
    x = torch.rand(2, 3)
    assert torch.equal(torch.vmap(scale)(x), 3 * x)


def test_subclass_is_kept():
    class Tagged(Tensor):
        pass

    result = scale(torch.ones(3).as_subclass(Tagged))
    assert isinstance(result, Tagged)
    assert result.tolist() == [3] * 3


def test_bad_calls():
    x = torch.ones(3)
    with pytest.raises(ArgumentError, match="'x' is missing"):
        scale(by=1.0)
    with pytest.raises(ArgumentError, match=r"expected \(x, by\).*'to'"):
        scale(x, to=1.0)


def test_bad_registrations():
    def untyped(x):
        return x

    def strange(x: dict) -> Tensor:
        return x

    with pytest.raises(ArgumentError, match="'x' must be positional and annotated"):
        register("user::bad", untyped)
    with pytest.raises(ArgumentError, match="dict"):
        register("user::bad", strange)
    with pytest.raises(ArgumentError, match="'half'"):
        register("user::bad", bare_axpy, autocast="half")
    with pytest.raises(tilewright.Error, match="writes 'total'"):
        register("user::bad", load(ACCUMULATE), backward=bare_axpy)


@pytest.mark.parametrize(
    "name",
    [
        *["scale", "", "::", "user::", "::scale", "user:scale", "user.scale"],
        *["a::b::c", "user::a b", "user::1st", "my-ops::f", "user::f.out", "user::é"],
        *["user::f\n", "user::if", "class::f", None, b"user::f", bare_axpy],
        *["aten::add", "user::name", "load_library::f", "user::__class__"],
    ],
    ids=ascii,
)
def test_bad_names(name):
    with pytest.raises(ArgumentError, match="'name' must"):
        register(name, bare_axpy)


def test_a_name_may_be_registered_again():
    x = torch.ones(3)
    for by in (2.0, 5.0):
        op = register("user::again", load(AXPY.replace("2.0", str(by))))
        assert torch.equal(torch.vmap(op)(x), by * x)
        with pytest.raises(NotImplementedError, match="has no jvp"):
            torch.func.jvp(op, (x,), (x,))


def test_unknown_name_is_not_left_uncast():
    with pytest.raises(ArgumentError, match="'uncast' names 'w'"):
        register("user::bad", bare_axpy, autocast="lower", uncast=["w"])


def test_lazy_tensor_made_inside_an_op_is_refused():
    def negated(x: Tensor) -> Tensor:
        return bare_axpy(x._neg_view())

    with pytest.raises(ArgumentError, match="lazily negated"):
        register("user::negated", negated)(torch.ones(3))
