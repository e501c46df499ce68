"""Ops under JAX's transformations, through XLA's FFI."""

import functools
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import function_ops
import gradient_ops
import tilewright as tw
from harness import check, counter, outputs_of, randn, run_python
from samples import SAMPLES, every_op
from sources import ACCUMULATE, AXPY, POWERS, RESIZE
from tilewright import ArgumentError, ops

jax = pytest.importorskip("jax")
jnp = jax.numpy


@pytest.fixture
def on_device(device):
    try:
        first = jax.devices(device)[0]
    except RuntimeError:
        pytest.skip(f"needs JAX with {device}")
    with jax.default_device(first):
        yield


def to_jax(tensor):
    data = tensor.detach().cpu()
    if not data.is_floating_point():
        return jnp.asarray(data.numpy())
    return jnp.asarray(data.double().numpy(), str(data.dtype).removeprefix("torch."))


def to_torch(array, device):
    dtype = getattr(torch, str(array.dtype))
    return torch.tensor(np.asarray(array).astype(np.float64), device=device).to(dtype)


def through_jax(op, transform=jax.jit):
    """`op` for PyTorch's tensors, but with JAX running it and its gradient."""

    @functools.cache
    def programs(constants, wanted):
        def forward(arrays):
            args = dict(constants) | arrays
            return outputs_of(op(*[args[i] for i in sorted(args)]))

        def backward(arrays, grads):
            inputs = {i: arrays[i] for i in wanted}
            return jax.vjp(lambda some: forward(arrays | some), inputs)[1](grads)[0]

        return transform(forward), transform(backward)

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *args):
            tensors = {i: arg for i, arg in enumerate(args) if torch.is_tensor(arg)}
            forward, ctx.gradient = programs(
                tuple((i, arg) for i, arg in enumerate(args) if i not in tensors),
                tuple(i for i, tensor in tensors.items() if tensor.requires_grad),
            )
            ctx.arrays = {i: to_jax(tensor) for i, tensor in tensors.items()}
            ctx.device = next(iter(tensors.values())).device
            return tuple(to_torch(y, ctx.device) for y in forward(ctx.arrays))

        @staticmethod
        def backward(ctx, *grads):
            made = ctx.gradient(ctx.arrays, [to_jax(grad) for grad in grads])
            return tuple(
                to_torch(made[i], ctx.device) if i in made else None
                for i in range(len(ctx.needs_input_grad))
            )

    return Function.apply


def assert_like_torch(op, *args, tolerance=1e-4):
    """Against the same op under PyTorch, which has tests of its own."""
    leaves = [arg for arg in args if torch.is_tensor(arg) and arg.requires_grad]
    found, expected = (outputs_of(f(*args)) for f in (through_jax(op), op))
    if leaves:
        upstream = [torch.randn_like(output) for output in expected]
        found += torch.autograd.grad(found, leaves, upstream)
        expected += torch.autograd.grad(expected, leaves, upstream)
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def total(op):
    return lambda *args: op(*args).sum()


@pytest.mark.usefixtures("on_device")
class TestJax:
    @every_op
    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
    def test_the_library_under_jit(self, device, sample, dtype):
        check(
            through_jax(sample.op), sample.formula, lambda: sample.make(device, dtype)
        )

    @pytest.mark.parametrize("name", ["rms_norm", "rope", "cross_entropy", "matmul"])
    def test_the_library_under_grad_alone(self, device, name):
        sample = SAMPLES[name]
        op = through_jax(sample.op, transform=lambda function: function)
        check(op, sample.formula, lambda: sample.make(device))

    def test_attention(self, device):
        q, k, v = (randn((2, h, 9, 16), torch.float32, device) for h in (4, 2, 2))
        mask = torch.rand(9, 9, device=device) < 0.7
        dense = functools.partial(ops.scaled_dot_product_attention, enable_gqa=True)
        assert_like_torch(dense, q, k, v, mask)
        assert_like_torch(dense, q, k, v, None, 0.0, True)
        q, k, v = (randn((9, 2, 16), torch.float32, device) for _ in "qkv")
        offsets = torch.tensor([0, 4, 9], dtype=torch.int32, device=device)
        assert_like_torch(ops.varlen_attention, q, k, v, offsets, offsets)

    def test_the_librarys_other_forms(self, device):
        def r(*shape):
            return randn(shape, torch.float32, device)

        target = torch.randint(7, (2, 3), dtype=torch.int32, device=device)
        assert_like_torch(ops.matmul, r(2, 1, 3, 4), r(5, 4, 6))
        assert_like_torch(ops.matmul, r(2, 3, 4), r(4))
        assert_like_torch(ops.cov, r(3, 9))
        assert_like_torch(lambda x, a: ops.cov(x, aweights=a * a), r(3, 9), r(9))
        assert_like_torch(lambda x, h: ops.rms_norm(x, residual=h), r(3, 8), r(3, 8))
        assert_like_torch(lambda x, h: ops.rms_norm(x, residual=h)[1], r(8), r(8))
        assert_like_torch(ops.cross_entropy, r(2, 7, 3), target)
        assert_like_torch(lambda x, p: ops.cross_entropy(x, p * p), r(3, 7), r(3, 7))
        assert_like_torch(ops.fused_linear_cross_entropy, r(2, 3, 8), r(7, 8), target)
        rope = functools.partial(ops.fused_rotary_position_embedding, time_major=True)
        assert_like_torch(rope, r(5, 2, 3, 8), r(5, 2, 1, 8))

    def test_quantize_and_scaled_mm(self, device):
        def product(a, b):
            is_torch = torch.is_tensor(a)
            a, scale_a = ops.quantize(
                a, torch.int8 if is_torch else jnp.int8, (1, None)
            )
            b, scale_b = ops.quantize(b, a.dtype, (None, 1))
            return ops.scaled_mm(a, b, scale_a, scale_b, scale_a.dtype)

        a, b = (torch.randn(shape, device=device) for shape in [(6, 32), (32, 16)])
        assert_like_torch(product, a, b)

    @pytest.mark.parametrize(
        "name", ["layer_norm", "linear_tanh", "taken", "scans", "in_steps", "nested"]
    )
    def test_derived_gradients_of_python_ops(self, device, name):
        args = gradient_ops.arguments(name, device, torch.float32)
        assert_like_torch(getattr(gradient_ops, name), *args)

    def test_an_op_file(self):
        axpy, x = tw.load(AXPY), jnp.arange(6.0).reshape(2, 3)
        assert_array_equal(jax.jit(lambda x: axpy(x, y=x))(x), 3 * x)
        dx, da = jax.jit(jax.grad(total(axpy), (0, 1)))(x, 5.0)
        assert_array_equal(dx, np.full((2, 3), 5))
        assert da == 15

    def test_constants_under_jit(self):
        axpy, x = tw.load(AXPY), jnp.arange(3.0)
        assert jax.jit(lambda: axpy(x, np.float32(3)))().tolist() == [0, 3, 6]
        assert jax.jit(lambda: function_ops.axpy(x))().tolist() == [0, 2, 4]
        ones = np.ones(3, np.float32)
        assert jax.jit(lambda y: axpy(ones, y=y))(x).tolist() == [2, 3, 4]

    def test_scratch_is_xlas(self):
        resize, x = tw.load(RESIZE), jnp.arange(1000.0)
        program = jax.jit(lambda x: resize(x, 3, out=(None, True))).lower(x)
        assert "tensor<4000xui8>" in program.as_text()
        padded, half = program.compile()(x)
        assert_array_equal(padded, np.pad(x, (0, 2)))
        assert_array_equal(half, x[:500])

    def test_a_compiled_program_launches_at_each_run(self):
        double, x = jax.jit(tw.load(AXPY)), jnp.ones(4)
        double(x).block_until_ready()
        before = counter("launches")
        for _ in range(3):
            x = double(x)
        assert x.tolist() == [8] * 4
        assert counter("launches") == before + 3

    def test_an_unused_output_and_second_derivatives(self):
        def cubes(x):
            return function_ops.powers(x)[1].sum()

        x = jnp.arange(3.0)
        assert jax.grad(jax.jit(cubes))(x).tolist() == [0, 3, 12]
        assert jax.jit(jax.grad(total(jax.grad(cubes))))(x).tolist() == [0, 6, 12]

    def test_vmap_scan_and_checkpoint(self):
        axpy, x = function_ops.axpy, jnp.arange(6.0).reshape(2, 3)
        assert_array_equal(jax.vmap(axpy, (1, None), 1)(x, 3.0), 3 * x)
        squares = jax.vmap(jax.grad(lambda x: function_ops.powers(x)[0].sum()))
        assert_array_equal(squares(x), 2 * x)

        def chain(first):
            step = jax.checkpoint(lambda carry, y: (axpy(carry, 2.0, y), None))
            return jax.lax.scan(step, first, x)[0].sum()

        value, grad = jax.jit(jax.value_and_grad(chain))(jnp.ones(3))
        assert (value, grad.tolist()) == (30, [4, 4, 4])

    def test_a_registered_backward_is_used(self):
        forward, backward = (tw.load(POWERS, n) for n in ("powers", "powers_backward"))
        powers = tw.register("test_jax::powers", forward, backward=backward)
        x = jnp.arange(3.0)
        assert jax.grad(lambda x: powers(x)[1].sum())(x).tolist() == [0, 3, 12]
        odd = tw.register(
            "test_jax::odd", function_ops.axpy, backward=lambda x, a, y, dz: 7 * dz
        )
        assert jax.jit(jax.grad(total(odd)))(x).tolist() == [7, 7, 7]
        with pytest.raises(NotImplementedError, match="no gradient for 'y'"):
            jax.grad(lambda y: odd(x, y=y).sum())(x)

    def test_empty_arrays(self):
        x = jnp.ones((0, 3))
        assert jax.jit(jax.grad(total(tw.load(AXPY))))(x).shape == (0, 3)

    def test_64_bits(self):
        def predict(x, target):
            return ops.cross_entropy(x, target, return_predicted_tokens=True)[1]

        x, target = jnp.eye(3), jnp.zeros(3, jnp.int32)
        with pytest.raises(ArgumentError, match=r"is int64.*jax_enable_x64"):
            jax.jit(predict)(x, target)
        with jax.enable_x64():
            assert jax.jit(predict)(x, target).tolist() == [0, 1, 2]


@pytest.mark.usefixtures("on_device")
class TestRefusals:
    """These come while JAX traces, so they are the same on any device."""

    @pytest.mark.parametrize(
        ("call", "message"),
        [
            (lambda x: tw.load(AXPY)(x, y=x[1:]), "'y' must have extent 4"),
            (lambda x: tw.load(AXPY)(x.astype(int)), "'x' must have a dtype in"),
            (lambda x: tw.load(AXPY)(x * 1j), "'x' must have a bool.*has complex64"),
            (lambda x: function_ops.axpy(x * 1j), "'x'.*traced array of complex64"),
            (lambda x: tw.load(AXPY)(x, "two"), "'a' must be a number.*is a str"),
            (lambda x: tw.load(AXPY)(x, 2**64), "'a' must fit f32"),
            (lambda x: tw.load(AXPY)(x, y=torch.ones(4)), "'y' must be an array of"),
            (lambda x: tw.load(AXPY)(x, out=x), "'z' must be writable.*immutable"),
            (lambda x: tw.load(ACCUMULATE)(x, x), "'total' must be writable"),
            (lambda x: tw.load(RESIZE)(x, x.argmax()), "make it a static argument"),
            (
                lambda x: ops.scaled_dot_product_attention(*[x[None]] * 3, None, 0.5),
                "'dropout_p' must be 0",
            ),
        ],
    )
    def test_a_wrong_call(self, call, message):
        with pytest.raises(ArgumentError, match=message):
            jax.jit(call)(jnp.ones(4))


@pytest.mark.usefixtures("on_device")
def test_a_failed_check_fails_the_program():
    loss = jax.jit(ops.cross_entropy)
    with pytest.raises(jax.errors.JaxRuntimeError, match="target"):
        loss(jnp.ones((2, 3)), jnp.array([0, 3])).block_until_ready()


@pytest.mark.usefixtures("on_device")
def test_subnormal_numbers_are_kept():
    x = np.full(4, 1e-40, np.float32)
    assert_array_equal(jax.jit(tw.load(AXPY))(x), 2 * x)


@pytest.mark.usefixtures("on_device")
def test_the_manuals_example_runs(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "jax.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "manual.py").write_text(example)
    assert runpy.run_path(str(tmp_path / "manual.py"))["grad"].shape == (2,)


def test_import_leaves_jax_alone():
    code = """
import sys, numpy, tilewright
tilewright.ops.rms_norm(numpy.ones(2, "f4"))
print("jax" in sys.modules, "jaxlib" in sys.modules)
"""
    assert run_python(code) == "False False"


def test_on_two_devices_and_without_pytorch():
    code = """
import sys
sys.modules["torch"] = None
import jax, numpy, tilewright
from jax.sharding import AxisType, PartitionSpec as P

def norm(x, w):
    return tilewright.ops.rms_norm(x, w)

def gradients(f, x):
    loss = lambda x, w: (f(x, w) ** 3).sum()
    return jax.jit(jax.grad(loss, (0, 1)))(x, numpy.arange(3, dtype="f4"))

x = numpy.arange(12, dtype="f4").reshape(4, 3)
formula = lambda x, w: x * w * jax.lax.rsqrt((x * x).mean(1, keepdims=True) + 1e-6)
expected = gradients(formula, x)
for kind in (AxisType.Auto, AxisType.Explicit):
    with jax.set_mesh(jax.make_mesh((2,), ("rows",), (kind,))):
        spread = jax.device_put(x, P("rows"))
        mapped = jax.shard_map(norm, in_specs=(P("rows"), P()), out_specs=P("rows"))
        for f in (norm, mapped):
            pairs = zip(gradients(f, spread), expected)
            print([numpy.allclose(a, b, rtol=1e-4, atol=1e-5) for a, b in pairs])
"""
    found = run_python(code, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2")
    assert found.splitlines() == ["[True, True]"] * 4


def test_attention_has_a_gradient_without_pytorch():
    code = """
import sys
sys.modules["torch"] = None
import jax, tilewright

q = jax.numpy.ones((1, 1, 4, 16))
attend = tilewright.ops.scaled_dot_product_attention
print(jax.grad(lambda v: attend(q, q, v).sum())(q).mean())
"""
    assert float(run_python(code, JAX_PLATFORMS="cpu")) == pytest.approx(1)
