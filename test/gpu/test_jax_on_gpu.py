"""Ops in XLA's programs on the GPU."""

import numpy as np
import pytest
import torch

import tilewright as tw
from harness import check, counter
from samples import SAMPLES
from sources import AXPY
from test_jax import TestJax, jax, jnp, on_device, through_jax
from tilewright import ops

__all__ = ["TestJax", "on_device"]

pytestmark = pytest.mark.usefixtures("on_device")


def test_it_runs_in_order_with_xlas_kernels():
    """Each step reads what the one before it wrote, and takes long enough to race."""
    axpy = tw.load(AXPY)

    @jax.jit
    def chain(x):
        for _ in range(8):
            x = jnp.flip(axpy(x, 2.0)) + 1
        return x

    start = np.arange(1 << 24, dtype=np.float32) % 1024
    for _ in range(3):
        result = chain(jnp.asarray(start))
        assert result.device.platform == "gpu"
        np.testing.assert_array_equal(result, 256 * start + 255)


@pytest.mark.parametrize(
    "name", ["rms_norm", "matmul", "geglu_mlp", "fused_linear_cross_entropy"]
)
def test_sizes_that_take_tensor_cores_and_scratch(device, name):
    sample = SAMPLES[name]
    check(
        through_jax(sample.op),
        sample.formula,
        lambda: sample.make(device, torch.bfloat16, rows=512, width=1024),
    )


def test_a_failed_check_is_reported_later():
    loss, logits = jax.jit(ops.cross_entropy), jnp.zeros((2, 4))
    loss(logits, jnp.array([0, 4])).block_until_ready()
    with pytest.raises(tw.DataError, match="target"):
        tw.check()
    assert float(loss(logits, jnp.array([0, 3]))) == pytest.approx(np.log(4))


def test_tuning_on_first_use():
    axpy = tw.load(AXPY.replace("@axpy", "@axpy_for_xla"))
    x, before = jnp.arange(100_000.0), counter("tunings")
    with tw.set_tuning("first-use"):
        y = jax.jit(axpy)(x).block_until_ready()
    assert counter("tunings") > before
    np.testing.assert_array_equal(y, 2 * np.asarray(x))
