"""PyTorch modules for the library's ops that have parameters or options."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tilewright import ops
from tilewright._errors import ArgumentError
from tilewright._layers import can_fuse
from tilewright.ops._fused_linear_cross_entropy import SCRATCH_LIMIT

__all__ = [
    "GEGLUMLP",
    "Cov",
    "CrossEntropyLoss",
    "FusedLinearCrossEntropyLoss",
    "LayerNorm",
    "Matmul",
    "RMSGateNorm",
    "RMSNorm",
    "RepeatInterleave",
    "RotaryPositionEmbedding",
    "SwiGLUMLP",
]


class _Options(torch.nn.Module):
    """Prints the attributes that `__constants__` names."""

    __constants__: tuple[str, ...] = ()

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={getattr(self, key)!r}" for key in self.__constants__)


class RMSGateNorm(torch.nn.Module):
    """`ops.rms_gate_norm`, with `gamma` and `beta` learned from these values."""

    def __init__(
        self,
        gamma: float = 1.0,
        beta: float = 0.0,
        *,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self._initial = gamma, beta
        # FSDP refuses 0-d parameters.
        self.gamma = torch.nn.Parameter(torch.empty(1, device=device, dtype=dtype))
        self.beta = torch.nn.Parameter(torch.empty(1, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.constant_(self.gamma, self._initial[0])
        torch.nn.init.constant_(self.beta, self._initial[1])

    def forward(self, x: Tensor) -> Tensor:
        return ops.rms_gate_norm(x, self.gamma.view(()), self.beta.view(()))


class RMSNorm(torch.nn.RMSNorm):
    """PyTorch's module, for one axis, run by `ops.rms_norm`."""

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-1:] != self.normalized_shape:
            raise ArgumentError(
                f"RMSNorm: the last axis of 'x' must be {list(self.normalized_shape)}, "
                f"but its shape is {list(x.shape)}"
            )
        eps = torch.finfo(torch.float32).eps if self.eps is None else self.eps
        return ops.rms_norm(x, self.weight, eps)


class LayerNorm(torch.nn.LayerNorm):
    """PyTorch's module, run by `ops.layer_norm`."""

    def forward(self, input: Tensor) -> Tensor:
        return ops.layer_norm(
            input, self.normalized_shape, self.weight, self.bias, self.eps
        )


class RepeatInterleave(_Options):
    """`ops.repeat_interleave` with fixed options."""

    __constants__ = ("repeats", "dim")

    def __init__(self, repeats: int, dim: int | None = None) -> None:
        super().__init__()
        self.repeats = repeats
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        return ops.repeat_interleave(x, self.repeats, self.dim)


class RotaryPositionEmbedding(_Options):
    """`ops.fused_rotary_position_embedding` with fixed options."""

    __constants__ = ("use_neox_rotary_style", "time_major", "rotary_emb_base")

    def __init__(
        self,
        use_neox_rotary_style: bool = True,
        time_major: bool = False,
        rotary_emb_base: float = 10000.0,
    ) -> None:
        super().__init__()
        self.use_neox_rotary_style = use_neox_rotary_style
        self.time_major = time_major
        self.rotary_emb_base = rotary_emb_base

    def forward(
        self,
        q: Tensor,
        k: Tensor | None = None,
        v: Tensor | None = None,
        sin: Tensor | None = None,
        cos: Tensor | None = None,
        position_ids: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        return ops.fused_rotary_position_embedding(
            q,
            k,
            v,
            sin,
            cos,
            position_ids,
            self.use_neox_rotary_style,
            self.time_major,
            self.rotary_emb_base,
        )


class CrossEntropyLoss(_Options):
    """`ops.cross_entropy` with fixed options. `weight` is a buffer."""

    __constants__ = (
        "ignore_index",
        "reduction",
        "label_smoothing",
        "lse_square_scale",
        "softcap",
        "return_z_loss",
        "return_predicted_tokens",
    )
    # Modules that were pickled before there was this option lack it.
    return_predicted_tokens = False
    weight: Tensor | None

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
        lse_square_scale: float = 0.0,
        softcap: float | None = None,
        return_z_loss: bool = False,
        return_predicted_tokens: bool = False,
    ) -> None:
        super().__init__()
        self.register_buffer("weight", weight)
        self.ignore_index = ignore_index
        self.reduction = reduction
        self.label_smoothing = label_smoothing
        self.lse_square_scale = lse_square_scale
        self.softcap = softcap
        self.return_z_loss = return_z_loss
        self.return_predicted_tokens = return_predicted_tokens

    def forward(self, logits: Tensor, target: Tensor) -> Any:
        return ops.cross_entropy(
            logits,
            target,
            self.weight,
            self.ignore_index,
            self.reduction,
            self.label_smoothing,
            self.lse_square_scale,
            self.softcap,
            self.return_z_loss,
            self.return_predicted_tokens,
        )


class Matmul(_Options):
    """`ops.matmul` with fixed options."""

    __constants__ = ("tf32",)

    def __init__(self, *, tf32: bool = False) -> None:
        super().__init__()
        self.tf32 = tf32

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return ops.matmul(a, b, tf32=self.tf32)


class _GatedMLP(torch.nn.Module):
    """Three projections, named as in Gemma's and Llama's checkpoints."""

    def __init__(
        self,
        hidden_size: int,
        intermediate_size: int,
        *,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        sizes = hidden_size, intermediate_size
        self.gate_proj = torch.nn.Linear(*sizes, False, device, dtype)
        self.up_proj = torch.nn.Linear(*sizes, False, device, dtype)
        self.down_proj = torch.nn.Linear(*sizes[::-1], False, device, dtype)

    def _run(
        self, x: Tensor, fused: Callable[..., Tensor], gated: Callable[..., Tensor]
    ) -> Tensor:
        gate, up, down = self.gate_proj, self.up_proj, self.down_proj
        if can_fuse(x, gate, up, down):
            return fused(x, gate.weight, up.weight, down.weight)
        return down(gated(gate(x), up(x)))


class GEGLUMLP(_GatedMLP):
    """`ops.geglu_mlp`, with the weights named as in Gemma's checkpoints.

    If a projection is more than a plain product, as with a bias, a hook or an
    adapter, all three are called, around `ops.geglu`.
    """

    def forward(self, x: Tensor) -> Tensor:
        return self._run(x, ops.geglu_mlp, ops.geglu)


class SwiGLUMLP(_GatedMLP):
    """As `GEGLUMLP`, with `ops.swiglu_mlp` and `ops.swiglu`: Llama's MLP."""

    def forward(self, x: Tensor) -> Tensor:
        return self._run(x, ops.swiglu_mlp, ops.swiglu)


class FusedLinearCrossEntropyLoss(_Options):
    """`ops.fused_linear_cross_entropy` with fixed options. `ce_weight` is a buffer.

    The weight is an argument, as it is often tied to an embedding.
    """

    __constants__ = (*CrossEntropyLoss.__constants__, "scratch_limit")
    return_predicted_tokens = False
    ce_weight: Tensor | None

    def __init__(
        self,
        ce_weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
        lse_square_scale: float = 0.0,
        softcap: float | None = None,
        return_z_loss: bool = False,
        scratch_limit: int = SCRATCH_LIMIT,
        return_predicted_tokens: bool = False,
    ) -> None:
        super().__init__()
        self.register_buffer("ce_weight", ce_weight)
        self.ignore_index = ignore_index
        self.reduction = reduction
        self.label_smoothing = label_smoothing
        self.lse_square_scale = lse_square_scale
        self.softcap = softcap
        self.return_z_loss = return_z_loss
        self.return_predicted_tokens = return_predicted_tokens
        self.scratch_limit = scratch_limit

    def forward(
        self, x: Tensor, weight: Tensor, target: Tensor, bias: Tensor | None = None
    ) -> Any:
        return ops.fused_linear_cross_entropy(
            x,
            weight,
            target,
            bias,
            self.ce_weight,
            self.ignore_index,
            self.reduction,
            self.label_smoothing,
            self.lse_square_scale,
            self.softcap,
            self.return_z_loss,
            self.scratch_limit,
            self.return_predicted_tokens,
        )


class Cov(_Options):
    """`ops.cov` with a fixed correction."""

    __constants__ = ("correction",)

    def __init__(self, correction: float = 1) -> None:
        super().__init__()
        self.correction = correction

    def forward(
        self, x: Tensor, fweights: Tensor | None = None, aweights: Tensor | None = None
    ) -> Tensor:
        return ops.cov(
            x, correction=self.correction, fweights=fweights, aweights=aweights
        )
