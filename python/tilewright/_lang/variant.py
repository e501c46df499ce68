"""A Python op, as translated for one kind of call."""

import enum
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from tilewright._errors import ArgumentError
from tilewright._lang.program import Guard
from tilewright._op import Op

# Each Python op by its key, which is a string that a tracer can take for a constant.
OPS: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class Match(enum.IntEnum):
    """How an argument is compared with what a pattern holds."""

    TENSOR_KEY = 0
    TYPE = 1
    VALUE = 2
    ANYTHING = 3


class Variant(NamedTuple):
    """python/binding/Variants.cpp reads these fields by position.

    A call's arguments are counted with the keywords after the others.
    """

    keywords: tuple[str, ...]
    patterns: tuple[tuple[Match, Any], ...]
    guards: tuple[Guard, ...]
    op: Op
    # For each of the op's inputs, which argument it is; -1 leaves it to its default.
    sources: tuple[int, ...]
    # Which argument is `out=`, or -1.
    out: int
    # None if the function returns just what the op does. Otherwise, for each result,
    # which of the op's parameters it is; -1 stands for None.
    results: tuple[int, ...] | None
    returns_tuple: bool
    # For each of the op's inputs, the function's parameter.
    input_names: tuple[str, ...]

    def bind(self, given: Sequence[Any]) -> tuple[list[Any], Any]:
        """The op's inputs, and its `out=`."""
        inputs = [None if i < 0 else given[i] for i in self.sources]
        out = None if self.out < 0 else given[self.out]
        if out is None or self.results is None:
            return inputs, out
        entries = out if isinstance(out, (tuple, list)) else [out]
        outputs = [None] * (len(self.op._params) - len(inputs))
        fits = len(entries) == len(self.results)
        for place, entry in zip(self.results, entries, strict=False):
            if entry is not None and place >= len(inputs):
                outputs[place - len(inputs)] = entry
            else:
                fits = fits and entry is None
        if not fits:
            raise ArgumentError(
                f"{self.op.name}: 'out' must have one entry for each of the "
                f"{len(self.results)} results, and None for those it does not allocate"
            )
        return inputs, outputs

    def call(self, given: Sequence[Any]) -> Any:
        inputs, out = self.bind(given)
        made = self.op(*inputs, out=out)
        if self.results is None:
            return made
        is_single = len(self.op._params) == len(inputs) + 1
        values = [*inputs, *([made] if is_single else made or ()), None]
        results = [values[i] for i in self.results]
        return tuple(results) if self.returns_tuple else results[0]
