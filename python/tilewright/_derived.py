"""The gradients that the compiler derives, under PyTorch's autograd."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch

from tilewright._signature import pack
from tilewright._torch import enter_context, is_transforming, keep, kept, refuse_writes

Gradients = list[torch.Tensor | None]


def _refuse_atomics(name: str) -> None:
    message = (
        f"the gradient of {name} adds with atomics, in no fixed order, but "
        "torch.use_deterministic_algorithms is on"
    )
    if not torch.is_deterministic_algorithms_warn_only_enabled():
        raise RuntimeError(message)
    warnings.warn(message, stacklevel=2)


def _names(op: Any, needed: Sequence[bool]) -> tuple[str, ...]:
    return tuple(p.name for p, need in zip(op._params, needed, strict=False) if need)


def gradients(
    op: Any,
    inputs: Sequence[Any],
    grads: Sequence[Any],
    needed: Sequence[bool],
    saved: Sequence[Any] = (),
) -> Gradients:
    """`grads` has an entry for each output, which is None if that was left out."""
    places = [i for i, need in enumerate(needed) if need]
    results: Gradients = [None] * len(inputs)
    if not places:
        return results
    level = 0 if torch.is_grad_enabled() else 2 if saved else 1
    derived = op._backward_for(_names(op, needed), level)
    if (
        derived.has_atomics
        and inputs[places[0]].is_cuda
        and torch.are_deterministic_algorithms_enabled()
    ):
        _refuse_atomics(op.name)
    more = saved if level else ()
    made = derived.backward(*inputs, *more, *grads, out=[True] * len(places))
    for i, grad in zip(places, made if len(places) > 1 else [made], strict=True):
        like = inputs[i]
        if grad.shape != like.shape:
            grad = grad.reshape(like.shape)
        results[i] = grad if op._params[i].is_view else grad.to(like)
    return results


def _run(op: Any, out: str, inputs: Sequence[Any]) -> tuple[Any, ...]:
    made = op(*inputs, out=[True if letter == "y" else None for letter in out])
    return tuple(made) if len(out) > 1 else (made,)


class _Derived(torch.autograd.Function):
    """Takes the op, which of its outputs to make, and then its inputs."""

    @staticmethod
    def forward(ctx: Any, op: Any, out: str, *inputs: Any) -> tuple[Any, ...]:
        forward = op._saving_forward(_names(op, ctx.needs_input_grad[2:]))
        saves = "y" * (len(forward._params) - len(op._params))
        made = _run(forward, out + saves, inputs)
        ctx.op, ctx.count = op, len(inputs)
        keep(ctx, inputs + made[len(out) :])
        return made[: len(out)]

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        enter_context(grads)
        values, needed = kept(ctx), ctx.needs_input_grad[2:]
        inputs, saved = values[: ctx.count], values[ctx.count :]
        return None, None, *gradients(ctx.op, inputs, grads, needed, saved)


class _Transformable(_Derived):
    """The same for `torch.func`, which needs a slower form."""

    generate_vmap_rule = True

    @staticmethod
    def forward(op: Any, out: str, *inputs: Any) -> tuple[Any, ...]:  # type: ignore[override]
        return _run(op, out, inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.op, _, *values = inputs
        ctx.count = len(values)
        keep(ctx, values)


def record(op: Any, values: Sequence[Any]) -> Any:
    """Calls `op` under autograd. `values` has an entry for each parameter."""
    inputs = [v for p, v in zip(op._params, values, strict=True) if not p.is_output]
    outputs = values[len(inputs) :]
    if any(p.is_inout for p in op._params) or any(map(torch.is_tensor, outputs)):
        raise refuse_writes(op.name)
    pairs = zip(op._params[len(inputs) :], outputs, strict=True)
    out = "".join("n" if p.optional and v is None else "y" for p, v in pairs)
    apply: Any = (_Transformable if is_transforming() else _Derived).apply
    return pack(list(apply(op, out, *inputs)))
