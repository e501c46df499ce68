"""The derived gradients of random ops, against finite differences in float64.

TILEWRIGHT_GRADIENT_SEEDS=A..B runs other seeds.
"""

import os
import random

import pytest
import torch
from torch.autograd import gradcheck

from lang import define

FIRST, LAST = map(int, os.environ.get("TILEWRIGHT_GRADIENT_SEEDS", "0..59").split(".."))

READS = [
    "x[t, :]",
    "x[t - 1, :]",
    "z[t, :]",
    "z[t + 2, :]",
    "z[t - 3, :]",
    "x[ids[t], :]",
    "w[:]",
    "w[1]",
    "x[0, :]",
    "z[t, 1][:, None]",
]
# None has a kink or a pole, unless two random numbers are equal.
STEPS = [
    "{0} + {1}",
    "{0} * {1}",
    "{0} / (2 + tw.sin({1}))",
    "tw.tanh({0}) - tw.erf({1})",
    "tw.sqrt(1 + {0} ** 2) * tw.sigmoid({1})",
    "tw.where(mask, tw.log1p({0} * {0}), {1})",
    "tw.maximum({0}, {1} * 0.77 + 0.123)",
    "{0} - tw.sum({1}, axis=1, keepdims=True)",
    "{0} * tw.max({1} + tilt, axis=1, keepdims=True)",
    "tw.prod(tw.cos({0}), axis=1, keepdims=True) + {1}",
    "tw.cumulative_sum({0}, axis=1) * {1}",
    "tw.cumulative_prod(tw.cos({0}), axis=1) + {1}",
    "tw.flip({0}, axis=1) * {1}",
    "tw.sort({0} + tilt, axis=1) + {1}",
    "tw.tanh({0}) @ square[:, :] + {1}",
    "{0}[:, 0][:, None] * {1}",
    "softmax({0}) * {1}",
]
WRITES = [
    "y[t, :] = {0}",
    "y[t, :] += {0}",
    "tw.atomic_add(y[ids[t], :], {0})",
    "tw.store(y[t, :], {0}, where=mask)",
]


def statements(rng, names, depth):
    """Lines that assign to `names`, each of which stays a whole tile."""
    lines = []
    for _ in range(rng.randint(1, 3)):
        name = rng.choice(names)
        kind = rng.random() if depth else 1
        if kind < 0.2:
            head = f"for i{depth} in range(x.shape[1] - {rng.randint(0, 4)}):"
            body = statements(rng, names, depth - 1)
            body.append(f"{name} = tw.sin({name}) + w[i{depth}]")
        elif kind < 0.35:
            head, body = "if t.start % 4 == 0:", statements(rng, names, depth - 1)
        else:
            operands = [
                rng.choice([*names, f"(zero + {rng.choice(READS)})"]) for _ in "ab"
            ]
            lines.append(f"{name} = tw.sin({rng.choice(STEPS).format(*operands)})")
            continue
        lines += [head, *[f"    {line}" for line in body]]
    return lines


def random_source(seed):
    rng = random.Random(seed)
    lines = ["y = tw.zeros_like(x)"]
    for kernel in range(rng.randint(1, 2)):
        body = [
            "zero = tw.zeros((t, x.shape[1]), x.dtype)",
            "tilt = tw.arange(x.shape[1]) * 0.0173",
            "mask = (t.index[:, None] + tw.arange(x.shape[1])) % 3 > 0",
            f"a, b = zero + {rng.choice(READS)}, zero + {rng.choice(READS)}",
            *statements(rng, ["a", "b"], 2),
            rng.choice(WRITES).format("a * b + a"),
        ]
        if kernel and rng.random() < 0.5:
            lines += ["z, y = y, tw.zeros_like(x)"]
        lines += [
            f"for t in tw.tiles(x.shape[0], size={rng.choice([1, 2, 4, [2, 4]])}):"
        ]
        lines += [f"    {line}" for line in body]
    lines = [
        "from python_ops import softmax",
        "@tw.op",
        "def op(x, z, w, square, ids):",
        *[f"    {line}" for line in lines],
        "    return y",
    ]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_random_op(device, seed):
    source = random_source(seed)
    torch.manual_seed(seed)
    floats = [
        torch.randn(shape, dtype=torch.float64).to(device).requires_grad_()
        for shape in [(5, 4), (5, 4), (4,), (4, 4)]
    ]
    args = *floats, torch.randint(5, (5,)).to(device)
    options = {"fast_mode": True, "nondet_tol": 1e-12, "check_undefined_grad": False}
    op = define(source)["op"]
    assert gradcheck(op, args, raise_exception=False, **options), source
    # The backward that can be differentiated again is another op.
    y = op(*args)
    once, again = (
        torch.autograd.grad(y, floats, y.detach(), True, graph)
        for graph in (False, True)
    )
    torch.testing.assert_close(once, again, msg=source)


def resampling_source(seed):
    """Strided, repeated and shifted reads, along spans and along whole axes."""
    rng = random.Random(seed)
    spans = [rng.random() < 0.6 for _ in "hw"]
    places = [
        f"{name}.index" if span else f"tw.arange({name.upper()})"
        for name, span in zip("hw", spans, strict=True)
    ]
    places[0] += "[:, None]"
    forms = rng.choices(
        [
            "2 * {} + {}",
            "3 * {} - {}",
            "({} + {}) // 2",
            "({} + {}) // x.shape[1]",
            "{} + {}",
        ],
        k=2,
    )

    def read():
        pairs = zip(forms, places, strict=True)
        return f"x[b, {', '.join(f.format(p, rng.randint(0, 3)) for f, p in pairs)}]"

    names = [name for name, span in zip("hw", spans, strict=True) if span]
    axes = "".join(f", tw.tiles({name.upper()}, size=[2, 4])" for name in names)
    at = ", ".join(name if name in names else ":" for name in "hw")
    return f"""
@tw.op
def op(x, z):
    y = tw.empty_like(z)
    B, H, W = y.shape
    for {", ".join(["b", *names])} in tw.grid(B{axes}):
        v = {read()} * z[b, {at}] + {read()} * {rng.choice(places)}
        y[b, {at}] = tw.sin(v) * {read()}
    return y
"""


@pytest.mark.parametrize("seed", range(FIRST // 3, LAST // 3 + 1))
def test_random_resampling(device, seed):
    source = resampling_source(seed)
    torch.manual_seed(seed)
    args = [
        torch.randn(2, *torch.randint(1, 9, (2,)).tolist(), dtype=torch.float64)
        for _ in "xz"
    ]
    args = [arg.to(device).requires_grad_() for arg in args]
    options = {"fast_mode": True, "check_undefined_grad": False}
    assert gradcheck(define(source)["op"], args, raise_exception=False, **options), (
        source
    )


def random_steps(rng, readable, target, depth):
    """Lines of a host body that fill `target`, by kernels and conditions."""
    lines, readable = [], list(readable)
    for _ in range(rng.randrange(3 if depth else 1)):
        name = f"t{rng.randrange(10**6)}"
        lines.append(f"{name} = tw.empty_like(a)")
        lines += random_steps(rng, readable, name, depth - 1)
        readable.append(name)
    kind = rng.choice(["kernel", "either", "either", "maybe"]) if depth else "kernel"
    test = f"if a.shape[0] {rng.choice(['<', '>'])} 4:"

    def inner():
        return [f"    {x}" for x in random_steps(rng, readable, target, depth - 1)]

    if kind == "either":
        return [*lines, test, *inner(), "else:", *inner()]
    x, y = rng.choices(readable, k=2)
    lines += [
        "for t in tw.tiles(a.shape[0], size=2):",
        f"    {target}[t] = tw.sin({x}[t]) * {rng.choice([f'{y}[t]', '2'])}",
    ]
    return [*lines, test, *inner()] if kind == "maybe" else lines


@pytest.mark.parametrize("seed", range(FIRST // 3, LAST // 3 + 1))
def test_random_host_body(device, seed):
    steps = random_steps(random.Random(seed), "abc", "y", depth=2)
    body = "".join(f"    {x}\n" for x in ["y = tw.empty_like(a)", *steps, "return y"])
    op = define(f"@tw.op\ndef op(a, b, c):\n{body}")["op"]
    for length in (3, 5):
        args = torch.randn(3, length, dtype=torch.float64, device=device)
        assert gradcheck(
            op, [x.clone().requires_grad_() for x in args], check_undefined_grad=False
        )
