from collections.abc import Callable, Iterator

from torch import Tensor

import workloads
from case import DTYPE_NAMES, Case, Peer, Target, torch_peers
from workloads import Inputs, Size, Workload

_EVEN = Target("peer", 1.0)
# PyTorch has no quick way to compute these, so beating it would say nothing.
_TARGETS = {
    "linrec": Target("copy", 0.8),
    "linrec_rows": Target("copy", 0.8),
    "bmm_small": Target("copy", 0.95),
}
_TARGETS |= dict.fromkeys(["sort of rows", "top-k sampling"], Target("peer", 2.0))
_IN_HELION = {"rms_norm", "colsum", "transpose"}


def _helion(name: str) -> Peer:
    import helion_peers

    return Peer(getattr(helion_peers, name), warms=False)


def _peers(workload: Workload) -> dict[str, Callable[[], Peer]]:
    peers = torch_peers(workload.formula)
    if workload.name in _IN_HELION:
        peers["helion"] = lambda: _helion(workload.name)
    return peers


def _bytes(workload: Workload, size: Size) -> int:
    args = workload.arguments(Inputs(workload.dtype, "meta"), *size)
    made = workload.ours(*args)
    tensors = [*args, *(made if isinstance(made, tuple) else [made])]
    return sum(t.nbytes for t in tensors if isinstance(t, Tensor))


def _case(kind: str, workload: Workload, size: Size, target: Target) -> Case:
    return Case(
        series=f"{kind} {workload.name} {DTYPE_NAMES[workload.dtype]}",
        size="x".join(map(str, size)),
        group="everyday",
        make=lambda: workload.arguments(Inputs(workload.dtype, "cuda"), *size),
        ours=workload.ours,
        peers=_peers(workload),
        bytes=_bytes(workload, size),
        target=target,
        expect=lambda args, cast: workloads.expected(workload, args, cast),
        pick=workloads.results,
        slack=workload.slack,
    )


def cases() -> Iterator[Case]:
    for workload in workloads.NATURAL:
        for size in workload.sizes:
            yield _case("natural", workload, size, _TARGETS.get(workload.name, _EVEN))
    for workload in workloads.PLAIN:
        for size in workload.sizes:
            yield _case("plain", workload, size, Target("peer", 0.9))
