"""Gated MLPs, and mixtures of them."""

from typing import Any

import torch
from torch import Tensor

from tilewright import _torch, ops
from tilewright._layers import can_fuse, only_runs
from tilewright.ops import _decoder_layer, _library

# By the class of an activation: True for SiLU, and False for the tanh GELU.
_IS_SILU = {
    "SiLU": True,
    "SiLUActivation": True,
    "GELUTanh": False,
    "NewGELUActivation": False,
}


def is_silu(mlp: Any) -> bool | None:
    """None for an activation that the library lacks."""
    return _IS_SILU.get(type(mlp.act_fn).__name__)


def _weights(mlp: Any, x: Tensor) -> list[Tensor] | None:
    layers = mlp.gate_proj, mlp.up_proj, mlp.down_proj
    return [layer.weight for layer in layers] if can_fuse(x, *layers) else None


def forward(self: Any, x: Tensor) -> Tensor:
    silu = is_silu(self)
    if silu is None:
        return type(self).forward(self, x)
    if weights := _weights(self, x):
        return (ops.swiglu_mlp if silu else ops.geglu_mlp)(x, *weights)
    gate = ops.swiglu if silu else ops.geglu
    return self.down_proj(gate(self.gate_proj(x), self.up_proj(x)))


def added(mlp: Any, x: Tensor, residual: Tensor) -> Tensor:
    """`residual + mlp(x)`, with the sum in the last product's epilogue if it can be."""
    if (
        only_runs(mlp, forward)
        and (silu := is_silu(mlp)) is not None
        and x.dtype == residual.dtype
        and not _torch.is_any_autocast_enabled()
        and (weights := _weights(mlp, x))
        and not any(map(_torch.is_dtensor, (x, *weights)))
    ):
        keep = _library.needs_gradient(x, *weights)
        return _decoder_layer.residual_mlp(x, *weights, residual, silu, keep)[0]
    return residual + mlp(x)


def experts(self: Any, x: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
    """The sum of each token's `chosen` experts, weighted by their `shares`."""
    ids, order = chosen.flatten().sort(stable=True)
    # Unlike a count of each expert's tokens, a search does not wait for the GPU.
    every = torch.arange(self.num_experts, device=x.device)
    offsets = torch.searchsorted(ids, every, right=True)
    both = ops.grouped_mm(x, self.gate_up_proj.mT, offsets, order // chosen.shape[1])
    if (silu := is_silu(self)) is None:
        hidden = self._apply_gate(both)
    else:
        hidden = (ops.swiglu if silu else ops.geglu)(*both.chunk(2, -1))
    y = ops.grouped_mm(hidden, self.down_proj.mT, offsets)
    y = torch.empty_like(y).index_copy_(0, order, y).unflatten(0, chosen.shape)
    return (y * shares[..., None]).sum(1).to(x.dtype)
