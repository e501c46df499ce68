"""Each op as plain PyTorch, and the rule for being right.

On float64 inputs these functions are the oracle. On the op's own inputs they
are the eager peer, whose error sets the bar. The tests use this file too.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Fewer numbers than this say little about a method's typical error.
ENOUGH_NUMBERS = 16


def rms_gate_norm(x: Tensor, gamma: float | Tensor, beta: float | Tensor) -> Tensor:
    r = x.square().mean(-1, keepdim=True).sqrt()
    return x * torch.sigmoid(gamma * r + beta)


def geglu(a: Tensor, b: Tensor) -> Tensor:
    return functional.gelu(a, approximate="tanh") * b


def rope(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Tensor | None, ...]:
    length, width = q.shape[0 if time_major else 1], q.shape[-1]
    if sin is None or cos is None:
        if position_ids is None:
            position_ids = torch.arange(length, device=q.device)[None]
        pair = torch.arange(0, width, 2, device=q.device, dtype=torch.float64)
        angle = position_ids[..., None] * rotary_emb_base ** (-pair / width)
        angle = torch.stack([angle, angle], -1 if use_neox_rotary_style else -2)
        sin, cos = (f(angle.flatten(-2)).to(q.dtype) for f in (torch.sin, torch.cos))
    elif position_ids is None:
        sin, cos = (t.flatten(0, -2)[None, :length] for t in (sin, cos))
    else:
        sin, cos = (t.flatten(0, -2)[position_ids] for t in (sin, cos))
    s, c = ((t.transpose(0, 1) if time_major else t)[:, :, None] for t in (sin, cos))

    def rotate(x: Tensor) -> Tensor:
        if use_neox_rotary_style:
            partner = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
        else:
            partner = torch.cat([-x[..., width // 2 :], x[..., : width // 2]], -1)
        return (x * c + partner * s).to(x.dtype)

    return tuple(None if x is None else rotate(x) for x in (q, k, v))


def cross_entropy(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    lse_square_scale: float = 0.0,
    softcap: float | None = None,
    return_z_loss: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    z = logits.to(torch.promote_types(logits.dtype, torch.float32))
    if softcap is not None:
        z = softcap * torch.tanh(z / softcap)
    loss = functional.cross_entropy(
        z,
        target.long(),
        None if weight is None else weight.to(z.dtype),
        ignore_index=ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )
    if not lse_square_scale and not return_z_loss:
        return loss
    kept = target != ignore_index
    z_loss = lse_square_scale * z.logsumexp(-1).square() * kept
    if reduction != "none":
        z_loss = z_loss.sum() / (kept.sum() if reduction == "mean" else 1)
    return (loss + z_loss, z_loss) if return_z_loss else loss + z_loss


def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


def geglu_mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    hidden = geglu(functional.linear(x, w_gate), functional.linear(x, w_up))
    return functional.linear(hidden, w_down)


def swiglu_mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    hidden = swiglu(functional.linear(x, w_gate), functional.linear(x, w_up))
    return functional.linear(hidden, w_down)


def fused_linear_cross_entropy(
    x: Tensor, weight: Tensor, target: Tensor, bias: Tensor | None = None, *options: Any
) -> Tensor | tuple[Tensor, Tensor]:
    """`options` are those of `cross_entropy`, from its `weight` on."""
    return cross_entropy(functional.linear(x, weight, bias), target, *options)


def cov(
    x: Tensor,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    return torch.cov(x, correction=correction, fweights=fweights, aweights=aweights)


def grouped_mm(
    x: Tensor, weights: Tensor, offsets: Tensor, rows: Tensor | None = None
) -> Tensor:
    picked = x if rows is None else x[rows]
    *groups, rest = picked.tensor_split(offsets.tolist())
    products = [group @ w for group, w in zip(groups, weights, strict=True)]
    return torch.cat([*products, rest.new_zeros(len(rest), weights.shape[2])])


def dequantized(values: Tensor, scale: Tensor) -> Tensor:
    """A matrix times its scales: of each axis, each element or each block of 128."""
    scale = scale.reshape(1, 1) if scale.ndim < 2 else scale
    for axis, size in enumerate(values.shape):
        if scale.shape[axis] not in (1, size):
            scale = scale.repeat_interleave(128, axis).narrow(axis, 0, size)
    return values.to(scale.dtype) * scale


def scaled_mm(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out_dtype: torch.dtype
) -> Tensor:
    product = dequantized(a, scale_a) @ dequantized(b, scale_b)
    return product if product.dtype == torch.float64 else product.to(out_dtype)


def int4_weights(packed: Tensor, scales: Tensor, zeros: Tensor | None = None) -> Tensor:
    shifts = torch.arange(0, 32, 4, device=packed.device)
    w = (packed[:, None] >> shifts[:, None] & 15).flatten(0, 1)
    w = w.unflatten(0, (len(scales), -1))
    if zeros is None:
        w = w - 8
    else:
        w = w - (zeros[..., None] >> shifts & 15).flatten(1)[:, None, : w.shape[2]]
    return (w.to(scales.dtype) * scales[:, None]).flatten(0, 1)


def int4_matmul(
    x: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor | None = None
) -> Tensor:
    return x @ int4_weights(packed, scales, zeros)


def sorted_by_expert(chosen: Tensor, experts: int, block: int) -> tuple[Tensor, Tensor]:
    """The `ids` and `experts` of natural/moe.mlir, from each token's choices."""
    flat = chosen.flatten()
    lists = [(flat == e).nonzero().flatten() for e in range(experts)]
    padded = [functional.pad(i, (0, -len(i) % block), value=len(flat)) for i in lists]
    owners = [e for e, ids in enumerate(padded) for _ in range(len(ids) // block)]
    return torch.cat(padded).int(), torch.tensor(owners, device=flat.device).int()


def moe(
    x: Tensor,
    w: Tensor,
    ids: Tensor,
    experts: Tensor,
    gates: Tensor,
    top: int,
    block: int,
) -> Tensor:
    y = x.new_empty(len(gates), w.shape[1])
    for some, e in zip(ids.long().split(block), experts.tolist(), strict=True):
        some = some[some < len(gates)]
        y[some] = (x[some // top] @ w[e].T * gates[some, None]).to(x.dtype)
    return y


def conv3x3(x: Tensor, w: Tensor) -> Tensor:
    """Channels come last in both, and in the result."""
    y = functional.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1)
    return y.permute(0, 2, 3, 1)


def relative_error(result: Tensor, oracle: Tensor) -> float:
    error = float((result.double() - oracle).norm())
    return error / (float(oracle.norm()) or 1.0)


def fault(result: Tensor, eager: Tensor, oracle: Tensor, slack: float = 0.0) -> str:
    """What is wrong with `result`, or nothing.

    Its error must be at most twice eager's, or one rounding of its type, by the
    2-norm. As a norm hides a few bad elements, the worst one is bounded too.
    `slack` is a relative error that the op's definition itself allows.
    """
    if result.shape != oracle.shape:
        return f"shape {list(result.shape)} should be {list(oracle.shape)}"
    if result.numel() == 0:
        return ""
    rounding = max(torch.finfo(result.dtype).eps, slack)

    errors = (result.double() - oracle).abs()
    worst = float(errors.max())
    limit = max(
        2 * float((eager.double() - oracle).abs().max()),
        max(rounding, 8 * torch.finfo(torch.float32).eps) * float(oracle.abs().max()),
    )
    if not worst <= limit:
        bad = (~(errors <= limit)).flatten().nonzero().flatten()
        return (
            f"{len(bad)} of {errors.numel()} elements, first {bad[:4].tolist()}, "
            f"are off by up to {worst:.3g}, and the limit is {limit:.3g}"
        )

    ours, theirs = relative_error(result, oracle), relative_error(eager, oracle)
    if result.numel() >= ENOUGH_NUMBERS and not ours <= max(2 * theirs, rounding):
        return f"relative error {ours:.3g} against eager's {theirs:.3g}"
    return ""


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    window: int | None = None,
    softcap: float | None = None,
    return_lse: bool = False,
) -> Any:
    if enable_gqa:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    s = q @ k.mT * (q.shape[-1] ** -0.5 if scale is None else scale)
    if softcap:
        s = torch.tanh(s / softcap) * softcap
    if attn_mask is not None:
        is_bool = attn_mask.dtype == torch.bool
        s = s.masked_fill(~attn_mask, -torch.inf) if is_bool else s + attn_mask
    if is_causal or window:
        i, j = (torch.arange(n, device=s.device) for n in s.shape[-2:])
        behind = i[:, None] - j
        s = s.masked_fill((behind < 0) | (behind >= (window or len(i))), -torch.inf)
    empty = (s == -torch.inf).all(-1, keepdim=True)
    s = s.masked_fill(empty, 0)
    o = (torch.softmax(s, -1) * ~empty) @ v
    lse = s.logsumexp(-1).masked_fill(empty[..., 0], -torch.inf)
    return (o, lse) if return_lse else o


def varlen_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_offsets: Tensor,
    k_offsets: Tensor,
    **options: Any,
) -> Tensor:
    o = q.new_zeros(*q.shape[:2], v.shape[2])
    for s in range(len(q_offsets) - 1):
        rows, keys = (slice(*x[s : s + 2].tolist()) for x in (q_offsets, k_offsets))
        parts = (x.transpose(0, 1) for x in (q[rows], k[keys], v[keys]))
        o[rows] = attention(*parts, enable_gqa=True, **options).transpose(0, 1)
    return o


def paged_attention(
    q: Tensor, k_cache: Tensor, v_cache: Tensor, table: Tensor, lengths: Tensor
) -> Tensor:
    k, v = (x[table].flatten(1, 2).transpose(1, 2) for x in (k_cache, v_cache))
    holds = torch.arange(k.shape[2], device=q.device) < lengths[:, None, None, None]
    return attention(q[:, :, None], k, v, holds, enable_gqa=True)[:, :, 0]


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, 1e-6)


def swiglu(a: Tensor, b: Tensor) -> Tensor:
    return functional.silu(a) * b
