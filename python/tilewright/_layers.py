"""When a module may use its layers' weights in a fused op, and not call them."""

import types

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
        and _has_stock_forward(layer)
        and layer.bias is None
        and not _torch.has_hooks(layer)
        and _is_plain(layer.weight)
    )


def _has_stock_forward(layer: torch.nn.Module) -> bool:
    forward = layer.forward
    return (
        not _WAS_PATCHED
        and isinstance(forward, types.MethodType)
        and forward.__func__ is _FORWARD
        and forward.__self__ is layer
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
