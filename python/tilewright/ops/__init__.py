"""The op library. Each op takes any DLPack tensors; docs/ops.md defines them."""

from tilewright.ops._attention import (
    paged_attention,
    scaled_dot_product_attention,
    varlen_attention,
)
from tilewright.ops._cov import cov
from tilewright.ops._cross_entropy import cross_entropy, cross_entropy_with_grad
from tilewright.ops._fused_linear_cross_entropy import fused_linear_cross_entropy
from tilewright.ops._geglu import geglu
from tilewright.ops._geglu_mlp import geglu_mlp, swiglu_mlp
from tilewright.ops._grouped_mm import grouped_mm
from tilewright.ops._int4_matmul import int4_matmul
from tilewright.ops._matmul import matmul
from tilewright.ops._norms import layer_norm, rms_norm
from tilewright.ops._quantize import quantize
from tilewright.ops._repeat_interleave import repeat_interleave
from tilewright.ops._rms_gate_norm import rms_gate_norm
from tilewright.ops._rope import fused_rotary_position_embedding
from tilewright.ops._scaled_mm import scaled_mm
from tilewright.ops._swiglu import swiglu

__all__ = [
    "cov",
    "cross_entropy",
    "cross_entropy_with_grad",
    "fused_linear_cross_entropy",
    "fused_rotary_position_embedding",
    "geglu",
    "geglu_mlp",
    "grouped_mm",
    "int4_matmul",
    "layer_norm",
    "matmul",
    "paged_attention",
    "quantize",
    "repeat_interleave",
    "rms_gate_norm",
    "rms_norm",
    "scaled_dot_product_attention",
    "scaled_mm",
    "swiglu",
    "swiglu_mlp",
    "varlen_attention",
]
