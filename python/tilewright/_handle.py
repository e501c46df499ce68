"""A loaded op, and the key by which a traced graph names it.

The key says how to load the op, so a saved graph also runs in another process.
"""

import contextlib
import functools
import json
import re
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tilewright import _C
from tilewright._errors import Error
from tilewright._frameworks import is_torch, is_traced_by_jax
from tilewright._module import Module
from tilewright._signature import Param, infer_outputs, pack


class Derived(NamedTuple):
    """The ops that give some of an op's gradients."""

    backward: Any
    # If not None, it must run in the op's place. Its further outputs are for the
    # backward, which takes them after the op's inputs.
    forward: Any
    has_atomics: bool


class Handle(_C.Op):
    """What the binding and PyTorch's tracers need of an `Op`."""

    def __init__(
        self, module: Module, name: str | None, settings: Mapping[str, int | str]
    ) -> None:
        texts = {key: f"{value}" for key, value in settings.items()}
        super().__init__(module.parsed, name, ",".join(map("=".join, texts.items())))
        self._module = module
        self._params = tuple(Param(**fields) for fields in self._describe())
        self._settings: dict[str, int | str] = {
            key: int(text) if text.isdecimal() else text for key, text in texts.items()
        }
        self._key = json.dumps(
            [self.name, module.digest, self._settings, *module.origin]
        )
        self._backwards: dict[tuple[tuple[str, ...], int], Derived] = {}
        self._forwards: dict[tuple[str, ...], Any] = {}
        _loaded[id(self)] = self

    def _backward_for(self, wanted: tuple[str, ...], level: int = 0) -> Derived:
        """`level` is that of `tw grad`."""
        if (known := self._backwards.get((wanted, level))) is None:
            fixed = ",".join(f"{key}={value}" for key, value in self._settings.items())
            names = ",".join(wanted)
            source = self._module.parsed.gradient(self.name, names, fixed, level)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                module = Module("text", source)
            *forward, backward = (
                type(self)(module, name, {})
                for name in re.findall(r"^tile.op @(\w+)", source, re.MULTILINE)
            )
            known = Derived(backward, next(iter(forward), None), "atomic add" in source)
            self._backwards[wanted, level] = known
        return known

    def _saving_forward(self, wanted: tuple[str, ...]) -> Any:
        """What runs in the op's place if these gradients may be needed."""
        if wanted not in self._forwards:
            self._forwards[wanted] = None
            # An op that has no gradient fails only once that is needed.
            with contextlib.suppress(Error):
                self._forwards[wanted] = self._backward_for(wanted, 2).forward
        return self._forwards[wanted] or self

    def _gradients(
        self, args: Sequence[Any], grads: Sequence[Any], needed: Sequence[bool]
    ) -> tuple[Any, ...]:
        """The derived gradient of each of `args`, from those of the call's results."""
        if any(map(is_traced_by_jax, args)):
            from tilewright._jax import derived_gradients

            return tuple(derived_gradients(self, args, grads, needed))
        from tilewright._derived import gradients

        return tuple(gradients(self, args, grads, needed))

    def _infer(self, args: list[Any]) -> Any:
        """The binding's last resort, when it cannot just run on the arguments."""
        views = [a for a, p in zip(args, self._params, strict=True) if p.is_view]
        tensors = [a.tensor if isinstance(a, _C.View) else a for a in views]
        tensors = [t for t in tensors if t is not None and t is not True]
        if not tensors or not all(map(is_torch, tensors)):
            return NotImplemented
        from tilewright import _derived
        from tilewright._torch import is_abstract, is_recorded

        if is_recorded(args):
            return _derived.record(self, args)

        if not all(map(is_abstract, tensors)):
            return NotImplemented
        return pack(infer_outputs(self, self._params, self._settings, args, tensors[0]))


_loaded: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()


@functools.cache
def find(key: str) -> Handle:
    """The op with this key. It then stays loaded, as a graph may call it again."""
    for reference in _loaded.valuerefs():
        if (op := reference()) is not None and op._key == key:
            return op
    name, digest, settings, kind, source, line_info = json.loads(key)
    module = Module(kind, source, line_info)
    if module.digest != digest:
        raise Error(
            f"{name}: its source has changed since this graph was traced; "
            "trace it again"
        )
    return Handle(module, name, settings)
