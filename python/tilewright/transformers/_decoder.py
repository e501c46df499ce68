"""A decoder layer, whose residual sums are fused with the ops beside them."""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor

from tilewright.transformers import _mlp, _norms


def with_fused_sums(original: Callable[..., Any], post_norms: bool) -> Any:
    """With `post_norms`, as in Gemma 2, each branch also ends in a norm."""

    @functools.wraps(original)
    def forward(self: Any, hidden_states: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if args:
            # The families order these differently, and their models name them.
            return original(self, hidden_states, *args, **kwargs)
        x, residual = _norms.branch(self.input_layernorm, hidden_states)
        x, _ = self.self_attn(hidden_states=x, **kwargs)
        norm = self.post_attention_layernorm
        if not post_norms:
            return _mlp.added(self.mlp, *_norms.add_and_branch(norm, x, residual))
        x, residual = _norms.add_and_branch(
            self.pre_feedforward_layernorm, norm(x), residual
        )
        return residual + self.post_feedforward_layernorm(self.mlp(x))

    return forward
