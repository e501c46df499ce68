"""For each released op, a call and what PyTorch says that it gives.

Each function takes `load`, which gives an op by its name, and returns pairs of a
result and its right value.
"""

import torch
from torch import randn
from torch.nn import functional

FORMULAS = {}
TARGET = torch.tensor([3, -100, 0, 8, 5])
# ignore_index, reduction, label_smoothing, lse_square_scale and softcap.
LOSS_OPTIONS = (-100, 1, 0.1, 0.0, 3.0)


def formula(function):
    FORMULAS[function.__name__] = function
    return function


def gradients(function, inputs, dy):
    return torch.func.vjp(function, *inputs)[1](dy)


def paired(results, expected):
    return list(zip(results, expected, strict=True))


def _geglu(a, b):
    return functional.gelu(a, approximate="tanh") * b


def _mlp(x, w_gate, w_up, w_down):
    return _geglu(x @ w_gate.T, x @ w_up.T) @ w_down.T


def _norm(x, gamma, beta):
    return x * torch.sigmoid(gamma * x.square().mean(-1, True).sqrt() + beta)


def _loss(logits, weight):
    capped = 3 * torch.tanh(logits / 3)
    return functional.cross_entropy(capped, TARGET, weight, label_smoothing=0.1)[None]


@formula
def copy(load):
    x = torch.arange(-20, 1500)
    return [(load("copy")(x), x)]


@formula
def cov(load):
    x, fweights, aweights = randn(3, 9), torch.arange(9), torch.rand(9)
    expected = torch.cov(x, fweights=fweights, aweights=aweights)
    return [(load("cov")(x, fweights, aweights)[0], expected)]


@formula
def cross_entropy(load):
    logits, weight = randn(5, 9), torch.rand(9)
    loss, *_ = load("cross_entropy")(logits, TARGET, weight, *LOSS_OPTIONS)
    return [(loss, _loss(logits, weight))]


@formula
def cross_entropy_backward(load):
    logits, weight, dloss = randn(5, 9), torch.rand(9), randn(1)
    args = (logits, TARGET, weight, *LOSS_OPTIONS)
    *_, stats, scales = load("cross_entropy")(*args, out=(None, None, True, True))
    dlogits = load("cross_entropy_backward")(*args, stats, scales, dloss)
    return paired([dlogits], gradients(lambda x: _loss(x, weight), [logits], dloss))


@formula
def cross_entropy_with_grad(load):
    logits, weight = randn(5, 9), torch.rand(9)
    op = load("cross_entropy_with_grad")
    loss, _, dlogits = op(logits, TARGET, weight, *LOSS_OPTIONS, 0.5)
    (expected,) = gradients(lambda x: _loss(x, weight), [logits], torch.tensor([0.5]))
    return [(loss, _loss(logits, weight)), (dlogits, expected)]


@formula
def fused_linear_cross_entropy(load):
    x, w, bias, weight = randn(5, 7), randn(9, 7), randn(9), torch.rand(9)
    op = load("fused_linear_cross_entropy")
    loss, *_ = op(x, w, TARGET, bias, weight, *LOSS_OPTIONS)
    return [(loss, _loss(x @ w.T + bias, weight))]


@formula
def fused_linear_cross_entropy_backward(load):
    x, w, bias, weight = randn(5, 7), randn(9, 7), randn(9), torch.rand(9)
    args, dloss = (x, w, TARGET, bias, weight), randn(1)
    _, _, stats, scales, _ = load("fused_linear_cross_entropy")(
        *args, *LOSS_OPTIONS, out=(None, None, True, True, None)
    )
    results = load("fused_linear_cross_entropy_backward")(
        *args,
        -100,
        *LOSS_OPTIONS[2:],
        2**30,
        stats,
        scales,
        None,
        dloss,
        out=[True] * 3,
    )
    expected = gradients(
        lambda x, w, bias: _loss(x @ w.T + bias, weight), (x, w, bias), dloss
    )
    return paired(results, expected)


@formula
def geglu(load):
    a, b = randn(2, 3, 7)
    return [(load("geglu")(a, b), _geglu(a, b))]


@formula
def geglu_backward(load):
    a, b, dy = randn(3, 3, 7)
    return paired(load("geglu_backward")(a, b, dy), gradients(_geglu, (a, b), dy))


@formula
def geglu_mlp(load):
    args = randn(3, 5), randn(6, 5), randn(6, 5), randn(4, 6)
    return [(load("geglu_mlp")(*args)[0], _mlp(*args))]


@formula
def geglu_mlp_backward(load):
    args, dy = (randn(3, 5), randn(6, 5), randn(6, 5), randn(4, 6)), randn(3, 4)
    gate, up = (args[0] @ w.T for w in args[1:3])
    results = load("geglu_mlp_backward")(*args, gate, up, dy, out=[True] * 4)
    return paired(results, gradients(_mlp, args, dy))


@formula
def matmul(load):
    a, b, op = randn(5, 9), randn(9, 7), load("matmul")
    whole = (4 * a).round().half(), (4 * b).round().half()
    return [(op(a, b), a @ b), (op(*whole), whole[0] @ whole[1])]


@formula
def repeat_interleave(load):
    x = torch.arange(24, dtype=torch.int32).reshape(2, 3, 4)
    return [(load("repeat_interleave")(x, 3), x.repeat_interleave(3, 1))]


@formula
def repeat_interleave_backward(load):
    dy, dx = randn(2, 6, 4), torch.empty(2, 2, 4)
    load("repeat_interleave_backward")(dy, 3, out=dx)
    return [(dx, dy.reshape(2, 2, 3, 4).sum(2))]


@formula
def rms_gate_norm(load):
    x = randn(3, 50)
    return [(load("rms_gate_norm")(x, 1.5, -0.25), _norm(x, 1.5, -0.25))]


@formula
def rms_gate_norm_backward(load):
    args, dy = (randn(3, 50), randn(()), randn(())), randn(3, 50)
    return paired(load("rms_gate_norm_backward")(*args, dy), gradients(_norm, args, dy))


@formula
def rope(load):
    q = randn(2, 5, 3, 8)
    angles = torch.arange(5)[:, None, None] * 10000 ** -(torch.arange(4) / 4)
    turned = torch.view_as_complex(q.reshape(2, 5, 3, 4, 2)) * torch.exp(1j * angles)
    return [(load("rope")(q)[0], torch.view_as_real(turned).flatten(3))]


@formula
def add(load):
    x, y = randn(2, 1500)
    return [(load("add")(x, y), x + y)]


@formula
def attention(load):
    q, k, v = randn(3, 1, 2, 9, 16).half()
    expected = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    return [(load("attention")(q, k, v), expected)]


@formula
def layer_norm(load):
    x, w, b = randn(3, 50), randn(50), randn(50)
    return [(load("layer_norm")(x, w, b), functional.layer_norm(x, [50], w, b))]


@formula
def linear_relu(load):
    x, w, b = randn(5, 9), randn(7, 9), randn(7)
    return [(load("linear_relu")(x, w, b), functional.linear(x, w, b).relu())]


@formula
def softmax(load):
    x = randn(3, 50)
    return [(load("softmax")(x), x.softmax(-1))]
