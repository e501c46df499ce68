"""The ops in natural/ and plain_ops.py, and some library calls, with their formulas.

The benchmark runs them at `sizes`, and the tests at `small`.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import plain_ops
import reference
import tilewright
from tilewright import ops

F32, BF16 = torch.float32, torch.bfloat16
Size = tuple[int, ...]


class Inputs:
    def __init__(self, dtype: torch.dtype, device: str) -> None:
        self.dtype, self.device = dtype, device

    def real(self, *shape: int) -> Tensor:
        return torch.randn(shape, dtype=self.dtype, device=self.device)

    def fraction(self, *shape: int) -> Tensor:
        return torch.rand(shape, dtype=self.dtype, device=self.device)

    def ids(self, count: int, limit: int) -> Tensor:
        return torch.randint(limit, (count,), device=self.device)


def _alike(count: int) -> Callable[..., Sequence[Any]]:
    return lambda make, *shape: [make.real(*shape) for _ in range(count)]


_one_tensor = _alike(1)


def _with_row(make: Inputs, rows: int, width: int) -> list[Tensor]:
    return [make.real(rows, width), make.real(width)]


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    ours: Callable[..., Any]
    formula: Callable[..., Any]
    dtype: torch.dtype
    sizes: Sequence[Size]
    small: Size
    # From an `Inputs` and a size's numbers to the arguments.
    arguments: Callable[..., Sequence[Any]] = _one_tensor
    # A relative error that summing in another order allows.
    slack: float = 0.0


@functools.cache
def _load(file: str, name: str) -> tilewright.Op:
    return tilewright.load(Path(__file__).parent / "natural" / f"{file}.mlir", name)


def natural(file: str, name: str = "") -> Callable[..., Any]:
    return lambda *args: _load(file, name or file)(*args)


def _wide(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def _bn_stats(x: Tensor) -> tuple[Tensor, ...]:
    return torch.var_mean(_wide(x), (0, 2, 3), correction=0)[::-1]


def _linrec(a: Tensor, b: Tensor, axis: int) -> Tensor:
    """By doubling, since PyTorch has no scan that runs eagerly at this size."""
    dtype, a, b = a.dtype, _wide(a).movedim(axis, 0), _wide(b).movedim(axis, 0)
    step = 1
    while step < len(a):
        b = torch.cat([b[:step], a[step:] * b[:-step] + b[step:]])
        a = torch.cat([a[:step], a[step:] * a[:-step]])
        step *= 2
    return b.movedim(0, axis).to(dtype)


def _embedding_bwd(ids: Tensor, dy: Tensor, vocab: int) -> Tensor:
    return _wide(dy[:0]).new_zeros(vocab, dy.shape[1]).index_add_(0, ids, _wide(dy))


def _conv1d(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    padded = functional.pad(x, (w.shape[1] - 1, 0))
    taps = (padded[..., k : k + x.shape[2]] * w[:, k, None] for k in range(w.shape[1]))
    return functional.silu(sum(taps, bias[:, None]))


def _adaln(x: Tensor, res: Tensor, gate: Tensor, scale: Tensor, *rest: Tensor) -> Any:
    shift, mask = rest
    z = functional.silu(x * (1 + scale[:, None]) + shift)
    return res + gate[:, None] * z * mask[..., None]


def _adaln_arguments(make: Inputs, b: int, s: int, d: int) -> list[Tensor]:
    shapes = (b, s, d), (b, s, d), (b, d), (b, d), (d,)
    return [*(make.real(*shape) for shape in shapes), make.real(b, s) > -1]


def _rmsnorm_backward(dy: Tensor, dh: Tensor, h: Tensor, w: Tensor, r: Tensor) -> Any:
    hat, scaled = h * r, _wide(dy) * w
    dx = (scaled - hat * (scaled * hat).mean(-1, keepdim=True)) * r + dh
    return dx.to(dy.dtype), (dy * hat).sum(0).to(dy.dtype)


def _adamw(p: Tensor, g: Tensor, m: Tensor, v: Tensor, lr: float) -> Any:
    m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g**2
    return p * (1 - 0.01 * lr) - lr * m / (v.abs().sqrt() + 1e-3), m, v


def _scale_rows(x: Tensor) -> Any:
    scale = _wide(x).abs().amax(1) / 127
    return (x / scale[:, None]).to(x.dtype), scale


def _top_k_sample(logits: Tensor, draws: Tensor, k: int) -> Tensor:
    top, classes = logits.topk(k)
    place = (top.softmax(1).cumsum(1) < draws[:, None]).sum(1, keepdim=True)
    return classes.gather(1, place)[:, 0]


def _without_ties(make: Inputs, *shape: int) -> list[Tensor]:
    """A pool gives a tie's gradient to the first, where `maximum` shares it."""
    return [make.real(*shape).flatten(1).argsort().view(shape).to(make.dtype)]


def _decays(make: Inputs, *shape: int) -> list[Tensor]:
    return [make.fraction(*shape), make.real(*shape)]


_SUM = 1e-5

# fmt: off
NATURAL = [
    Workload("colsum", natural("colsum"), lambda x: _wide(x).sum(0), BF16,
             [(32768, 4096), (50000, 768)], (3000, 40), slack=_SUM),
    Workload("total_sum", natural("total_sum"), torch.sum, F32, [(2**25,)], (600001,),
             lambda make, n: [make.fraction(n)], _SUM),
    Workload("bn_stats", natural("bn_stats"), _bn_stats, BF16,
             [(128, 64, 112, 112)], (20, 3, 50, 50), slack=_SUM),
    Workload("cumsum", natural("cumsum"), lambda x: x.cumsum(-1), F32,
             [(256, 128256), (1, 2**26)], (2, 300001), slack=_SUM),
    Workload("linrec", natural("linrec"), lambda a, b: _linrec(a, b, 1), BF16,
             [(8, 4096, 2560)], (2, 200, 72), _decays),
    Workload("linrec_rows", natural("linrec", "linrec_rows"),
             lambda a, b: _linrec(a, b, 2), BF16, [(8, 2560, 4096)], (2, 3, 1000),
             _decays),
    Workload("embedding_bwd", natural("embedding_bwd"), _embedding_bwd, BF16,
             [(32768, 32000, 1024)], (100, 30, 72),
             lambda make, n, v, d: [make.ids(n, v), make.real(n, d), v], _SUM),
    Workload("histogram", natural("histogram"),
             lambda x, *bins: torch.histc(x.float(), *bins), F32,
             [(2**23, 256)], (50000, 16),
             lambda make, n, bins: [make.fraction(n) * 0.99, bins, 0.0, 1.0]),
    Workload("causal_conv1d", natural("causal_conv1d"), _conv1d, BF16,
             [(8, 2048, 4096, 4)], (2, 3, 2104, 4),
             lambda make, b, c, n, k: [make.real(b, c, n), make.real(c, k),
                                       make.real(c)]),
    Workload("adaln", natural("adaln"), _adaln, BF16, [(32, 1024, 1152)], (2, 5, 1152),
             _adaln_arguments),
    Workload("bmm_small", natural("bmm_small"), lambda a, b: a @ b, F32,
             [(524288, 4, 4)], (301, 4, 4), _alike(2)),
    Workload("add_rmsnorm backward", natural("add_rmsnorm", "backward"),
             _rmsnorm_backward, BF16, [(16384, 4096)], (300, 72),
             lambda make, b, d: [*_alike(3)(make, b, d), make.real(d),
                                 make.fraction(b, 1).float()]),
    Workload("rms_gate_norm", ops.rms_gate_norm, reference.rms_gate_norm, F32,
             [(4, 16000000)], (2, 300000),
             lambda make, *shape: [make.real(*shape), 0.7, -0.2]),
    Workload("rms_gate_norm transposed", ops.rms_gate_norm, reference.rms_gate_norm,
             F32, [(8192, 8192)], (300, 40),
             lambda make, *shape: [make.real(*shape).T, 0.7, -0.2]),
    Workload("repeat_interleave transposed", lambda x: ops.repeat_interleave(x, 2, 1),
             lambda x: x.repeat_interleave(2, 1), BF16, [(8192, 8192)], (300, 40),
             lambda make, *shape: [make.real(*shape).T]),
    Workload("rope of q alone", lambda q: ops.fused_rotary_position_embedding(q)[0],
             lambda q: reference.rope(q)[0], BF16, [(4, 4096, 40, 128)],
             (2, 9, 5, 128)),
    Workload("sort of rows", plain_ops.sort_rows, lambda x: x.sort().values, F32,
             [(16384, 1024)], (5, 1024)),
    Workload("top-k sampling", plain_ops.top_k_sample, _top_k_sample, F32,
             [(64, 128256, 50)], (2, 40000, 50),
             lambda make, b, v, k: [make.real(b, v), make.fraction(b) * 0.99, k]),
]

PLAIN = [
    Workload("rms_norm", plain_ops.rms_norm,
             lambda x, w: functional.rms_norm(x, w.shape, w, 1e-6), BF16,
             [(32768, 2560)], (5, 2560), _with_row),
    Workload("instance_norm", plain_ops.instance_norm, functional.instance_norm, BF16,
             [(64, 256, 56, 56)], (2, 3, 56, 56)),
    Workload("normalize", plain_ops.normalize, functional.normalize, F32,
             [(1000000, 48)], (101, 48)),
    Workload("log_softmax", plain_ops.log_softmax, lambda x: x.log_softmax(1), BF16,
             [(2048, 50257)], (2, 50257)),
    Workload("channel_softmax", plain_ops.channel_softmax, lambda x: x.softmax(1), F32,
             [(32, 21, 65536)], (2, 21, 300)),
    Workload("mse_loss", plain_ops.mse_loss, functional.mse_loss, F32,
             [(2**25,)], (600000,), _alike(2), _SUM),
    Workload("bce_with_logits", plain_ops.bce_with_logits,
             functional.binary_cross_entropy_with_logits, F32, [(30000, 1000)],
             (600, 1000), lambda make, *s: [make.real(*s), make.fraction(*s)], _SUM),
    Workload("kl_divergence", plain_ops.kl_divergence,
             lambda p, q: (_wide(p).exp() * (_wide(p) - q)).sum(1), BF16,
             [(2048, 32000)], (3, 32000), _alike(2), _SUM),
    Workload("average_pool", plain_ops.average_pool,
             lambda x: functional.avg_pool2d(x, 2), BF16, [(8192, 112, 112)],
             (3, 112, 112)),
    Workload("max_filter", plain_ops.max_filter,
             lambda x: functional.max_pool2d(x, 3, 1), F32, [(512, 256, 256)],
             (2, 40, 72), _without_ties),
    Workload("global_pool", plain_ops.global_pool, lambda x: x.mean((2, 3)), BF16,
             [(512, 2048, 7, 7)], (2, 50, 7, 7)),
    Workload("transpose", plain_ops.transpose, lambda x: x.T.contiguous(), BF16,
             [(8192, 8200)], (100, 136)),
    Workload("channels_last", plain_ops.channels_last,
             lambda x: x.permute(0, 2, 3, 1).contiguous(), BF16, [(64, 64, 112, 112)],
             (2, 64, 3, 112)),
    Workload("upsample", plain_ops.upsample,
             lambda x: functional.interpolate(x[None], scale_factor=2)[0], BF16,
             [(4096, 64, 64)], (2, 20, 40)),
    Workload("adamw", plain_ops.adamw, _adamw, F32, [(2**24,)], (3001,),
             lambda make, n: [*_alike(4)(make, n), 0.001]),
    Workload("clip_by_norm", plain_ops.clip_by_norm,
             lambda g, limit: g * (limit / g.norm()).clamp(max=1), F32, [(2**25,)],
             (600000,), lambda make, n: [make.real(n), 1.0], _SUM),
    Workload("argmax", plain_ops.argmax, lambda x: x.argmax(1), F32,
             [(1024, 32000), (16, 2000000)], (3, 32000)),
    Workload("argsort", plain_ops.argsort_rows, lambda x: x.argsort(stable=True), F32,
             [(16384, 1024)], (5, 1024)),
    Workload("swiglu", plain_ops.swiglu,
             lambda x: functional.silu(x.chunk(2, 1)[0]) * x.chunk(2, 1)[1], BF16,
             [(4096, 22016)], (5, 400)),
    Workload("scale_rows", plain_ops.scale_rows, _scale_rows, BF16, [(16384, 3584)],
             (5, 3584)),
    Workload("column_variance", plain_ops.column_variance,
             lambda x: x.var(0, correction=0), F32, [(100000, 300)], (5000, 44),
             slack=_SUM),
    Workload("row_sum", plain_ops.row_sum, lambda x: x.sum(1), F32, [(333333, 77)],
             (101, 77)),
    Workload("bias_gelu", plain_ops.bias_gelu, lambda x, b: functional.gelu(x + b),
             BF16, [(12345, 3000)], (21, 3000), _with_row),
    Workload("difference", plain_ops.difference, torch.diff, BF16, [(2**26,)], (5000,)),
    Workload("running_total", plain_ops.running_total, lambda x: x.cumsum(0), F32,
             [(8192, 4096)], (3000, 40), slack=_SUM),
    Workload("lookup", plain_ops.lookup, lambda ids, table: table[ids], BF16,
             [(65536, 50000, 768)], (21, 50, 768),
             lambda make, n, v, d: [make.ids(n, v), make.real(v, d)]),
]
# fmt: on


def results(value: Any) -> list[Tensor]:
    """As floats, so that one rule judges them all."""
    tensors = value if isinstance(value, tuple) else [value]
    return [t if t.is_floating_point() else t.double() for t in tensors]


def expected(
    workload: Workload, args: Sequence[Any], cast: Callable[[Tensor], Tensor]
) -> list[Tensor]:
    def is_real(arg: Any) -> bool:
        return isinstance(arg, Tensor) and arg.is_floating_point()

    return results(workload.formula(*(cast(a) if is_real(a) else a for a in args)))
