"""Derived gradients, against finite differences and against PyTorch."""

import math
import re
from pathlib import Path

import pytest
import python_ops
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import plain_ops
import tilewright as tw
from gradient_ops import CALLS, arguments, gated_products, layer_norm
from harness import leaves, outputs_of
from lang import define

every_call = pytest.mark.parametrize("name", CALLS)


@tw.op
def applied(function, *xs):
    y = tw.empty_like(xs[0])
    for t in tw.tiles(y.shape[0]):
        y[t] = function(*[x[t] for x in xs])
    return y


def gradients(function, *values, device="cpu"):
    xs = [
        torch.tensor(v, dtype=torch.float64, device=device, requires_grad=True)
        for v in values
    ]
    return torch.autograd.grad(function(*xs).sum(), xs)


def backward_of(op, args, level=0):
    plain = tw.load(op.source(*args))
    return plain._module.parsed.gradient(plain.name, "", "", level)


class TestDerived:
    @every_call
    def test_against_finite_differences(self, device, name):
        assert gradcheck(
            CALLS[name][0],
            arguments(name, device),
            nondet_tol=1e-12,
            check_undefined_grad=False,
        )

    @pytest.mark.parametrize(
        "name",
        [
            "layer_norm",
            "linear_tanh",
            "convolution",
            "embedding",
            "scattered",
            "attention",
            "differences",
            "pooled",
            "upsampled",
            "gated_products",
        ],
    )
    def test_second_order(self, device, name):
        assert gradgradcheck(
            CALLS[name][0],
            arguments(name, device),
            nondet_tol=1e-12,
            check_undefined_grad=False,
        )

    @every_call
    def test_half_precision(self, device, name):
        narrow = arguments(name, device, torch.float16)
        wide = [
            a.detach().double().requires_grad_() if a in set(leaves(narrow)) else a
            for a in narrow
        ]
        found, expected = (
            torch.autograd.grad(
                [y.sum() for y in outputs_of(CALLS[name][0](*args))], leaves(args)
            )
            for args in (narrow, wide)
        )
        for ours, theirs in zip(found, expected, strict=True):
            assert ours.dtype == torch.float16
            assert_close(
                ours.double(),
                theirs,
                rtol=0,
                atol=0.01 * (1 + theirs.abs().max().item()),
            )


@every_call
def test_the_backward_compiles_for_a_gpu(name):
    args = arguments(name, "cpu", torch.float16)
    op = CALLS[name][0]
    inputs = [a.detach() for a in args if torch.is_tensor(a)]
    grads = [y.detach() for y in outputs_of(op(*args))]
    assert ".entry" in tw.load(backward_of(op, args)).ptx(*inputs, *grads)


class TestPlans:
    def launches(self, name):
        source = backward_of(CALLS[name][0], arguments(name, "cpu"))
        return re.findall(r"launch @(\w+)", source)

    @pytest.mark.parametrize("name", ["differences", "gated_halves", "even_and_odd"])
    def test_shifted_and_strided_reads_take_one_kernel(self, name):
        source = backward_of(CALLS[name][0], arguments(name, "cpu"))
        assert "scratch" not in source
        assert "zero_gradient" not in source

    def test_a_stencil_loads_each_neighbour_once(self):
        source = backward_of(plain_ops.max_filter, [torch.ones(2, 9, 9)])
        assert source.count("load %x") == 5 * 5

    def test_a_weight_shares_the_pass_of_a_gain(self):
        assert self.launches("modulated").count("modulated_gradient") == 1
        assert "modulated_gradient_" not in self.launches("modulated")

    def test_either_branch_sets_a_gradient(self):
        # Zeroed are `unused`, and in each branch `w`, which may be longer than `x`.
        launches = self.launches("either_kernel")
        assert launches.count("zero_gradient") == 3
        assert "add_gradient" not in launches

    def test_a_plain_product_takes_only_two_more(self):
        assert self.launches("matmul") == ["multiply_f64"] * 2

    @pytest.mark.parametrize("name", ["attention", "capped_attention"])
    def test_keys_are_not_summed_by_parts(self, name):
        assert "add_parts" not in self.launches(name)

    @pytest.mark.parametrize(
        "name", ["shared_weights", "batch_on_the_right", "batches_in_two_orders"]
    )
    def test_batches_of_products_are_not_summed_by_parts(self, name):
        assert "add_parts" not in self.launches(name)

    def test_a_saved_product_is_not_computed_again(self):
        op, args = gated_products, arguments("gated_products", "cpu")
        again, saved = (backward_of(op, args, level) for level in (1, 2))
        assert "gated_products_forward" not in again
        assert "dot" in again.split("@gated_products_gradient")[1]
        assert "dot" not in saved.split("@gated_products_gradient")[1]

    def test_a_saved_mean_spares_two_products(self):
        op, args = CALLS["attention"][0], arguments("attention", "cpu")
        kernel = backward_of(op, args, 2).split("@attention_gradient(")[1]
        sums = re.findall(r"(%\d+) = .* : (tile<.*)\n.* reduce add \1 ", kernel)
        assert [shape for _, shape in sums] == ["tile<M x q_3 x f64>"]

    def test_a_second_reader_adds_in_place(self):
        source = backward_of(plain_ops.clip_by_norm, [torch.ones(9), 1.0])
        assert "scratch : view<g_0 x" not in source
        assert "add_gradient" not in source

    def test_ties_are_not_counted_for_a_softmax(self):
        source = backward_of(CALLS["attention"][0], arguments("attention", "cpu"))
        assert source.count("reduce add") == 2


POINTS = [-2.5, -1.0, -0.3, 0.0, 0.4, 1.0, 1.7]
UNARY = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "log",
    "log1p",
    "log2",
    "log10",
    "negative",
    "reciprocal",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "tan",
    "tanh",
    "trunc",
]


class TestElementwise:
    @pytest.mark.parametrize("name", UNARY)
    def test_unary(self, device, name):
        theirs = getattr(torch, name)
        [expected] = gradients(theirs, POINTS, device=device)
        [found] = gradients(
            lambda x: applied(getattr(tw, name), x), POINTS, device=device
        )
        defined = expected.isfinite() & theirs(expected.new_tensor(POINTS)).isfinite()
        assert_close(found[defined], expected[defined])

    @pytest.mark.parametrize(
        "name",
        [
            "atan2",
            "copysign",
            "divide",
            "hypot",
            "logaddexp",
            "maximum",
            "minimum",
            "pow",
            "remainder",
        ],
    )
    def test_binary(self, device, name):
        pairs = [a for a in POINTS for _ in POINTS], POINTS * len(POINTS)
        theirs = getattr(torch, name)
        expected = gradients(theirs, *pairs, device=device)
        found = gradients(
            lambda *xs: applied(getattr(tw, name), *xs), *pairs, device=device
        )
        values = theirs(*map(expected[0].new_tensor, pairs))
        defined = values.isfinite() & expected[0].isfinite() & expected[1].isfinite()
        assert_close([g[defined] for g in found], [g[defined] for g in expected])

    def test_clip_at_its_bounds(self, device):
        [dx] = gradients(
            lambda x: applied(lambda v: tw.clip(v, 0, 1), x), POINTS, device=device
        )
        assert dx.tolist() == [0, 0, 0, 1, 1, 1, 0]

    def test_what_is_masked_out_makes_no_nan(self, device):
        def safe(v):
            return tw.where(v > 0, tw.log(v) * tw.sqrt(v), 0)

        [dx] = gradients(
            lambda x: applied(safe, x), [-1, 0, 1, math.nan], device=device
        )
        assert dx.tolist() == [0, 0, 1, 0]

    def test_a_constant_and_a_declared_derivative(self, device):
        def straight_through(v):
            return tw.with_derivative(tw.round(v), (v, 1)) * tw.stop_gradient(v)

        x = torch.tensor([0.4, 1.7], device=device, requires_grad=True)
        y = applied(straight_through, x)
        assert_close(y, x.round() * x)
        assert_close(torch.autograd.grad(y.sum(), x)[0], x)

    def test_ties_share_a_maximum(self, device):
        [dx] = gradients(
            lambda x: applied(tw.max, x), [3, 1, 3, -math.inf], device=device
        )
        assert dx.tolist() == [2, 0, 2, 0]

    def test_second_order_where_the_first_is_zero(self, device):
        x = torch.tensor([1.0, 2.0], device=device, requires_grad=True)
        dy = torch.zeros_like(x, requires_grad=True)
        [dx] = torch.autograd.grad(applied(tw.square, x), x, dy, create_graph=True)
        assert torch.autograd.grad(dx.sum(), dy)[0].tolist() == [2, 4]

    def test_a_product_with_zeros(self, device):
        [dx] = gradients(lambda x: applied(tw.prod, x), [3, 0, 2], device=device)
        assert dx.tolist() == [0, 18, 0]


SCALED = """
tile.op @scaled<T in [f32, f64], TWICE in [0, 1]>(%x: view<...B x D x T>, %gain: f32,
    %shift: optional view<D x T>)
    -> (%y: view<...B x D x T>, %top: optional view<...B x T>, %at: view<...B x i64>)
    grid(B) {
  %v = load %x[program_id(0), 0] : tile<D x T> * cast(%gain to T)
      + load %shift[0] : tile<D x T>
  store %v * %v * (TWICE + 1), %y[program_id(0), 0]
  store reduce max(%v), %top[program_id(0)]
  store argmax(%v), %at[program_id(0)]
}
"""


class TestOpFiles:
    @pytest.mark.parametrize("shifts", [False, True])
    def test_scalars_options_and_optional_views(self, device, shifts):
        op = tw.load(SCALED, settings={"TWICE": 1})
        x, gain, shift = (
            torch.randn(s, device=device, requires_grad=True)
            for s in [(2, 3, 4), (), (4,)]
        )
        inputs = [x, gain, shift][: 2 + shifts]
        y, top, _ = op(*inputs, out=(None, shifts or None, None))
        v = x * gain + shift * shifts
        losses = (
            y.sum() + (top.sum() if shifts else 0),
            2 * (v * v).sum() + v.amax(-1).sum() * shifts,
        )
        assert_close(*[torch.autograd.grad(loss, inputs) for loss in losses])

    def test_only_what_is_needed_is_derived(self):
        source = tw.load(SCALED)._module.parsed.gradient("scaled", "x", "", 0)
        assert "%d_x" in source
        assert "d_shift" not in source
        assert "scratch" not in source


def compiled(function):
    return torch.compile(function, fullgraph=True, backend="aot_eager")


TOOLS = {
    "compile": compiled,
    "dynamic": lambda f: torch.compile(
        f, fullgraph=True, backend="aot_eager", dynamic=True
    ),
    "checkpoint": lambda f: lambda *args: checkpoint(f, *args, use_reentrant=False),
    "make_fx": lambda f: lambda *args: make_fx(f)(*args)(*args),
    "autocast": torch.autocast("cpu"),
    "registered": lambda _: tw.register("test::derived_layer_norm", layer_norm),
    "registered and compiled": lambda _: compiled(
        tw.register("test::derived_and_compiled", layer_norm)
    ),
}


def formula(x, weight, bias):
    return torch.nn.functional.layer_norm(x, weight.shape, weight, bias, 0.0)


class TestTools:
    @pytest.mark.parametrize("tool", TOOLS)
    def test_same_gradients(self, device, tool):
        args = arguments("layer_norm", device)
        function = TOOLS[tool](lambda x, w, b: layer_norm(x, w, b))
        assert_close(
            *[
                torch.autograd.grad(f(*args).sin().sum(), args)
                for f in (function, formula)
            ]
        )

    def test_func_grad_and_vjp(self, device):
        x, weight, bias = (a.detach() for a in arguments("layer_norm", device))

        def results(f):
            loss = lambda w, x: f(x, w, bias).sin().sum()  # noqa: E731
            each = torch.func.vmap(torch.func.grad(loss), (None, 0))(weight, x[:, None])
            return (
                torch.func.grad(loss)(weight, x),
                torch.func.vjp(f, x, weight, bias)[1](x),
                each,
            )

        assert_close(results(layer_norm), results(formula))

    def test_a_given_backward_wins(self, device):
        op = tw.register(
            "test::given", python_ops.scale_by_largest, backward=lambda x, dy: dy * 7
        )
        assert gradients(op, [1, 2], device=device)[0].tolist() == [7, 7]

    def test_deterministic_algorithms(self, device):
        def run(name):
            args = arguments(name, device)
            CALLS[name][0](*args).sum().backward()

        torch.use_deterministic_algorithms(True)
        try:
            run("layer_norm")
            if device == "cuda":
                with pytest.raises(RuntimeError, match="atomics"):
                    run("embedding")
        finally:
            torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize(
    "name",
    [
        "layer_norm",
        "linear_tanh",
        "matmul",
        "attention",
        "convolution",
        "recurrent",
        "flat_grid",
        "pooled",
        "upsampled",
        "upsampled_by_a_size",
        "repeated_often",
    ],
)
def test_only_indices_from_data_need_atomics(name):
    assert "atomic" not in backward_of(CALLS[name][0], arguments(name, "cpu"))


@pytest.mark.parametrize("name", ["linear_tanh", "matmul", "transposed_products"])
def test_the_factors_of_a_whole_product_get_plain_products(name):
    assert "launch @multiply" in backward_of(CALLS[name][0], arguments(name, "cpu"))


@tw.op
def reads_back(x):
    y = tw.empty_like(x)
    for i in tw.grid(x.shape[0]):
        y[i] = x[i]
        y[i] = y[i] * x[i]
    return y


@tw.op
def largest(x):
    y = tw.zeros(1, x.dtype)
    for t in tw.tiles(x.shape[0]):
        tw.atomic_max(y[0], tw.max(x[t]))
    return y


def from_bits(v):
    return tw.bitcast(tw.bitcast(v, tw.int64) >> 1, tw.float64)


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (reads_back, r"(?s)test_gradients.py:\d+.*later kernel.*y\[i\] = y\[i\]"),
        (largest, r"(?s)test_gradients.py:\d+.*only an add.*atomic_max"),
        (lambda x: applied(from_bits, x), r"(?s)with_derivative.*>> 1"),
    ],
)
def test_what_has_no_gradient_is_an_error_at_its_line(op, message):
    with pytest.raises(tw.CompileError, match=message):
        gradients(op, [1, 2])


def test_the_slope_of_a_sigmoid_does_not_cancel(device):
    x = [-800, -40, 0, 40, 800]
    [dx] = gradients(lambda x: applied(tw.sigmoid, x), x, device=device)
    expected = torch.tensor([0, math.exp(-40), 0.25, math.exp(-40), 0], dtype=dx.dtype)
    assert_close(dx.cpu(), expected, rtol=1e-12, atol=0)


def test_writing_a_tensor_is_not_recorded():
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(tw.ArgumentError, match=r"requires a gradient.*out="):
        python_ops.scale_by_largest(x, out=torch.empty(3))


def test_the_manual_runs():
    manual = (Path(__file__).parents[2] / "docs/gradients.md").read_text()
    made = define("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    [dx] = gradients(lambda x: applied(made["round_through"], x), [0.4, 1.7])
    assert dx.tolist() == [1, 1]


def test_a_launched_backward_does_not_overwrite_what_it_reads():
    op = tw.load("""\
tile.op private @steps(%x: view<N x f32>) -> (%y: view<N x f32>)
    tune(B in [4, 8]) grid(cdiv(N, B)) {
  %at = program_id(0) * B
  store load %x[%at + 1] : tile<B x f32> - load %x[%at] : tile<B x f32>, %y[%at]
}
tile.op @back(%dy: view<N x f32>) -> (%dx: view<N x f32> reuses %dy) {
  launch gradient @steps(none, %dy) -> (%dx)
}
""")
    dy = torch.arange(6.0) ** 2
    assert op(dy).tolist() == [0, -1, -3, -5, -7, -9]
    with pytest.raises(tw.ArgumentError, match="overlaps"):
        op(dy, out=dy)
