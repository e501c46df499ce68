import math
import random
import sys
from collections.abc import Sequence
from typing import Any

from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, is_torch
from tilewright._register import register
from tilewright.ops import _axes, _library

_DENSE, _PACKED = "scaled_dot_product_attention", "varlen_attention"
_PAGED = "paged_attention"


def _scale_of(scale: float | None, q: Tensor) -> float:
    return max(q.shape[-1], 1) ** -0.5 if scale is None else float(scale)


def _options(
    op: str,
    q: Tensor,
    scale: float | None,
    is_causal: bool,
    window: int | None,
    softcap: float | None,
    dropout_p: float,
) -> tuple[float, bool, int, float, float, Tensor | None]:
    """As the op files take them. The last is the seed of the dropout."""
    if not 0 <= dropout_p <= 1:
        raise ArgumentError(f"{op}: 'dropout_p' must be in [0, 1], but is {dropout_p}")
    if window is not None and not (isinstance(window, int) and window > 0):
        raise ArgumentError(f"{op}: 'window' must be a positive int, but is {window}")
    if softcap is not None and not 0 < softcap < math.inf:
        raise ArgumentError(f"{op}: 'softcap' must be positive, but is {softcap}")
    seed: Any = None
    if dropout_p and is_torch(q):
        seed = sys.modules["torch"].randint(2**62, (), device=q.device)
    elif dropout_p and _library.is_compiling(q):
        raise ArgumentError(f"{op}: 'dropout_p' must be 0 while JAX traces the call")
    return (
        _scale_of(scale, q),
        bool(is_causal),
        min(window or 0, 2**60),
        float(softcap or 0),
        float(dropout_p),
        seed,
    )


def _output_like(x: Any, size: int) -> Any:
    """An entry of `out`, with heads of this size, that has its axes in the order of x.

    Models transpose `[B, L, H, D]` tensors for attention and transpose the result
    back, which then takes no copy.
    """
    if not is_torch(x) or x.ndim != 4 or not 0 < x.stride(1) < x.stride(2):
        return True
    batch, heads, length, _ = x.shape
    strides = length * heads * size, size, heads * size, 1
    return x.new_empty_strided((batch, heads, length, size), strides)


def _run(
    name: str, args: Sequence[Any], o: Any = True
) -> tuple[Tensor, Tensor, Tensor]:
    *args, dropout, seed = args
    if seed is None:
        seed = random.getrandbits(62) if dropout else 0
    return _library.kernel(name)(*args, dropout, seed, out=[o, True, True])


def _dense(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    keep: Tensor | None,
    bias: Tensor | None,
    scale: float,
    causal: bool,
    window: int,
    softcap: float,
    dropout: float,
    seed: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor]:
    options = scale, causal, window, softcap, dropout, seed
    return _run(_DENSE, (q, k, v, keep, bias, *options), _output_like(q, v.shape[-1]))


def _packed(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_offsets: Tensor,
    k_offsets: Tensor,
    scale: float,
    causal: bool,
    window: int,
    softcap: float,
    dropout: float,
    seed: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor]:
    options = scale, causal, window, softcap, dropout, seed
    return _run(_PACKED, (q, k, v, q_offsets, k_offsets, *options))


def _gradients(
    name: str,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    keep_or_q_offsets: Tensor | None,
    bias_or_k_offsets: Tensor | None,
    o: Tensor,
    lse: Tensor,
    rest: Tensor,
    do: Tensor,
    dlse: Tensor | None,
    scale: float,
    causal: bool,
    window: int,
    softcap: float,
    dropout: float,
    seed: Tensor | None,
    for_q: bool,
    for_kv: bool,
    for_bias: bool,
) -> tuple[Tensor | None, Tensor | None, Tensor | None, Tensor | None]:
    tensors = q, k, v, keep_or_q_offsets, bias_or_k_offsets, o, lse, rest, do, dlse
    options = scale, causal, window, softcap, dropout, 0 if seed is None else seed
    kernel = _library.kernel(name, f"{name}_backward")
    if name == _PACKED:
        dq, dk, dv = kernel(*tensors, *options)
        return dq, dk, dv, None
    out = _library.wanted(for_q, for_kv, for_kv, for_bias)
    out[:3] = [out[i] and _output_like(x, x.shape[-1]) for i, x in enumerate((q, k, v))]
    # Other frameworks have no such switch, and so get the fixed order.
    torch = sys.modules["torch"] if is_torch(q) else None
    unordered = bool(torch and not torch.are_deterministic_algorithms_enabled())
    return kernel(*tensors, *options, unordered, out=out)


_gradients_op = register("tilewright::attention_backward", _gradients)


def _differentiable(name: str, forward: Any) -> Any:
    def backward(*args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
        *inputs, o, lse, rest, do, dlse, _ = args
        do = _library.or_zeros(do, o)
        wanted = needed[0], needed[1] or needed[2], needed[4]
        dq, dk, dv, dbias = _gradients_op(
            name, *inputs[:5], o, lse, rest, do, dlse, *inputs[5:], *wanted
        )
        return dq, dk, dv, None, dbias

    return register(
        f"tilewright::{name}",
        forward,
        backward=backward,
        save=lambda inputs, outputs: (*inputs, *outputs),
        autocast="lower",
    )


def _paged(
    q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor, scale: float
) -> Tensor:
    return _library.kernel(_PAGED)(q, k, v, table, lengths, scale)


_dense_op = _differentiable(_DENSE, _dense)
_packed_op = _differentiable(_PACKED, _packed)
_paged_op = register(f"tilewright::{_PAGED}", _paged, autocast="lower")


def _broadcast(shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    result: tuple[int, ...] = ()
    for name, shape in shapes.items():
        wider = _axes.broadcast(result, shape)
        if wider is None:
            raise ArgumentError(
                f"{_DENSE}: the leading axes of '{name}', {list(shape)}, do not "
                f"broadcast with {list(result)}; for fewer heads, pass enable_gqa=True"
            )
        result = wider
    return result


def _mask_for(mask: Tensor, shape: tuple[int, ...]) -> tuple[Any, Any]:
    """As a mask of booleans or as one to add."""
    own = _library.shape_of(_DENSE, "attn_mask", mask)
    if _axes.broadcast(own, shape) != shape:
        raise ArgumentError(
            f"{_DENSE}: 'attn_mask' must broadcast to {list(shape)}, but its shape is "
            f"{list(own)}"
        )
    mask = _axes.expanded(mask, shape)
    return (mask, None) if str(mask.dtype).endswith("bool") else (None, mask)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    window: int | None = None,
    softcap: float | None = None,
    return_lse: bool = False,
) -> Any:
    """As in `torch.nn.functional`. A query that sees no key gives zeros.

    `window` keeps only so many keys, up to the query's own. `softcap` bounds the
    scores with a tanh. `return_lse` also gives the log of each row's sum.
    """
    tensors = {"query": query, "key": key, "value": value}
    shapes = {name: _library.shape_of(_DENSE, name, x) for name, x in tensors.items()}
    for name, shape in shapes.items():
        if len(shape) < 2 + enable_gqa:
            raise ArgumentError(
                f"{_DENSE}: '{name}' must have at least {2 + enable_gqa} axes, but its "
                f"shape is {list(shape)}"
            )
    own = 2 + enable_gqa
    batch = _broadcast({name: shape[:-own] for name, shape in shapes.items()})
    lead = batch if batch or enable_gqa else (1,)
    q, k, v = (_axes.expanded(x, (*lead, *x.shape[-own:])) for x in tensors.values())
    rows = (*batch, *query.shape[-own:-1])
    masks = None, None
    if attn_mask is not None:
        masks = _mask_for(attn_mask, (*q.shape[:-1], k.shape[-2]))
    options = _options(_DENSE, q, scale, is_causal, window, softcap, dropout_p)
    heads, groups = q.shape[-3], k.shape[-3]
    # When decoding, the heads that share their keys are the rows of one product.
    is_plain = attn_mask is None and not is_causal and window is None
    if is_plain and q.shape[-2] == 1 and 0 < groups < heads and heads % groups == 0:
        q = q.reshape((*q.shape[:-3], groups, heads // groups, q.shape[-1]))
    o, lse, _ = _dense_op(q, k, v, *masks, *options)
    if tuple(lse.shape) != rows:
        o, lse = o.reshape((*rows, o.shape[-1])), lse.reshape(rows)
    return (o, lse) if return_lse else o


def varlen_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_offsets: Tensor,
    k_offsets: Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    *,
    window: int | None = None,
    softcap: float | None = None,
    return_lse: bool = False,
) -> Any:
    """Attention within each of many sequences, packed as `[tokens, heads, size]`.

    Sequence `s` has the rows of `q` from `q_offsets[s]` to `q_offsets[s + 1]`, and
    likewise of `k` and `v`.
    """
    _library.require_rank(_PACKED, "q", q, 3)
    options = _options(_PACKED, q, scale, is_causal, window, softcap, dropout_p)
    o, lse, _ = _packed_op(q, k, v, q_offsets, k_offsets, *options)
    return (o, lse) if return_lse else o


def paged_attention(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    block_table: Tensor,
    lengths: Tensor,
    scale: float | None = None,
) -> Tensor:
    """Attention of `q`, `[sequences, heads, size]`, over a cache in pages.

    A cache is `[pages, page size, heads, size]`, and a row of `block_table` lists the
    pages of one sequence.
    """
    _library.require_rank(_PAGED, "q", q, 3)
    return _paged_op(q, k_cache, v_cache, block_table, lengths, _scale_of(scale, q))
