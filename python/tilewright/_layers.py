"""When a module may use its layers' weights in a fused op, and not call them."""

import types
from collections.abc import Callable
from typing import Any

import torch

from tilewright import _torch

_FORWARD = torch.nn.Linear.forward
_WAS_PATCHED = getattr(_FORWARD, "__globals__", None) is not vars(
    torch.nn.modules.linear
)


def can_fuse(x: torch.Tensor, *layers: torch.nn.Module) -> bool:
    """Whether calling each layer would multiply by its weight, and do nothing else."""
    return _is_plain(x) and all(_is_product(layer) for layer in layers)


def _is_product(layer: torch.nn.Module) -> bool:
    # Parametrizations and FSDP change a layer's class; pruning adds a hook.
    return (
        type(layer) is torch.nn.Linear
        and not _WAS_PATCHED
        and only_runs(layer, _FORWARD)
        and layer.bias is None
        and _is_plain(layer.weight)
    )


def only_runs(layer: torch.nn.Module, function: Callable[..., Any]) -> bool:
    """Whether calling the layer would run this `forward`, and no hook."""
    forward = layer.forward
    return (
        isinstance(forward, types.MethodType)
        and forward.__func__ is function
        and forward.__self__ is layer
        and not _torch.has_hooks(layer)
    )


def _is_plain(tensor: torch.Tensor) -> bool:
    """A subclass, such as a quantized weight, may have its own idea of a product."""
    if not isinstance(tensor, torch.Tensor):
        # It is another framework's, or the op says what is wrong.
        return True
    return (
        _torch.stands_for_plain(tensor)
        and tensor.layout == torch.strided
        and not tensor.is_nested
    )
