"""A PyTorch operator that is safe under every transform.

`torch.library.custom_op` alone drops forward-mode tangents, and has no batching
rule. If the operator writes an argument, it also drops gradients, fails on lazy
views and cannot be functionalized by `torch.func`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilewright import _C, _torch
from tilewright._autograd import Formula
from tilewright._errors import ArgumentError

Function = Callable[..., Any]

# A library's kernels last as long as it does.
_libraries: dict[str, torch.library.Library] = {}


class Operator:
    """`torch.ops.namespace.name`, which runs `kernel`, or `fake` on fake tensors.

    `label` gives the name of the op for messages, from a call's arguments. With no
    `gradient`, no argument may need one.
    """

    def __init__(
        self,
        name: str,
        schema: str,
        mutates: Sequence[str],
        kernel: Function,
        fake: Function,
        label: Callable[[Sequence[Any]], str],
        gradient: Formula | None = None,
    ) -> None:
        self._label = label
        self._differentiable = gradient is not None
        _libraries.pop(name, None)
        namespace, _, short_name = name.partition("::")
        if not _torch.is_free_name(namespace, short_name):
            raise ArgumentError(
                f"'name' must be free for a new op, but PyTorch uses {name!r} itself"
            )
        try:
            definition = torch.library.custom_op(
                name, _directly(kernel), mutates_args=mutates, schema=schema
            )
        except (RuntimeError, ValueError) as error:
            raise ArgumentError(f"PyTorch cannot define {name}: {error}") from error
        definition.register_fake(_directly(fake))
        definition.register_vmap(self._over_batch)
        if gradient is not None:
            definition.register_autograd(
                gradient.backward, setup_context=gradient.setup_dispatched
            )

        self._op = getattr(getattr(torch.ops, namespace), short_name).default
        self._names = [argument.name for argument in self._op._schema.arguments]
        self._written = sorted(self._names.index(name) for name in mutates)

        library = _libraries[name] = torch.library.Library(namespace, "FRAGMENT")
        for key in ("AutogradCPU", "AutogradCUDA", "AutogradMeta"):
            checked = self._checked(torch.library.get_kernel(self._op, key))
            library.impl(short_name, checked, key, with_keyset=True)
        for key in ("Negative", "Conjugate") if mutates else ():
            library.impl(short_name, self._on_lazy_views(), key)

    def __call__(self, *args: Any) -> Any:
        if (
            self._written
            and not torch.compiler.is_dynamo_compiling()
            and any(map(_torch.is_functionalized, _tensors_in(args)))
        ):
            return self._on_copies(args)
        return self._op(*args)

    def _written_in(self, args: Sequence[Any]) -> list[torch.Tensor]:
        return _tensors_in([args[i] for i in self._written])

    def _checked(self, autograd: Any) -> Function:
        def kernel(keys: Any, *args: Any) -> Any:
            if _torch.in_dual_level():
                _torch.refuse_tangents(self._label(args), _tensors_in(args))
            if (
                not self._differentiable
                and torch.is_grad_enabled()
                and any(tensor.requires_grad for tensor in _tensors_in(args))
            ):
                raise _torch.refuse_writes(self._label(args))
            return autograd.call_boxed(keys, *args)

        return kernel

    def _on_lazy_views(self) -> Function:
        def kernel(*args: Any) -> Any:
            resolved = _map(lambda tensor: tensor.resolve_conj().resolve_neg(), args)
            result = self._op(*resolved)
            _copy_back(self._written_in(args), self._written_in(resolved))
            return result

        return kernel

    def _on_copies(self, args: Sequence[Any]) -> Any:
        named = dict(zip(self._names, args, strict=True))
        results = _torch.auto_functionalized(self._op, **named)
        count = len(results) - len(self._written)
        _copy_back(self._written_in(args), _tensors_in(results[count:]))
        return results[0] if count == 1 else results[:count]

    def _over_batch(self, info: Any, dims: Any, *args: Any) -> tuple[Any, Any]:
        """The rule for `vmap`: a call for each entry of the batch."""
        leaves, structure = _torch.tree_flatten(args)
        axes, _ = _torch.tree_flatten(dims)
        for i in self._written:
            if args[i] is not None and None in _torch.tree_flatten(dims[i])[0]:
                raise ArgumentError(
                    f"{self._label(args)}: under vmap, a tensor that the op writes "
                    "must be batched if any argument is"
                )

        def run(pick: Callable[[torch.Tensor, int | None], torch.Tensor]) -> Any:
            picked = [
                pick(leaf, axis) if isinstance(leaf, torch.Tensor) else leaf
                for leaf, axis in zip(leaves, axes, strict=True)
            ]
            return self(*structure.unflatten(picked))

        if info.batch_size == 0:
            like = next(x for x, a in zip(leaves, axes, strict=True) if a is not None)
            results = _map(
                lambda y: like.new_empty((0, *y.shape), dtype=y.dtype), run(_shape_only)
            )
        else:
            entries = [
                run(functools.partial(_entry, index))
                for index in range(info.batch_size)
            ]
            results = _torch.tree_map(_stack, *entries)
        return results, _map(lambda _: 0, results)


def _directly(function: Function) -> Function:
    """The ops that `function` calls are below the dispatcher, so they skip it."""

    def kernel(*args: Any) -> Any:
        return _C.call_directly(function, args)

    return kernel


def _tensors_in(values: Sequence[Any]) -> list[torch.Tensor]:
    lists = [v if isinstance(v, list | tuple) else (v,) for v in values]
    return [v for items in lists for v in items if isinstance(v, torch.Tensor)]


def _map(function: Callable[[torch.Tensor], Any], values: Any) -> Any:
    return _torch.tree_map(
        lambda value: function(value) if isinstance(value, torch.Tensor) else value,
        values,
    )


def _copy_back(written: list[torch.Tensor], copies: list[torch.Tensor]) -> None:
    for tensor, copy in zip(written, copies, strict=True):
        if copy is not tensor:
            tensor.copy_(copy)


def _entry(index: int, tensor: torch.Tensor, axis: int | None) -> torch.Tensor:
    return tensor if axis is None else tensor.select(axis, index)


def _shape_only(tensor: torch.Tensor, axis: int | None) -> torch.Tensor:
    shape = [size for i, size in enumerate(tensor.shape) if i != axis]
    return tensor.new_empty(shape, device="meta")


def _stack(*entries: Any) -> torch.Tensor | None:
    return None if entries[0] is None else torch.stack(entries)
