"""How one call on DTensors is shared out among the ranks."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

Op = Callable[..., Any]
Placements = Sequence[Placement]


def axis_of(placement: Placement) -> int | None:
    return placement.dim if type(placement) is Shard else None


class Split:
    """How one call's work is shared out: as `lead` is, where that is along `axes`."""

    def __init__(self, lead: Tensor, axes: Collection[int], *others: Any) -> None:
        tensors = [arg for arg in (lead, *others) if isinstance(arg, DTensor)]
        self.mesh = tensors[0].device_mesh
        self.whole = [Replicate()] * self.mesh.ndim
        self.placements = self.shards_of(lead, axes)

    def shards_of(self, tensor: Tensor, axes: Collection[int]) -> list[Placement]:
        found = tensor.placements if isinstance(tensor, DTensor) else self.whole
        return [p if axis_of(p) in axes else Replicate() for p in found]

    def summed(self, placements: Placements) -> list[Placement]:
        """For a sum over the work, of which each rank has only its own terms."""
        pairs = zip(placements, self.placements, strict=True)
        return [Partial() if p.is_replicate() and w.is_shard() else p for p, w in pairs]

    def local(self, arg: Any, placements: Placements, sums: bool = False) -> Any:
        """A plain tensor counts as replicated. It `sums` if its gradient does."""
        if not isinstance(arg, Tensor):
            return arg
        if not isinstance(arg, DTensor):
            arg = DTensor.from_local(arg, self.mesh, self.whole)
        gradient = self.summed(placements) if sums else placements
        return arg.redistribute(self.mesh, placements).to_local(
            grad_placements=gradient
        )

    def share(self, arg: Any) -> Any:
        return self.local(arg, self.placements)

    def all_of(self, arg: Any) -> Any:
        return self.local(arg, self.whole, sums=True)

    def join(
        self, local: Tensor, shape: Sequence[int], placements: Placements | None = None
    ) -> DTensor:
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return DTensor.from_local(
            local,
            self.mesh,
            placements or self.placements,
            shape=torch.Size(shape),
            stride=tuple(strides),
        )

    def total(self, local: Tensor) -> DTensor:
        terms = self.join(local, local.shape, self.summed(self.whole))
        return terms.redistribute(self.mesh, self.whole)
