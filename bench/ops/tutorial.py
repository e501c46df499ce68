import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence

from torch import Tensor

from case import BF16, Case, Peer, Target, randn, some_rows
from measure import under
from tutorial_reference import FORMULAS, op, python_op

Shape = tuple[int, ...]


def _triton(name: str, result: Shape) -> Peer:
    import triton_tutorial

    kernel = getattr(triton_tutorial, name)
    return Peer(lambda *args: kernel(args[0].new_empty(result), *args))


def _case(
    name: str,
    shapes: Sequence[Shape],
    result: Shape,
    *,
    ratio: float = 1.0,
    flops: int = 0,
    sampled: int = 1,
    sample: Callable[[Tensor], Tensor] = some_rows,
) -> Case:
    """The first `sampled` arguments are cut down as the result is."""
    elements = sum(math.prod(shape) for shape in (*shapes, result))
    return Case(
        series=f"tutorial {name} bf16",
        size="x".join(map(str, shapes[0])),
        group="row",
        make=lambda: [randn(*shape, dtype=BF16) for shape in shapes],
        ours=lambda *args: op(name)(*args),
        peers={"triton": lambda: _triton(name, result)},
        bytes=elements * BF16.itemsize,
        flops=flops,
        target=Target("peer", ratio),
        expect=lambda args, cast: [
            FORMULAS[name](
                *(
                    cast(sample(arg) if i < sampled else arg)
                    for i, arg in enumerate(args)
                )
            )
        ],
        pick=lambda y: [sample(y)],
    )


def _in_python(case: Case) -> Case:
    name = case.series.split()[1]
    return dataclasses.replace(
        case,
        series=f"tutorial {name} in Python bf16",
        ours=lambda *args: python_op(name)(*args),
        peers={"file": lambda: under("first-use", case.ours)},
        target=Target("peer", 0.98),
    )


def cases() -> Iterator[Case]:
    for case in _of_op_files():
        yield case
        yield _in_python(case)
    rows = 65536, 768
    yield _case("layer_norm", [rows, rows[1:], rows[1:]], rows)


def _of_op_files() -> Iterator[Case]:
    flat, rows, square, heads = (
        (2**27,),
        (16384, 8192),
        (8192, 8192),
        (4, 16, 4096, 128),
    )
    yield _case("add", [flat, flat], flat, sampled=2)
    yield _case("softmax", [rows], rows)
    yield _case("layer_norm", [rows, rows[1:], rows[1:]], rows)
    yield _case("linear_relu", [square, square, square[1:]], square, flops=2 * 8192**3)
    yield _case(
        "attention",
        [heads] * 3,
        heads,
        ratio=0.9,
        # Two products, each over half of the scores.
        flops=2 * math.prod(heads) * heads[2],
        sampled=3,
        sample=lambda t: t[-1:, -2:],
    )
