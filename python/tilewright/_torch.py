"""The pieces of PyTorch that the binding calls; binding/Torch.cpp reads them.

PyTorch's private functions are used here and nowhere else.
"""

import sys
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad
from torch.utils import _pytree
from torch.utils._device import DeviceContext
from torch.utils.module_tracker import ModuleTracker

from tilewright._errors import ArgumentError
from tilewright._frameworks import DTYPE_NAMES

DTYPES = {ours: getattr(torch, name) for ours, name in DTYPE_NAMES.items()}

# If any is true, something is watching PyTorch's ops and must see ours too.
INTERCEPTION_PROBES = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_tracing,
    torch._C._are_functorch_transforms_active,
)
has_function_mode = torch._C._is_torch_function_mode_enabled

is_transforming = torch._C._are_functorch_transforms_active
is_jit_tracing = vars(torch.jit)["is_tracing"]
is_grad_enabled = torch.is_grad_enabled
is_any_autocast_enabled = torch._C._is_any_autocast_enabled
requires_grad = vars(torch._C.TensorBase)["requires_grad"]
is_neg = torch.Tensor.is_neg
is_conj = torch.Tensor.is_conj
increment_version = torch.autograd.graph.increment_version
is_functionalized = torch._C._functorch.is_functionaltensor
tree_flatten = _pytree.tree_flatten
tree_map = _pytree.tree_map

# Inductor's allocators take a third of the time of `new_empty`. DLPack's
# allocator is no choice: its tensors cannot be resized, and `record_stream`
# silently ignores them.
_guards = torch._C._dynamo.guards
empty_cpu = getattr(_guards, "_empty_strided_cpu", None)
empty_cuda = getattr(_guards, "_empty_strided_cuda", None)
device_count = torch.cuda.device_count
current_device = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)


def is_plain(kind: type) -> bool:
    return kind in (torch.Tensor, torch.nn.Parameter)


def stands_for_plain(tensor: torch.Tensor) -> bool:
    """Whether it is a plain tensor, a tracer's stand-in for one, or shards of one."""
    kind = type(tensor)
    return (
        is_plain(kind) or kind in (FakeTensor, FunctionalTensor) or is_dtensor(tensor)
    )


def is_dtensor(value: object) -> bool:
    # Importing it takes a second, and until someone has, there is none.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(value, module.DTensor)


def is_wrapper(kind: Any) -> bool:
    return kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def is_abstract(value: object) -> bool:
    """Whether this is a tensor with a shape and no data."""
    return isinstance(value, FakeTensor) or (
        isinstance(value, torch.Tensor) and value.is_meta
    )


def is_free_name(namespace: str, name: str) -> bool:
    """Whether `torch.ops.namespace.name` is nothing yet, or an op from Python."""
    space = getattr(torch.ops, namespace, None)
    if not isinstance(space, torch._ops._OpNamespace):
        return False
    defined = torch._library.custom_ops.OPDEFS
    return f"{namespace}::{name}" in defined or not hasattr(space, name)


def function_mode_watches() -> bool:
    """A default device is also a mode, but has no need to see our ops."""
    modes = torch.overrides._get_current_function_mode_stack()
    return not all(type(mode) is DeviceContext for mode in modes)


def keep(ctx: Any, values: Sequence[Any]) -> None:
    ctx.save_for_backward(*[v if isinstance(v, torch.Tensor) else None for v in values])
    ctx.others = [None if isinstance(v, torch.Tensor) else v for v in values]


class _Thread(threading.local):
    has_context = False


_thread = _Thread()


def enter_context(grads: Sequence[Any]) -> None:
    """Autograd's threads get their CUDA context from the first kernel of PyTorch's own.

    If ours come before a product instead, cuBLAS warns that there is none.
    """
    if torch.compiler.is_compiling() or _thread.has_context:
        return
    for grad in grads:
        if type(grad) is torch.Tensor and grad.is_cuda:
            torch.cuda.set_device(torch.cuda.current_device())
            _thread.has_context = True


def kept(ctx: Any) -> list[Any]:
    pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
    return [other if tensor is None else tensor for tensor, other in pairs]


def is_recorded(values: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and any(
        isinstance(v, torch.Tensor) and v.requires_grad for v in values
    )


def refuse_writes(name: str) -> ArgumentError:
    return ArgumentError(
        f"{name}: an argument requires a gradient, which an op does not record if it "
        "writes one or is given out=; detach it, or have the op return a new tensor"
    )


def in_dual_level() -> bool:
    return forward_ad._current_level >= 0


def refuse_tangents(op: str, tensors: Iterable[torch.Tensor]) -> None:
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError(
            f"{op} has no jvp, so it cannot take a tensor with a forward-mode "
            "tangent; use reverse mode, or call it in a torch.autograd.Function "
            "that defines jvp"
        )


def auto_functionalized(op: Any, /, **arguments: Any) -> tuple[Any, ...]:
    """What `op` returns, and then what it made of copies of the tensors it writes."""
    from torch._higher_order_ops import auto_functionalize

    return auto_functionalize.auto_functionalized(op, **arguments)


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether calling `module` runs any hook, of its own or a global one.

    Those by which a `FlopCounterMode` follows the calls do not count: a model
    must save the same tensors with one as without, or checkpointing fails.
    """
    shared = torch.nn.modules.module
    tables = (
        module._forward_pre_hooks,
        module._forward_hooks,
        module._backward_pre_hooks,
        module._backward_hooks,
        shared._global_forward_pre_hooks,
        shared._global_forward_hooks,
        shared._global_backward_pre_hooks,
        shared._global_backward_hooks,
    )
    for table in tables:
        for hook in table.values():
            if type(getattr(hook, "__self__", None)) is not ModuleTracker:
                return True
    return False
