from collections.abc import Sequence

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty
from tilewright._register import register
from tilewright.ops import _axes, _dtensor, _library


def _batch_of(a: Tensor, b: Tensor) -> tuple[int, ...]:
    """The shape to which the axes before the last two broadcast."""
    batch = _axes.broadcast(a.shape[:-2], b.shape[:-2])
    if batch is None:
        raise ArgumentError(
            "matmul: the batch axes of 'a' and 'b' must broadcast, but their shapes "
            f"are {list(a.shape)} and {list(b.shape)}"
        )
    return batch


def _forward(a: Tensor, b: Tensor, tf32: bool) -> Tensor:
    rank = len(a.shape)
    if rank <= 2 and len(b.shape) <= 2:
        return _library.kernel("matmul")(a, b, tf32)
    batch = _batch_of(a, b)
    c = empty(a, (*batch, a.shape[-2], b.shape[-1]))
    if len(b.shape) == 2 and _axes.can_merge(a, 0, rank - 1):
        rows = rank - 1, 1
        return _library.kernel("matmul")(View(a, rows), b, tf32, out=View(c, rows))
    a, b = (_axes.expanded(x, (*batch, *x.shape[-2:])) for x in (a, b))
    return _library.kernel("matmul", "batched_matmul")(a, b, tf32, out=View(c))


def _summed_to(shape: Sequence[int], a: Tensor, b: Tensor, tf32: bool) -> Tensor:
    """The product, summed over the batch axes that `shape` lacks or has only once.

    Those axes become more depth, so that their sum is rounded only once.
    """
    batch = _batch_of(a, b)
    rank = len(batch)
    own = (1,) * (rank + 2 - len(shape)) + tuple(shape)
    summed = [axis for axis in range(rank) if own[axis] != batch[axis]]
    if summed:
        kept = [axis for axis in range(rank) if axis not in summed]
        a, b = (_axes.expanded(x, (*batch, *x.shape[-2:])) for x in (a, b))
        a = _axes.permuted(a, [*kept, rank, *summed, rank + 1])
        b = _axes.permuted(b, [*kept, *summed, rank, rank + 1])
        a = _axes.merged(a, len(kept) + 1, rank + 2)
        b = _axes.merged(b, len(kept), rank + 1)
    product = _op(a, b, tf32)
    return product if rank == 0 else product.reshape(shape)


def _backward(
    a: Tensor, b: Tensor, tf32: bool, dc: Tensor, *, needed: Sequence[bool]
) -> tuple[Tensor | None, Tensor | None]:
    return (
        _summed_to(a.shape, dc, b.mT, tf32) if needed[0] else None,
        _summed_to(b.shape, a.mT, dc, tf32) if needed[1] else None,
    )


_op = register(
    "tilewright::matmul",
    _forward,
    backward=_backward,
    autocast="lower",
    sharded=_dtensor.rule("matmul"),
)


def matmul(a: Tensor, b: Tensor, *, tf32: bool = False) -> Tensor:
    """The product of matrices, vectors or batches, as `torch.matmul` takes them.

    f32 inputs get f32 accuracy, unless `tf32` trades their low 13 bits for speed.
    """
    left = len(_library.shape_of("matmul", "a", a))
    right = len(_library.shape_of("matmul", "b", b))
    if left == 0 or right == 0:
        raise ArgumentError(
            f"matmul: '{'b' if left else 'a'}' must have an axis, but has none"
        )
    a = a.reshape((1, *a.shape)) if left == 1 else a
    b = b.reshape((*b.shape, 1)) if right == 1 else b
    c = _op(a, b, bool(tf32))
    if left > 1 and right > 1:
        return c
    *batch, rows, columns = c.shape
    return c.reshape((*batch, *[rows][: left - 1], *[columns][: right - 1]))
