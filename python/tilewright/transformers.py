"""Makes a Hugging Face Transformers model use the library's ops."""

import collections
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.loss.loss_utils import ForCausalLMLoss
from transformers.masking_utils import sdpa_mask
from transformers.modeling_outputs import (
    CausalLMOutputWithPast,
    MoeCausalLMOutputWithPast,
)

from tilewright import ops
from tilewright._errors import ArgumentError
from tilewright._layers import can_fuse

__all__ = ["apply"]

# For each `model_type`, how the names of its classes start.
_FAMILIES = {
    "llama": "Llama",
    "mistral": "Mistral",
    "qwen2": "Qwen2",
    "qwen3": "Qwen3",
    "qwen3_moe": "Qwen3Moe",
    "gemma": "Gemma",
    "gemma2": "Gemma2",
    "gemma3_text": "Gemma3",
}
# By the class of an activation, the op that gates with it.
_GATES = {
    "SiLU": ops.swiglu,
    "SiLUActivation": ops.swiglu,
    "GELUTanh": ops.geglu,
    "NewGELUActivation": ops.geglu,
}
_DTYPES = torch.float32, torch.float16, torch.bfloat16
_ATTENTION = "tilewright"


def _rms_norm(self: Any, x: Tensor) -> Tensor:
    y = ops.rms_norm(x, self.weight, self.variance_epsilon)
    return y.to(torch.promote_types(x.dtype, self.weight.dtype))


def _gemma_rms_norm(self: Any, x: Tensor) -> Tensor:
    return ops.rms_norm(x, self.weight, self.eps, offset=1.0)


def _mlp(self: Any, x: Tensor) -> Tensor:
    gate = _GATES[type(self.act_fn).__name__]
    return self.down_proj(gate(self.gate_proj(x), self.up_proj(x)))


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    # There is no mask just when it would be the causal one. One query sees all keys.
    is_causal = module.is_causal if is_causal is None else is_causal
    is_causal = bool(is_causal and attention_mask is None and query.shape[2] > 1)
    o = ops.scaled_dot_product_attention(
        query,
        key,
        value,
        attention_mask,
        dropout,
        is_causal,
        scaling,
        True,
        softcap=softcap,
    )
    return o.transpose(1, 2), None


def _loss(self: Any, hidden: Tensor, labels: Tensor, options: dict[str, Any]) -> Tensor:
    ignored, count = (
        options.get("ignore_index", -100),
        options.get("num_items_in_batch"),
    )
    if (target := options.get("shift_labels")) is None:
        target = functional.pad(labels, (0, 1), value=ignored)[..., 1:]
    loss = ops.fused_linear_cross_entropy(
        hidden,
        self.lm_head.weight,
        target.to(hidden.device).reshape(hidden.shape[:-1]),
        ignore_index=ignored,
        reduction="mean" if count is None else "sum",
        softcap=getattr(self.config, "final_logit_softcapping", None),
    )
    if count is None:
        return loss
    return loss / (count.to(loss.device) if torch.is_tensor(count) else count)


def _with_fused_loss(original: Callable[..., Any]) -> Callable[..., Any]:
    names = list(inspect.signature(original).parameters)[1:]

    # `generate` and `Trainer` look at the signature.
    @functools.wraps(original)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args, strict=False)) | kwargs
        labels, kept = given.pop("labels", None), given.pop("logits_to_keep", 0)
        routes = given.get("output_router_logits")
        if (
            labels is None
            or not self.training
            or torch.is_tensor(kept)
            or kept
            or (
                getattr(self.config, "output_router_logits", False)
                if routes is None
                else routes
            )
            or self.loss_function is not ForCausalLMLoss
            or not can_fuse(labels, self.lm_head)
        ):
            return original(self, *args, **kwargs)
        as_dict = given.pop("return_dict", None)
        outputs = self.model(**given, return_dict=True)
        is_moe = hasattr(self.config, "output_router_logits")
        result = (MoeCausalLMOutputWithPast if is_moe else CausalLMOutputWithPast)(
            loss=_loss(self, outputs.last_hidden_state, labels, given),
            past_key_values=outputs.past_key_values,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
        )
        as_dict = self.config.return_dict if as_dict is None else as_dict
        return result if as_dict else result.to_tuple()

    return forward


def _forward_for(layer: Any, family: str) -> Callable[..., Any] | None:
    """None for a subclass, or a layer whose `forward` someone else has replaced."""
    kind = type(layer)
    # `fully_shard` gives a layer a subclass that leaves its `forward` as it is.
    if kind.__module__.startswith("torch.distributed.fsdp"):
        kind = kind.__bases__[-1]
    if "forward" in vars(layer) or not kind.__module__.startswith("transformers."):
        return None
    if kind.__name__ == f"{family}RMSNorm":
        return _gemma_rms_norm if family.startswith("Gemma") else _rms_norm
    if kind.__name__ == f"{family}MLP" and type(layer.act_fn).__name__ in _GATES:
        return _mlp
    if kind.__name__ == f"{family}ForCausalLM":
        return _with_fused_loss(kind.forward)
    return None


def apply(model: torch.nn.Module) -> dict[str, int]:
    """Patches `model` in place, and returns how many layers of each class it did.

    Parameters and their names stay as they are. While it trains with `labels`, the
    model no longer returns `logits`.
    """
    inner = next((m for m in model.modules() if isinstance(m, PreTrainedModel)), None)
    kind = type(model).__name__ if inner is None else inner.config.model_type
    if inner is None or kind not in _FAMILIES:
        raise ArgumentError(
            f"apply takes a Transformers model of type {', '.join(_FAMILIES)}; "
            f"but this is a {kind}"
        )
    if inner.dtype not in _DTYPES:
        raise ArgumentError(
            f"apply takes a model in float32, float16 or bfloat16, not {inner.dtype}"
        )
    patched = collections.Counter[str]()
    for layer in inner.modules():
        if forward := _forward_for(layer, _FAMILIES[kind]):
            layer.forward = types.MethodType(forward, layer)
            patched[type(layer).__name__] += 1
    attentions = [
        m for m in inner.modules() if type(m).__name__ == f"{_FAMILIES[kind]}Attention"
    ]
    if inner.config._attn_implementation != _ATTENTION and all(
        isinstance(layer.head_dim, int) and layer.head_dim <= 256
        for layer in attentions
    ):
        inner.set_attn_implementation(_ATTENTION)
        patched.update(type(layer).__name__ for layer in attentions)
    return dict(patched)


AttentionInterface.register(_ATTENTION, _attend)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
