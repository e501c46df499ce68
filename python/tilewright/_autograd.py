"""One gradient formula, for both eager autograd and `torch.library`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch

from tilewright._schema import Schema
from tilewright._torch import enter_context, keep, kept
from tilewright._types import Save


class Formula(Protocol):
    """The gradient of a PyTorch operator."""

    def setup_dispatched(
        self, ctx: Any, inputs: Sequence[Any], output: Any
    ) -> None: ...

    def backward(self, ctx: Any, /, *grads: Any) -> tuple[Any, ...]: ...


class Gradient:
    def __init__(
        self,
        schema: Schema,
        backward: Callable[..., Any] | None,
        save: Save | None,
        materialize: bool,
    ) -> None:
        self._schema = schema
        self._backward = backward
        self._selective = (
            inspect.isfunction(backward)
            and "needed" in inspect.getfullargspec(backward).kwonlyargs
        )
        self._save = save
        self._materialize = materialize

    def setup(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.set_materialize_grads(self._materialize)
        keep(ctx, inputs if self._save is None else self._save(inputs, output))

    def setup_dispatched(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        self.setup(ctx, self._schema.merge(inputs), output)

    def backward(self, ctx: Any, *grads: torch.Tensor | None) -> tuple[Any, ...]:
        needed = ctx.needs_input_grad
        if all(grad is None for grad in grads):
            return (None,) * len(needed)
        enter_context(grads)
        results: Any = ()
        if self._backward is not None:
            keywords = {"needed": needed} if self._selective else {}
            results = self._backward(*kept(ctx), *grads, **keywords)
        if not isinstance(results, tuple):
            results = (results,)
        for i in range(len(results), len(needed)):
            if needed[i]:
                raise NotImplementedError(
                    f"{self._schema.name} has no gradient for "
                    f"'{self._schema.arguments[i].name}', which requires one"
                )
        return tuple(results[i] if need else None for i, need in enumerate(needed))

    def function(self, forward: Callable[..., Any]) -> Callable[..., Any]:
        """Runs `forward` and records it, in a fraction of the dispatcher's time."""

        def run(ctx: Any, *args: Any) -> Any:
            output = forward(*args)
            self.setup(ctx, args, output)
            return output

        return self._applier({"forward": staticmethod(run)})

    def transformable(self, forward: Callable[..., Any]) -> Callable[..., Any]:
        """The same for `torch.func`, which needs a slower form."""
        return self._applier(
            {
                "forward": staticmethod(forward),
                "setup_context": staticmethod(self.setup),
                "generate_vmap_rule": True,
            }
        )

    def _applier(self, members: dict[str, Any]) -> Callable[..., Any]:
        members["backward"] = staticmethod(self.backward)
        name = self._schema.name.partition("::")[2].title().replace("_", "")
        function: Any = type(name, (torch.autograd.Function,), members)
        apply: Callable[..., Any] = function.apply
        return apply
