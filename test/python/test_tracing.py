"""An op with no registration, under each of PyTorch's tracers and transforms."""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

import tilewright
from harness import CallLog, run_python
from sources import ACCUMULATE, AXPY, POWERS, RESIZE
from tilewright import ArgumentError, load, register

# It writes an optional input, has an output too, and starts with a size.
TALLY = """
tile.op @tally(%k: i64 as K, %x: view<N x f32>, %total: inout optional view<N x f32>)
    -> (%first: view<K x f32>) grid(1) {
  %v = load %x[0] : tile<64 x f32>
  %t = load %total[0] : tile<64 x f32>
  store %t + %v, %total[0]
  store %v, %first[0]
}
"""

axpy, accumulate, resize, tally = map(load, (AXPY, ACCUMULATE, RESIZE, TALLY))
powers = load(POWERS, "powers")
registered_axpy = register("tracing::axpy", axpy)
registered_accumulate = register("tracing::accumulate", accumulate)
registered_tally = register("tracing::tally", tally)


def into_a_slice(x, y):
    z = x.new_zeros(2, x.shape[0])
    axpy(x, out=z[1])
    return z + y


def accumulated(x, y):
    accumulate(y, x)
    accumulate(x=x, total=y)
    return y + 1


def some_outputs_given(x, y):
    square, cube = powers(x, out=(None, y))
    return square + cube


# Each has its formula, which also writes what the op writes.
CALLS = {
    "plain": (lambda x, y: axpy(x) + 1, lambda x, y: 2 * x + 1),
    "named": (lambda x, y: axpy(x, y=y, a=3), lambda x, y: 3 * x + y),
    "tensor_scalar": (lambda x, y: axpy(x, y[1]), lambda x, y: y[1] * x),
    "optional_outputs": (
        lambda x, y: torch.cat([resize(x, 2)[0], resize(y, 2, out=(None, True))[1]]),
        lambda x, y: torch.cat([x, y[: len(y) // 2]]),
    ),
    "out": (lambda x, y: axpy(x, 0.5, out=y) + y, lambda x, y: 2 * y.copy_(x / 2)),
    "out_is_input": (lambda x, y: axpy(x, out=x) + y, lambda x, y: x.mul_(2) + y),
    "out_slice": (into_a_slice, lambda x, y: torch.stack([y, 2 * x + y])),
    "some_out": (some_outputs_given, lambda x, y: x * x + y.copy_(x**3)),
    "inout": (accumulated, lambda x, y: y.add_(2 * x) + 1),
    "inout_and_output": (
        lambda x, y: tally(x.shape[0] - 1, x, y) + tally(1, y),
        lambda x, y: x[:-1] + y.add_(x)[0],
    ),
    "registered_inout_alone": (
        lambda x, y: (registered_tally(2, x, y), registered_accumulate(y, x), y + 1)[2],
        lambda x, y: y.add_(2 * x) + 1,
    ),
    "registered_inout": (
        lambda x, y: registered_tally(2, x, y) + y[:2],
        lambda x, y: x[:2] + y.add_(x)[:2],
    ),
}


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def compiled(function, backend="aot_eager", **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def exported(function, args, **options):
    return torch.export.export(Model(function), args, **options)


def logged(function):
    def run(*args):
        with CallLog("tracing") as log:
            result = function(*args)
        assert log.calls
        return result

    return run


TRACERS = {
    "export": lambda f, args: exported(f, args).module(),
    "export_strict": lambda f, args: exported(f, args, strict=True).module(),
    "export_decomposed": lambda f, a: exported(f, a).run_decompositions({}).module(),
    "make_fx": lambda f, args: make_fx(f)(*args),
    "make_fx_symbolic": lambda f, args: make_fx(f, tracing_mode="symbolic")(*args),
    "make_fx_pre_dispatch": lambda f, args: make_fx(f, pre_dispatch=True)(*args),
    "jit": lambda f, args: torch.jit.trace(Model(f), args, check_trace=False),
    "compile": lambda f, args: compiled(f),
    "functionalize": lambda f, args: torch.func.functionalize(f),
    "functionalized_fx": lambda f, a: make_fx(torch.func.functionalize(f))(*a),
    "mode": lambda f, args: logged(f),
}

every_call = pytest.mark.parametrize(("call", "formula"), CALLS.values(), ids=CALLS)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def inputs(device, *shape):
    return tuple(torch.rand(shape or (4,), device=device) for _ in "xy")


def check_same(function, formula, args):
    """Results, and the arguments afterwards."""
    copies = tuple(arg.clone() for arg in args)
    assert_close((function(*args), args), (formula(*copies), copies))


class TestTracing:
    @every_call
    @pytest.mark.parametrize("trace", TRACERS.values(), ids=TRACERS)
    def test_new_inputs_give_right_values(self, device, trace, call, formula):
        check_same(trace(call, inputs(device)), formula, inputs(device))

    def test_compile_with_dynamic_sizes(self, device):
        def all_of(which):
            return lambda x, y: [pair[which](x, y) for pair in CALLS.values()]

        # On the CPU, Inductor takes a minute to build the kernels around the ops.
        backend = "aot_eager" if device == "cpu" else "inductor"
        function = compiled(all_of(0), backend, dynamic=True)
        for size, stance in [(6, "default"), (10, "fail_on_recompile")]:
            with torch.compiler.set_stance(stance):
                check_same(function, all_of(1), inputs(device, size))

    def test_inductor_writes_in_place(self, device):
        def call(x, y):
            accumulate(y, x)
            return axpy(y, out=x)

        function, args = compiled(call, "inductor"), inputs(device)
        check_same(function, lambda x, y: x.copy_(2 * y.add_(x)), args)
        with torch.profiler.profile() as profile:
            function(*args)
        names = [event.name for event in profile.events()]
        assert names.count("tilewright::call_in_place") == 2
        assert not any("fused" in name or "copy" in name for name in names)

    def test_export_keeps_sizes_symbolic(self, device):
        call, formula = CALLS["inout_and_output"]
        size = {0: torch.export.Dim("n", min=3, max=60)}
        program = exported(call, inputs(device), dynamic_shapes=(size, size))
        check_same(program.module(), formula, inputs(device, 9))

    @every_call
    def test_fake_tensors_give_shapes(self, device, call, formula):
        with FakeTensorMode():
            fake = call(*inputs(device))
        real = formula(*inputs(device))
        assert (fake.shape, fake.device) == (real.shape, real.device)

    @every_call
    def test_vmap(self, device, call, formula):
        def each(x, y):
            return torch.stack([formula(x[:, i], y[i]) for i in range(4)])

        check_same(torch.vmap(call, (1, 0)), each, inputs(device, 4, 4))

    def test_vmap_nested_empty_and_with_shared_arguments(self, device):
        x, y = torch.rand(2, 3, 4, device=device), torch.rand(4, device=device)
        function = torch.vmap(torch.vmap(lambda x: axpy(x, 3.0, y)))
        for batch in (x, x[:0], x[:, :0]):
            assert_close(function(batch), 3 * batch + y)
        with pytest.raises(ArgumentError, match=r"accumulate.*must be batched"):
            torch.vmap(lambda x: accumulate(y, x) or x)(x[0])

    def test_lazily_negated_view_is_written(self, device):
        x, y = inputs(device)
        expected = y - x
        assert_close(registered_tally(4, x, y._neg_view()), x)
        assert_close(y, expected)
        assert_close(registered_tally(4, x._neg_view(), y), -x)
        assert_close(y, expected - x)

    @pytest.mark.parametrize(
        "function",
        [
            axpy,
            registered_axpy,
            lambda x: torch.ops.tracing.axpy(x, None, None, 2.0),
            lambda x: axpy(torch.ones_like(x), x[0]),
            lambda x: axpy(torch.ones_like(x), out=x.clone()),
            lambda x: registered_tally(1, torch.ones_like(x), x.clone()),
            lambda x: torch.vmap(axpy)(x[None]),
        ],
        ids=["bare", "registered", "ops", "scalar", "out", "inout", "vmap"],
    )
    def test_tangents_are_refused(self, device, function):
        x, tangent = inputs(device)

        def jvp(x):
            return torch.func.jvp(function, (x,), (tangent,))

        def outer(x):
            return torch.func.jvp(lambda y: y * function(x).sum(), (x,), (tangent,))[1]

        with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
            function(forward_ad.make_dual(x, tangent))
        for transform in (jvp, compiled(jvp), torch.func.jacfwd(outer)):
            with pytest.raises(RuntimeError, match="has no jvp"):
                transform(x)

    def test_forward_mode_around_an_op(self, device):
        class Doubled(torch.autograd.Function):
            forward = staticmethod(lambda ctx, x: axpy(x))
            jvp = staticmethod(lambda ctx, tangent: axpy(tangent))

        x, tangent = inputs(device)
        with forward_ad.dual_level():
            y = Doubled.apply(forward_ad.make_dual(x, tangent)) + axpy(x)
            assert_close(tuple(forward_ad.unpack_dual(y)), (4 * x, 2 * tangent))

    def test_gradients_are_derived(self, device):
        x, _ = inputs(device)
        x.requires_grad_()
        for function in (logged(axpy), make_fx(axpy)(x), compiled(axpy)):
            assert (torch.autograd.grad(function(x).sum(), x)[0] == 2).all()

    @pytest.mark.parametrize("name", ["inout", "registered_inout"])
    def test_gradients_are_refused(self, device, name):
        call, _ = CALLS[name]
        x, y = inputs(device)
        for function in (logged(call), make_fx(call)(x, y), compiled(call)):
            with pytest.raises(RuntimeError, match="requires a gradient"):
                function(x.detach().requires_grad_(), y)


def test_compile_reads_an_autograd_function_of_bare_ops():
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return axpy(x)

        @staticmethod
        def backward(ctx, dy):
            return axpy(dy)

    x = torch.ones(3, requires_grad=True)
    compiled(lambda x: Doubled.apply(x))(x).sum().backward()
    assert x.grad.tolist() == [2] * 3


def test_one_compiled_function_follows_its_op():
    function, x = compiled(lambda op, x: op(x)), torch.ones(3)
    assert function(axpy, x).tolist() == [2] * 3
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(load(AXPY), x).tolist() == [2] * 3
    assert function(load(AXPY.replace("2.0", "5.0")), x).tolist() == [5] * 3
    assert compiled(axpy)(x).tolist() == [2] * 3


def test_a_graph_keeps_its_op_when_a_file_is_edited(tmp_path):
    (tmp_path / "op.mlir").write_text(
        'tile.import "f.mlir"\n' + AXPY.replace("%a * %u", "@f(%u)")
    )
    graphs, x = [], torch.ones(3)
    for factor in (3.0, 4.0):
        helper = f"tile.func @f(%x: f32) -> f32 {{\n yield %x * {factor}\n}}"
        (tmp_path / "f.mlir").write_text(helper)
        graphs.append(make_fx(lambda x: load(tmp_path / "op.mlir")(x))(x))
    assert [graph(x)[0] for graph in graphs] == [3, 4]


def test_saved_graphs_run_in_another_process(tmp_path):
    call, _ = CALLS["some_out"]
    torch.export.save(exported(call, inputs("cpu")), tmp_path / "a.pt2")
    torch.jit.save(TRACERS["jit"](call, inputs("cpu")), tmp_path / "b.pt")
    code = f"""
import os, torch, tilewright.ops
os.chdir({str(tmp_path)!r})
for model in (torch.export.load("a.pt2").module(), torch.jit.load("b.pt")):
    print(model(torch.arange(4.0), torch.zeros(4)).tolist())
"""
    assert run_python(code).splitlines() == ["[0.0, 2.0, 12.0, 36.0]"] * 2


def test_first_traced_call_is_under_torch_compile():
    code = f"""
import torch, tilewright
op = tilewright.load({AXPY!r})
print(torch.compile(lambda x: op(x), fullgraph=True, backend="eager")(torch.ones(1)))
"""
    assert run_python(code) == "tensor([2.])"


def test_only_a_mode_that_watches_takes_the_slow_way():
    class Names(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            names.append(str(func))
            return func(*args, **(kwargs or {}))

    names, x = [], torch.ones(3)
    with Names():
        axpy(x)
    assert names == ["tilewright.call.default"]
    with torch.device("cpu"), torch.profiler.profile() as profile:
        axpy(x)
    assert not any("tilewright" in event.name for event in profile.events())


def test_a_subclass_may_wrap_the_call():
    class Twice(tilewright.Op):
        def __call__(self, x):
            return super().__call__(super().__call__(x))

    op, x = Twice(axpy._module, None, {}), torch.ones(3)
    for function in (op, compiled(op), make_fx(lambda x: op(x))(-x)):
        assert function(x).tolist() == [4] * 3


def test_an_unsigned_seed_is_traced():
    op = load("""tile.op @seeded(%x: view<i64>, %seed: i64) -> (%y: view<i64>) grid(1) {
      store %seed, %y[]
    }""")
    x = torch.tensor(0)
    assert make_fx(lambda x: op(x, 2**64 - 3))(x)(x) == op(x, 2**64 - 3) == -3


def test_other_frameworks_under_a_tracer():
    x, array = torch.ones(3), np.ones(3, np.float32)
    assert make_fx(lambda x: axpy(x, np.float32(3)))(-x)(x).tolist() == [3] * 3
    for op in (axpy, registered_axpy):
        with pytest.raises(ArgumentError, match=r"'y' must be a PyTorch.*ndarray"):
            logged(op)(x, 1.0, array)


@pytest.mark.parametrize(
    ("pattern", "call"),
    [
        ("'x' is missing", lambda x: axpy(y=x)),
        ("no input named 'b'", lambda x: axpy(x, b=1)),
        ("'a' must be a number", lambda x: axpy(x, [1])),
        ("'y'.*3.*2", lambda x: axpy(x, y=x[1:])),
    ],
)
def test_mistakes_are_reported(pattern, call):
    torch.compiler.reset()
    for function in (make_fx(call), torch.compile(call, backend="eager")):
        with pytest.raises(RuntimeError, match=pattern):
            function(torch.ones(3))
