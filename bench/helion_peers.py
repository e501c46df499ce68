"""Some everyday ops in Helion, written as plainly as ours.

Helion tunes a kernel at its first call, which takes minutes.
HELION_AUTOTUNE_BUDGET_SECONDS bounds that.
"""

# mypy: ignore-errors

import helion
import helion.language as hl
import torch


@helion.kernel(static_shapes=True)
def rms_norm(x, w):
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        v = x[rows, :].to(torch.float32)
        scale = torch.rsqrt(torch.mean(v * v, dim=-1) + 1e-6)
        y[rows, :] = (v * scale[:, None] * w[:].to(torch.float32)).to(y.dtype)
    return y


@helion.kernel(static_shapes=True)
def colsum(x):
    y = torch.empty([x.size(1)], dtype=torch.float32, device=x.device)
    for columns in hl.tile(x.size(1)):
        y[columns] = x[:, columns].to(torch.float32).sum(0)
    return y


@helion.kernel(static_shapes=True)
def transpose(x):
    y = torch.empty([x.size(1), x.size(0)], dtype=x.dtype, device=x.device)
    for m, n in hl.tile(x.size()):
        y[n, m] = x[m, n].T
    return y
