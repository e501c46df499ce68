import dataclasses
from collections.abc import Iterator
from typing import Any

import torch

import reference
from case import (
    BETWEEN_PRODUCTS,
    BF16,
    DTYPE_NAMES,
    F16,
    F32,
    Case,
    Peer,
    Target,
    by_rows,
    randn,
    some_rows,
)
from models import layer_shapes
from tilewright import ops


def _case(
    group: Any,
    target: Target,
    dtype: torch.dtype,
    m: int,
    n: int,
    k: int,
    transposed: str = "",
) -> Case:
    def operand(name: str, rows: int, columns: int) -> torch.Tensor:
        if name in transposed:
            return randn(columns, rows, dtype=dtype).T
        return randn(rows, columns, dtype=dtype)

    return Case(
        series=f"matmul {DTYPE_NAMES[dtype]}",
        size=f"{m}x{n}x{k}" + f", {transposed} transposed" * bool(transposed),
        group=group,
        make=lambda: [operand("a", m, k), operand("b", k, n)],
        ours=ops.matmul,
        # This is cuBLAS, which torch.compile would only call too.
        peers={"eager": lambda: Peer(reference.matmul)},
        bytes=(m * k + k * n + m * n) * dtype.itemsize,
        flops=2 * m * n * k,
        target=target,
        expect=by_rows(reference.matmul),
        pick=lambda c: [some_rows(c)],
        x=m,
    )


def cases() -> Iterator[Case]:
    yield _case("row", Target("peer", 0.95), BF16, 8192, 8192, 8192)
    yield _case("row", Target("peer", 3.5), F32, 8192, 8192, 8192)
    for sizes in [(1536, 3072, 8192), (2304, 2048, 16384), (768, 768, 65536)]:
        yield _case("row", Target("peer", 0.92), BF16, *sizes)
    for sizes in [(1, 14336, 4096), (32, 4096, 4096), (65536, 64, 256)]:
        yield _case("row", Target("peer", 1.0), F32, *sizes)
    for transposed in "ab":
        yield _case("cliff", BETWEEN_PRODUCTS, BF16, 4096, 4096, 4096, transposed)
    yield _case("cliff", BETWEEN_PRODUCTS, F16, 5000, 3000, 7000)
    yield _case("cliff", BETWEEN_PRODUCTS, BF16, 4095, 4097, 4099)
    yield _case("cliff", BETWEEN_PRODUCTS, F32, 4095, 4097, 4099)
    yield _case("cliff", BETWEEN_PRODUCTS, BF16, 8192, 8192, 512)
    yield _case("cliff", BETWEEN_PRODUCTS, BF16, 64, 11008, 4096)
    for dtype, edges in [(BF16, (1024, 2048, 4096, 6144)), (F32, (512, 2048, 4096))]:
        for size in edges:
            yield _case("sweep", BETWEEN_PRODUCTS, dtype, size, size, size)
    for shape in layer_shapes(100):
        case = _case("sweep", Target("peer", 0.92), BF16, *shape)
        yield dataclasses.replace(case, series="matmul bf16, layers of public models")
