"""The gradients that the compiler derives, under PyTorch's autograd."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch

from tilewright._signature import pack
from tilewright._torch import keep, kept, refuse_writes

Gradients = list[torch.Tensor | None]


def _refuse_atomics(name: str) -> None:
    message = (
        f"the gradient of {name} adds with atomics, in no fixed order, but "
        "torch.use_deterministic_algorithms is on"
    )
    if not torch.is_deterministic_algorithms_warn_only_enabled():
        raise RuntimeError(message)
    warnings.warn(message, stacklevel=2)


def gradients(
    op: Any, inputs: Sequence[Any], grads: Sequence[Any], needed: Sequence[bool]
) -> Gradients:
    """`grads` has an entry for each output, which is None if that was left out."""
    places = [i for i, need in enumerate(needed) if need]
    results: Gradients = [None] * len(inputs)
    if not places:
        return results
    backward, is_unordered = op._backward_for(tuple(op._params[i].name for i in places))
    if (
        is_unordered
        and inputs[places[0]].is_cuda
        and torch.are_deterministic_algorithms_enabled()
    ):
        _refuse_atomics(op.name)
    made = backward(*inputs, *grads, out=[True] * len(places))
    for i, grad in zip(places, made if len(places) > 1 else [made], strict=True):
        like = inputs[i]
        if grad.shape != like.shape:
            grad = grad.reshape(like.shape)
        results[i] = grad if op._params[i].is_view else grad.to(like)
    return results


class _Derived(torch.autograd.Function):
    """Takes the op, which of its outputs to make, and then its inputs."""

    generate_vmap_rule = True

    @staticmethod
    def forward(op: Any, out: Any, *inputs: Any) -> tuple[Any, ...]:
        made = op(*inputs, out=[True if letter == "y" else None for letter in out])
        return tuple(made) if len(out) > 1 else (made,)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.op, _, *values = inputs
        keep(ctx, values)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        return (
            None,
            None,
            *gradients(ctx.op, kept(ctx), grads, ctx.needs_input_grad[2:]),
        )


def record(op: Any, values: Sequence[Any]) -> Any:
    """Calls `op` under autograd. `values` has an entry for each parameter."""
    inputs = [v for p, v in zip(op._params, values, strict=True) if not p.is_output]
    outputs = values[len(inputs) :]
    if any(p.is_inout for p in op._params) or any(map(torch.is_tensor, outputs)):
        raise refuse_writes(op.name)
    pairs = zip(op._params[len(inputs) :], outputs, strict=True)
    out = "".join("n" if p.optional and v is None else "y" for p, v in pairs)
    apply: Any = _Derived.apply
    return pack(list(apply(op, out, *inputs)))
