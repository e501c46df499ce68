"""RMS norms, alone and fused with the residual stream."""

from typing import Any

import torch
from torch import Tensor

from tilewright import _torch, ops
from tilewright._layers import only_runs
from tilewright.ops import _library, _norms


def forward(self: Any, x: Tensor) -> Tensor:
    weight = self.weight
    y = ops.rms_norm(x, weight, self.variance_epsilon)
    return y.to(torch.promote_types(x.dtype, weight.dtype))


def gemma_forward(self: Any, x: Tensor) -> Tensor:
    return ops.rms_norm(x, self.weight, self.eps, offset=1.0)


def parts(norm: Any) -> tuple[Tensor, float, float] | None:
    """Its weight, eps and offset, if a fused op may stand in for a call of it."""
    if only_runs(norm, forward):
        found = norm.weight, float(norm.variance_epsilon), 0.0
    elif only_runs(norm, gemma_forward):
        found = norm.weight, float(norm.eps), 1.0
    else:
        return None
    return None if _torch.is_dtensor(found[0]) else found


def is_eager(x: Tensor) -> bool:
    """Whether `x` is an ordinary tensor, which no compiler or transform traces."""
    return (
        not torch.compiler.is_compiling()
        and type(x) is Tensor
        and not _torch.is_transforming()
    )


class _Branch(torch.autograd.Function):
    """Also returns `x`, so that the norm's backward adds that one's gradient too."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, eps: float, offset: float
    ) -> tuple[Tensor, Tensor]:
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(x, weight)
        ctx.options = eps, offset
        return _norms.rms_op(x, weight, None, eps, offset)[0], x

    @staticmethod
    def backward(ctx: Any, dy: Tensor | None, dx: Tensor | None) -> tuple[Any, ...]:
        needed = *ctx.needs_input_grad[:2], False
        (x, weight), (eps, offset) = ctx.saved_tensors, ctx.options
        grads = _norms.rms_backward(x, weight, eps, offset, dy, dx, needed=needed)
        return *grads[:2], None, None


def branch(norm: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """`norm(x)`, and `x` to go on as the residual."""
    found = is_eager(x) and _library.needs_gradient(x) and parts(norm)
    if not found or found[0].dtype != x.dtype:
        return norm(x), x
    apply: Any = _Branch.apply
    return apply(x, *found)


def add_and_branch(norm: Any, x: Tensor, residual: Tensor) -> tuple[Tensor, Tensor]:
    """`branch(norm, residual + x)`."""
    found = parts(norm)
    if not found or not found[0].dtype == x.dtype == residual.dtype:
        return branch(norm, residual + x)
    weight, eps, offset = found
    return ops.rms_norm(x, weight, eps, offset=offset, residual=residual)
