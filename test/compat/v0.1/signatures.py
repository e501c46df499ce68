"""The parameters of the functions and modules of release 0.1, by their place."""


def check(): ...
def load(source, name=None, *, settings=None, line_info=False): ...
def register(
    name,
    forward,
    *,
    backward=None,
    save=None,
    autocast=None,
    uncast=(),
    mutates=(),
    sharded=None,
): ...
def get_tuning(): ...
def set_tuning(mode): ...


class ops:
    def cov(x, *, correction=1, fweights=None, aweights=None): ...
    def cross_entropy(
        logits,
        target,
        weight=None,
        ignore_index=-100,
        reduction="mean",
        label_smoothing=0.0,
        lse_square_scale=0.0,
        softcap=None,
        return_z_loss=False,
    ): ...
    def cross_entropy_with_grad(
        logits,
        target,
        weight=None,
        ignore_index=-100,
        reduction="mean",
        label_smoothing=0.0,
        lse_square_scale=0.0,
        softcap=None,
        return_z_loss=False,
        grad_scale=1.0,
        out=None,
    ): ...
    def fused_linear_cross_entropy(
        x,
        weight,
        target,
        bias=None,
        ce_weight=None,
        ignore_index=-100,
        reduction="mean",
        label_smoothing=0.0,
        lse_square_scale=0.0,
        softcap=None,
        return_z_loss=False,
        scratch_limit=2**30,
    ): ...
    def geglu(a, b): ...
    def geglu_mlp(x, w_gate, w_up, w_down): ...
    def matmul(a, b, *, tf32=False): ...
    def repeat_interleave(x, repeats, dim=None, *, output_size=None): ...
    def rms_gate_norm(x, gamma, beta): ...
    def fused_rotary_position_embedding(
        q,
        k=None,
        v=None,
        sin=None,
        cos=None,
        position_ids=None,
        use_neox_rotary_style=True,
        time_major=False,
        rotary_emb_base=10000.0,
    ): ...


class nn:
    class RMSGateNorm:
        def __init__(self, gamma=1.0, beta=0.0, *, device=None, dtype=None): ...
        def forward(self, x): ...

    class RepeatInterleave:
        def __init__(self, repeats, dim=None): ...
        def forward(self, x): ...

    class RotaryPositionEmbedding:
        def __init__(
            self, use_neox_rotary_style=True, time_major=False, rotary_emb_base=10000.0
        ): ...
        def forward(self, q, k=None, v=None, sin=None, cos=None, position_ids=None): ...

    class CrossEntropyLoss:
        def __init__(
            self,
            weight=None,
            ignore_index=-100,
            reduction="mean",
            label_smoothing=0.0,
            lse_square_scale=0.0,
            softcap=None,
            return_z_loss=False,
        ): ...
        def forward(self, logits, target): ...

    class Matmul:
        def __init__(self, *, tf32=False): ...
        def forward(self, a, b): ...

    class GEGLUMLP:
        def __init__(
            self, hidden_size, intermediate_size, *, device=None, dtype=None
        ): ...
        def forward(self, x): ...

    class FusedLinearCrossEntropyLoss:
        def __init__(
            self,
            ce_weight=None,
            ignore_index=-100,
            reduction="mean",
            label_smoothing=0.0,
            lse_square_scale=0.0,
            softcap=None,
            return_z_loss=False,
            scratch_limit=2**30,
        ): ...
        def forward(self, x, weight, target, bias=None): ...

    class Cov:
        def __init__(self, correction=1): ...
        def forward(self, x, fweights=None, aweights=None): ...
