"""What the cross-entropy ops share: their options, and the shapes of their losses."""

from typing import Any

from tilewright._C import View
from tilewright._errors import ArgumentError
from tilewright._frameworks import Tensor, empty
from tilewright.ops import _library

_REDUCTIONS = ("none", "mean", "sum")
SUM = _REDUCTIONS.index("sum")


def is_reduced(reduction: int) -> bool:
    return _REDUCTIONS[reduction] != "none"


def per_row(tensor: Tensor | None) -> View | None:
    """The op files see a reduced loss as having one row."""
    return None if tensor is None else View(tensor, (len(tensor.shape),))


def as_rows(tensor: Tensor) -> Tensor | View:
    """A tensor of any rank, as the matrix of its rows."""
    rank = len(getattr(tensor, "shape", ()))
    return tensor if rank in (0, 2) else View(tensor, (rank - 1, 1))


def check_target(op: str, rows: str, target: Tensor, shape: tuple[int, ...]) -> None:
    if (found := _library.shape_of(op, "target", target)) != shape:
        raise ArgumentError(
            f"{op}: to go with '{rows}', 'target' must have the shape {list(shape)}, "
            f"but has {list(found)}"
        )


def results(loss: Tensor, *others: Tensor | None) -> Any:
    """The loss alone, or a tuple of it and the others that were asked for."""
    given = [other for other in others if other is not None]
    return (loss, *given) if given else loss


def allocate(
    op: str, name: str, rows: Tensor, reduction: int, z_loss: bool
) -> list[View | None]:
    """The outputs `loss` and `z_loss`, for the argument that has the rows."""
    shape = _library.shape_of(op, name, rows)[: 0 if is_reduced(reduction) else -1]
    return [
        per_row(empty(rows, shape, "f32") if wanted else None)
        for wanted in (True, z_loss)
    ]


def options(
    op: str,
    ignore_index: int,
    reduction: str,
    label_smoothing: float,
    lse_square_scale: float,
    softcap: float | None,
    return_z_loss: bool,
) -> tuple[Any, ...]:
    """The same options, as the op files take them."""
    if reduction not in _REDUCTIONS:
        raise ArgumentError(
            f"{op}: 'reduction' must be one of {_REDUCTIONS}, but is {reduction!r}"
        )
    if softcap is not None and not softcap > 0:
        raise ArgumentError(
            f"{op}: 'softcap' must be positive or None, but is {softcap}"
        )
    return (
        ignore_index,
        _REDUCTIONS.index(reduction),
        label_smoothing,
        lse_square_scale,
        0.0 if softcap is None else softcap,
        bool(return_z_loss),
    )
