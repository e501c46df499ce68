"""What an op runs in place of Python's own functions."""

import builtins
import math
from typing import Any

from tilewright._lang import elementwise as each
from tilewright._lang.intrinsics import Intrinsic, kind


def _items(name: str, args: Any) -> Any:
    items = args[0] if len(args) == 1 else args
    assert kind(items) not in ("tensor", "array"), (
        f"Python's {name} takes a tuple; for an array's elements, use tw.{name}"
    )
    return tuple(items)


def _fold(function: Any, result: Any, items: Any) -> Any:
    for item in items:
        result = function(result, item)
    return result


def _extreme(function: Any, items: Any) -> Any:
    assert len(items) > 0, "there are no items to choose from"
    return _fold(function, items[0], items[1:])


def _max(*args: Any) -> Any:
    return _extreme(each.maximum, _items("max", args))


def _min(*args: Any) -> Any:
    return _extreme(each.minimum, _items("min", args))


def _sum(items: Any, /, start: Any = 0) -> Any:
    return _fold(each.add, start, _items("sum", (items,)))


def _prod(items: Any, /, *, start: Any = 1) -> Any:
    return _fold(each.multiply, start, _items("prod", (items,)))


def _any(items: Any, /) -> Any:
    return _fold(each.bitwise_or, False, [bool(x) for x in _items("any", (items,))])


def _all(items: Any, /) -> Any:
    return _fold(each.bitwise_and, True, [bool(x) for x in _items("all", (items,))])


def _enumerate(items: Any, start: int = 0) -> Any:
    items = tuple(items)
    return [(start + i, items[i]) for i in range(len(items))]


def _zip(*series: Any, strict: bool = False) -> Any:
    rows = [tuple(items) for items in series]
    count = min([len(row) for row in rows]) if rows else 0
    assert not strict or all(len(row) == count for row in rows), (
        "the arguments of zip have different lengths"
    )
    return [[row[i] for row in rows] for i in range(count)]


def _reversed(items: Any, /) -> Any:
    # A range stays one, so that it may depend on the call.
    if kind(items) != "range":
        return tuple(items)[::-1]
    steps: Any = each.cdiv(items.stop - items.start, items.step)
    count = max(steps, 0)
    last = items.start + (count - 1) * items.step
    return range(last, items.start - items.step, -items.step)


def _divmod(a: Any, b: Any, /) -> Any:
    return a // b, a % b


def _whole(function: Any) -> Any:
    return lambda x, /: int(function(x))


def _round(x: Any, digits: Any = None, /) -> Any:
    assert digits is None, "round takes no digits in an op; scale, round and scale back"
    return each.round(x) if kind(x) in ("tensor", "array") else int(each.round(x))


def _log(x: Any, base: Any = None, /) -> Any:
    return each.log(x) if base is None else each.log(x) / each.log(base)


def _pow(x: Any, y: Any, /) -> Any:
    return (1.0 * x) ** y


def _fabs(x: Any, /) -> Any:
    return abs(1.0 * x)


_BUILT_IN = "range", "len", "tuple", "slice", "int", "float", "bool", "print"
_OF_MATH = """copysign cos cosh erf exp exp2 expm1 hypot isfinite isinf isnan log10
    log1p log2 sin sinh sqrt tan tanh acos acosh asin asinh atan atan2 atanh"""

_REPLACED: dict[Any, Any] = {
    **{getattr(builtins, name): Intrinsic(name) for name in _BUILT_IN},
    **{getattr(math, name): getattr(each, name) for name in _OF_MATH.split()},
    list: Intrinsic("tuple"),
    abs: each.abs,
    pow: each.pow,
    round: _round,
    max: _max,
    min: _min,
    sum: _sum,
    any: _any,
    all: _all,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    divmod: _divmod,
    math.ceil: _whole(each.ceil),
    math.floor: _whole(each.floor),
    math.trunc: _whole(each.trunc),
    math.prod: _prod,
    math.log: _log,
    math.pow: _pow,
    math.fabs: _fabs,
}
_BY_IDENTITY = {id(theirs): ours for theirs, ours in _REPLACED.items()}


def replacement(value: object) -> object:
    """`value` itself, unless it is one of Python's that an op has its own for."""
    return _BY_IDENTITY.get(id(value), value)
