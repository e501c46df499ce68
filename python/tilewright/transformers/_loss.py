"""The head and the loss as one op."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.loss.loss_utils import ForCausalLMLoss
from transformers.modeling_outputs import (
    CausalLMOutputWithPast,
    MoeCausalLMOutputWithPast,
)

from tilewright import ops
from tilewright._layers import can_fuse
from tilewright.ops._fused_linear_cross_entropy import SCRATCH_LIMIT


def _room(hidden: Tensor) -> int:
    """The loss is fastest if all the logits fit, so a large GPU gives it more."""
    if not hidden.is_cuda:
        return SCRATCH_LIMIT
    memory = torch.cuda.get_device_properties(hidden.device).total_memory
    return max(memory // 16, SCRATCH_LIMIT)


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
        scratch_limit=_room(hidden),
    )
    if count is None:
        return loss
    return loss / (count.to(loss.device) if torch.is_tensor(count) else count)


def with_fused_loss(original: Callable[..., Any]) -> Callable[..., Any]:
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
        # A cache would copy each layer's keys and values. With positions, having one
        # decides whether Transformers takes them for packed sequences.
        cached = "use_cache", "past_key_values", "position_ids"
        if all(given.get(name) is None for name in cached):
            given["use_cache"] = False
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
