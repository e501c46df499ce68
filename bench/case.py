"""What a file in bench/ops describes: workloads, who runs them, and the targets."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
DTYPE_NAMES = {F32: "f32", F16: "f16", BF16: "bf16"}

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Target:
    """Our speed must be at least `ratio` times that of the best peer, or a copy."""

    versus: Literal["peer", "copy"]
    ratio: float


BETWEEN_ROWS = Target("peer", 0.95)
BETWEEN_PRODUCTS = Target("peer", 0.85)
NO_CLIFF = Target("copy", 0.85)


@dataclasses.dataclass(frozen=True)
class Peer:
    function: Function
    # It overwrites tensor arguments, so it gets copies that are reset each time.
    destroys: bool = False
    # Whether it may first run on a shared GPU. Not so if it times kernels then, and
    # cannot be made to forget.
    warms: bool = True


@dataclasses.dataclass(frozen=True)
class Case:
    # The same for all the points of a sweep.
    series: str
    size: str
    group: Literal["row", "cliff", "everyday", "gradient", "sweep"]
    make: Callable[[], Sequence[Any]]
    ours: Function
    # By their names in verdicts.PEERS. Each is made only if it is to run.
    peers: Mapping[str, Callable[[], Peer]]
    # The least that must be read plus written.
    bytes: int
    target: Target
    # From the arguments and a conversion of floats, to the right values of what
    # `pick` takes from a result. Large results are checked in part.
    expect: Callable[[Sequence[Any], Callable[[Tensor], Tensor]], Sequence[Tensor]]
    pick: Callable[[Any], Sequence[Tensor]]
    # A relative error that the op's definition allows.
    slack: float = 0.0
    # Timed as a CUDA graph, with a warm cache: for work shorter than a launch.
    graph: bool = False
    # Where a sweep's plot puts this point.
    x: int = 0
    # The formula's arithmetic, if that bounds its speed. No copy is then timed.
    flops: int = 0
    # The most bytes that our call may allocate beyond its results.
    most_scratch: int | None = None

    @property
    def name(self) -> str:
        return f"{self.series} {self.size}"


def randn(*shape: int, dtype: torch.dtype, offset: int = 0) -> Tensor:
    """Dense, and `offset` elements past an aligned address."""
    flat = torch.empty(torch.Size(shape).numel() + offset, dtype=dtype, device="cuda")
    return flat.normal_()[offset:].view(shape)


def weights(rows: int, columns: int, dtype: torch.dtype) -> Tensor:
    """For a linear layer that keeps its input's scale."""
    return randn(rows, columns, dtype=dtype).mul_(columns**-0.5)


def some_rows(tensor: Tensor, axis: int = 0) -> Tensor:
    """About 32 slices along an axis, the last among them."""
    count = tensor.shape[axis]
    step = max(count // 32, 1) | 1
    return tensor.detach().movedim(axis, 0)[(count - 1) % step :: step].movedim(0, axis)


def by_rows(formula: Function) -> Function:
    """An `expect` for a product that maps its first argument's rows to its own."""

    def expect(args: Sequence[Tensor], cast: Function) -> list[Tensor]:
        x, *others = args
        if cast(x[:0]).dtype == x.dtype:
            # For a few rows cuBLAS has another kernel, with another error.
            return [some_rows(formula(*args)).clone()]
        return [formula(cast(some_rows(x)), *map(cast, others))]

    return expect


def with_gradients(function: Function) -> Function:
    """Takes the result's gradient last, and gives the result and all gradients."""

    def run(*args: Tensor) -> list[Tensor]:
        *inputs, do = args
        inputs = [x.detach().requires_grad_() for x in inputs]
        o = function(*inputs)
        return [o.detach(), *torch.autograd.grad(o, inputs, do)]

    return run


def compiled(function: Function) -> Function:
    """`torch.compile`, specialized to one case's shapes."""
    return torch.compile(function, dynamic=False)


def torch_peers(
    formula: Function, wrap: Callable[[Function], Function] = lambda f: f
) -> dict[str, Callable[[], Peer]]:
    return {
        "eager": lambda: Peer(wrap(formula)),
        "compile": lambda: Peer(wrap(compiled(formula))),
    }
