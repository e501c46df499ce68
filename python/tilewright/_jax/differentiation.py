"""Calls that JAX traces, each with its backward as a `custom_vjp`."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from tilewright import _C
from tilewright._frameworks import Blank
from tilewright._jax.custom_call import contents, custom_call
from tilewright._jax_tracing import through_xla, varying_alike
from tilewright._signature import pack
from tilewright._types import Definition


class _Split:
    """A tree of values without its arrays, which JAX must be handed to trace them."""

    def __init__(self, tree: Any) -> None:
        leaves, self._structure = jax.tree.flatten(tree)
        self._is_array = [isinstance(leaf, jax.Array) for leaf in leaves]
        self._others = [leaf for leaf in leaves if not isinstance(leaf, jax.Array)]

    @staticmethod
    def arrays_of(tree: Any) -> list[Any]:
        return [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]

    def join(self, arrays: Sequence[Any]) -> Any:
        sources = iter(self._others), iter(arrays)
        leaves = [next(sources[is_array]) for is_array in self._is_array]
        return jax.tree.unflatten(self._structure, leaves)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class _Context:
    """What a backward needs, apart from the saved arrays."""

    saved: _Split
    needed: Sequence[bool]
    output_types: Sequence[Any]


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _gradients(
    op: Definition, context: _Context, saved: Sequence[Any], cotangents: Any
) -> Sequence[Any]:
    """Calls the backward as PyTorch's autograd would. There is one for each input."""
    grads = [None if isinstance(g, SymbolicZero) else g for g in _as_tuple(cotangents)]
    if all(grad is None for grad in grads):
        return [None] * len(context.needed)
    # The library's backwards make up the first output's gradient with PyTorch.
    for i, like in enumerate(context.output_types[: None if op.materialize else 1]):
        if grads[i] is None and like is not None:
            grads[i] = jnp.zeros(like.shape, like.dtype)

    results: tuple[Any, ...] = ()
    if op.backward is not None:
        is_selective = (
            inspect.isfunction(op.backward)
            and "needed" in inspect.getfullargspec(op.backward).kwonlyargs
        )
        keywords = {"needed": context.needed} if is_selective else {}
        with through_xla():
            made = op.backward(*context.saved.join(saved), *grads, **keywords)
        results = _as_tuple(made)
    for i in range(len(results), len(context.needed)):
        if context.needed[i]:
            raise NotImplementedError(
                f"{op.name} has no gradient for '{op.inputs[i]}', which requires one"
            )
    return [results[i] if need else None for i, need in enumerate(context.needed)]


def _as_type(grad: Any, like: Any) -> Any:
    grad = grad.reshape(like.shape).astype(like.dtype)
    # On a mesh with explicit axes, the sharding is part of the type.
    if any(like.sharding.spec):
        return jax.sharding.reshard(grad, like.sharding)
    return grad


def call_registered(op: Definition, args: Sequence[Any]) -> Any:
    """`op.forward(*args)`, with `op.backward` as its gradient."""
    args = [contents(arg) for arg in args]
    places = [i for i, arg in enumerate(args) if isinstance(arg, jax.Array)]
    # This makes JAX sum the gradient of an input that `shard_map` replicates.
    given = varying_alike([args[i] for i in places])
    types = [jax.typeof(array) for array in given]
    # The rules may be traced much later, so they must hold on to no tracer.
    others = [None if i in places else arg for i, arg in enumerate(args)]

    def with_arrays(arrays: Sequence[Any]) -> list[Any]:
        by_place = dict(zip(places, arrays, strict=True))
        return [by_place.get(i, other) for i, other in enumerate(others)]

    @jax.custom_vjp
    def run(*arrays: Any) -> Any:
        with through_xla():
            return jax.tree.map(contents, op.forward(*with_arrays(arrays)))

    def forward(*primals: Any) -> tuple[Any, Any]:
        arrays = [primal.value for primal in primals]
        inputs, result = with_arrays(arrays), run(*arrays)
        saved = inputs if op.save is None else op.save(inputs, result)
        perturbed = [i for i, p in zip(places, primals, strict=True) if p.perturbed]
        context = _Context(
            _Split(saved),
            tuple(i in perturbed for i in range(len(others))),
            [None if y is None else jax.typeof(y) for y in _as_tuple(result)],
        )
        return result, (context, _Split.arrays_of(saved))

    def backward(residuals: tuple[_Context, Any], cotangents: Any) -> tuple[Any, ...]:
        grads = _gradients(op, *residuals, cotangents)
        return tuple(
            None if grads[i] is None else _as_type(grads[i], x)
            for i, x in zip(places, types, strict=True)
        )

    run.defvjp(forward, backward, symbolic_zeros=True)
    return run(*given)


def derived_gradients(
    op: Any, inputs: Sequence[Any], grads: Sequence[Any], needed: Sequence[bool]
) -> list[Any]:
    """`grads` has an entry for each output, which is None if that was left out."""
    places = [i for i, need in enumerate(needed) if need]
    results: list[Any] = [None] * len(inputs)
    if places:
        backward = op._backward_for(tuple(op._params[i].name for i in places)).backward
        made = backward(*inputs, *grads, out=[True] * len(places))
        for i, grad in zip(places, _as_tuple(made), strict=True):
            results[i] = grad.reshape(inputs[i].shape)
    return results


def call(op: Any, values: list[Any]) -> Any:
    """What the binding does with a traced call. There is a value for each parameter."""
    count = sum(not param.is_output for param in op._params)
    inputs, outputs = values[:count], values[count:]
    # Only the library makes these, inside a registered op that has its own backward.
    # Any other tensor in `out=` is refused.
    if any(isinstance(value, (_C.View, Blank)) for value in inputs) or any(
        value is not None and value is not True for value in outputs
    ):
        return pack(custom_call(op, values))

    def forward(*args: Any) -> Any:
        return pack(custom_call(op, [*args, *outputs]))

    def backward(*args: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
        return tuple(derived_gradients(op, args[:count], args[count:], needed))

    names = [param.name for param in op._params[:count]]
    return call_registered(
        Definition(op.name, names, forward, backward, None, True), inputs
    )
