"""A user of release 0.1's Python API. `main` takes the path of a bundle."""

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import tilewright
from tilewright import nn, ops

SCALE = """
tile.op @scale<T in [f32, f16]>(%x: view<...N x T>, %by: f32 = 2.0)
    -> (%y: view<...N x T>, %old: optional view<...N x T>)
    tune(BLOCK in [256, 1024]) grid(cdiv(N, BLOCK)) {
  %i = let program_id(0) * BLOCK
  %v = load %x[%i] : tile<BLOCK x f32>
  check ne(%by, 0.0), "by is zero"
  store %v * %by, %y[%i]
  store %v, %old[%i]
}
"""


def call_an_op(bundle):
    scale = tilewright.load(SCALE, "scale", settings={"BLOCK": 256}, line_info=True)
    assert isinstance(scale, tilewright.Op) and scale.name == "scale"
    x, out = np.ones((2, 3), np.float32), np.empty((2, 3), np.float32)
    y, old = scale(x)
    assert (y == 2).all() and old is None
    y, old = scale(by=np.array(3.0), x=x, out=(out, True))
    assert y is out and (y == 3).all() and (old == 1).all()
    assert tilewright.load(bundle).name == "sample"

    with tilewright.set_tuning("first-use"):
        assert tilewright.get_tuning() == "first-use"
        assert scale.tune(x, by=1.0) == []
    assert tilewright.Trial("scale", {}, 1.5, note="", chosen=True).microseconds == 1.5

    for kind, fails in (
        (tilewright.ArgumentError, lambda: scale(x.astype(np.float64))),
        (ValueError, scale),
        (tilewright.CompileError, lambda: tilewright.load("tile.op @cut(")),
        (tilewright.DataError, lambda: scale(x, 0.0)),
        (RuntimeError, lambda: tilewright.load("absent.mlir")),
    ):
        with pytest.raises(kind) as caught:
            fails()
        assert isinstance(caught.value, tilewright.Error)
    tilewright.check()


def register_an_op():
    scale = tilewright.load(SCALE)

    def forward(x: torch.Tensor, by: float) -> torch.Tensor:
        return scale(x, by)[0]

    scaled = tilewright.register(
        "released::scale",
        forward,
        backward=lambda by, dy: scaled(dy, by),
        save=lambda inputs, y: inputs[1:],
        autocast="float32",
    )
    x = torch.ones(4, requires_grad=True)
    scaled(x, 3.0).sum().backward()
    assert x.grad.tolist() == [3] * 4
    assert torch.ops.released.scale(x, 5.0).tolist() == [5] * 4


def use_the_library():
    x, w, target = torch.randn(4, 6), torch.randn(5, 6), torch.tensor([4, 0, -100, 2])
    logits = x @ w.T
    loss = functional.cross_entropy(logits, target, reduction="sum")
    q = x.reshape(2, 1, 2, 6)
    gated = functional.gelu(x, approximate="tanh") * x
    mlp = nn.GEGLUMLP(6, 5)
    hidden = functional.gelu(mlp.gate_proj(x), approximate="tanh") * mlp.up_proj(x)
    for result, expected in (
        (nn.RMSGateNorm(gamma=0.0, beta=0.0)(x), x / 2),
        (nn.RepeatInterleave(2, dim=1)(x), x.repeat_interleave(2, 1)),
        (nn.RotaryPositionEmbedding(time_major=False)(q)[0], q),
        (nn.CrossEntropyLoss(reduction="sum")(logits, target), loss),
        (nn.FusedLinearCrossEntropyLoss(reduction="sum")(x, w, target), loss),
        (nn.Matmul(tf32=False)(x, w.T), logits),
        (nn.Cov(correction=0)(x), x.cov(correction=0)),
        (mlp(x), mlp.down_proj(hidden)),
        (ops.geglu(x, x), gated),
        (ops.cross_entropy_with_grad(logits, target, reduction="sum")[0], loss),
    ):
        assert_close(result, expected, rtol=1e-4, atol=1e-4)
    assert_close(torch.ops.tilewright.geglu(x, x), gated)


def main(bundle):
    assert tilewright.__version__
    call_an_op(bundle)
    register_an_op()
    use_the_library()
