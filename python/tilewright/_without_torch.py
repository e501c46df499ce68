"""A registered op where there is no PyTorch. Only JAX then needs its backward."""

import inspect
from collections.abc import Callable
from typing import Any

from tilewright._errors import ArgumentError
from tilewright._frameworks import is_traced_by_jax
from tilewright._lang.function import FunctionOp
from tilewright._op import Op
from tilewright._types import Definition, Save


def _signature_of(forward: Callable[..., Any]) -> inspect.Signature:
    if isinstance(forward, FunctionOp):
        return forward._signature
    if not isinstance(forward, Op):
        return inspect.signature(forward)
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    names = [param.name for param in forward._params if not param.is_output]
    return inspect.Signature([inspect.Parameter(n, kind, default=None) for n in names])


class Registered:
    """It acts as `forward`, attributes included, unless JAX is tracing the call."""

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        backward: Callable[..., Any] | None,
        save: Save | None,
    ) -> None:
        self._name, self._forward = name, forward
        self._backward, self._save = backward, save

    def __reduce__(self) -> tuple[Any, ...]:
        return Registered, (self._name, self._forward, self._backward, self._save)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._forward, name)

    def __repr__(self) -> str:
        return f"<registered op {self._name}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not any(map(is_traced_by_jax, (*args, *kwargs.values()))):
            return self._forward(*args, **kwargs)
        from tilewright._jax import call_registered

        signature = _signature_of(self._forward)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ArgumentError(f"{self._name}: {error}") from None
        bound.apply_defaults()
        names = list(bound.arguments)

        def forward(*values: Any) -> Any:
            call = signature.bind_partial()
            call.arguments.update(zip(names, values, strict=True))
            return self._forward(*call.args, **call.kwargs)

        materialize = isinstance(self._backward, Op)
        op = Definition(
            self._name, names, forward, self._backward, self._save, materialize
        )
        return call_registered(op, list(bound.arguments.values()))
