"""The functions that the compiler has built in: frontend/python/Intrinsics.cpp."""

from typing import Any, NoReturn

from tilewright._errors import Error


class Intrinsic:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *args: Any) -> NoReturn:
        raise Error(
            "tilewright's array functions work only in an op; decorate the "
            "outermost function with @tilewright.op"
        )


def _intrinsic(name: str) -> Any:
    return Intrinsic(name)


# kind(x): "bool", "integral" or "real" for a dtype; "bool", "int" or "float" for a
# number; "tensor", "array", "span", "tuple" or "other".
kind = _intrinsic("kind")
# bits(dtype)
bits = _intrinsic("bits")
# dtype(x): `x` as a dtype, which Python's bool, int and float may stand for.
dtype = _intrinsic("dtype")
# promote(dtype, dtype): the one that arithmetic on both gives.
promote = _intrinsic("promote")
# is_cut(an item of a shape): whether it is the length of a span.
is_cut = _intrinsic("is_cut")
# axes(an int, a tuple or None, rank): a tuple, counted from the front.
axes = _intrinsic("axes")
# tiles(start, stop, size)
tiles = _intrinsic("tiles")
# grid(*axes)
grid = _intrinsic("grid")
# empty(shape, dtype, the tensor that it may reuse)
empty = _intrinsic("empty")
# full(shape, value, dtype)
full = _intrinsic("full")
# arange(start, stop, step)
arange = _intrinsic("arange")
# elementwise(the dialect's name, *operands)
elementwise = _intrinsic("elementwise")
# astype(x, dtype), saturating_cast(x, dtype) and bitcast(x, dtype)
astype = _intrinsic("astype")
bitcast = _intrinsic("bitcast")
saturating_cast = _intrinsic("saturating_cast")
# unpack(x, bits, axis, signed)
unpack = _intrinsic("unpack")
# ptx(text, operands, meaning)
ptx = _intrinsic("ptx")
# reshape(x, shape), permute(x, axes) and broadcast(x, shape)
reshape = _intrinsic("reshape")
permute = _intrinsic("permute")
broadcast = _intrinsic("broadcast")
# matmul(a, b, precision)
matmul = _intrinsic("matmul")
# reduce(kind or function, values, identity, axes, keepdims)
reduce = _intrinsic("reduce")
# scan(kind or function, values, identity, axis, reverse)
scan = _intrinsic("scan")
# split(x) and join(a, b), along a last axis of 2. They give None where they cannot.
split = _intrinsic("split")
join = _intrinsic("join")
# sort(x, axis, descending, how many to keep or None): the elements and their positions.
sort = _intrinsic("sort")
# place_of_best(x, axes, largest), which keeps the axes.
place_of_best = _intrinsic("place_of_best")
# random(distribution, seed, position, *its operands, stream)
random = _intrinsic("random")
# write(the kind of atomic or "", a subscript, value, mask[, what "cas" expects])
write = _intrinsic("write")
